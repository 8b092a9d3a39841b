"""Check the whole home: the event log, every object, every chain, each run's state and the key.

It finds a removed, reordered or edited event. It only reads, and repairs nothing.
"""

import argparse

import heldapart
from heldapart.core.terminal import Line, Output, plural


def arguments(parser: argparse.ArgumentParser) -> None:
    pass


def main(args: argparse.Namespace) -> Output:
    health = heldapart.fsck()
    sizes = {"event": health.events, "object": health.objects, "record": health.records}
    counts = ", ".join(plural(n, kind) for kind, n in sizes.items())
    lines: list[Line] = [("bad", problem) for problem in health.problems]
    if health.ok:
        return Output(health.as_dict(), [("good", f"The home is sound: {counts}.")])
    lines += ["", "Results that you exported still verify. Restore the home from a backup."]
    return Output(health.as_dict(), lines, 1)
