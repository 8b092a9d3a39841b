"""CPU per candidate on a Dask cluster, by who spends it: the slope from 80 to 400 candidates.

A scheduler and two workers run on loopback, without TLS. There are 8 finders, and the gate is the
trivial one, so the workers' figure is the least that a proof can cost.
"""

import contextlib
import subprocess
import sys

import psutil

from parts import ours
from parts.figures import Figure
from parts.task import scratch, shrinking

FINDERS, FEW, MANY = 8, 10, 50
_NODE = """
import asyncio, distributed, sys
async def main():
    kind, own = distributed.Scheduler, {"port": 0}
    if sys.argv[1:]:
        kind, own = distributed.Worker, {"scheduler_ip": sys.argv[1], "nthreads": 1}
    async with kind(
        host="127.0.0.1", dashboard=False, dashboard_address="127.0.0.1:0", **own
    ) as node:
        print(node.address, flush=True)
        await node.finished()
asyncio.run(main())
"""


def figures():
    with contextlib.ExitStack() as stack:
        scheduler, address = stack.enter_context(_node())
        workers = [stack.enter_context(_node(address))[0] for _ in range(2)]
        # The first run is there to let the workers import what they need.
        _, few, many = (_costs(address, scheduler, workers, rounds) for rounds in (2, FEW, MANY))
    for who in many:
        ms = (many[who] - few[who]) / (MANY - FEW) / FINDERS * 1000
        yield Figure(who, f"{ms:.1f} ms")


@contextlib.contextmanager
def _node(*words):
    command = [sys.executable, "-c", _NODE, *words]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
    with scratch() as folder, subprocess.Popen(command, cwd=folder, **streams) as process:
        try:
            yield psutil.Process(process.pid), process.stdout.readline().strip()
        finally:
            process.kill()


def _costs(address, scheduler, workers, rounds):
    task, candidate = shrinking(FINDERS * rounds + 1)
    before = _cpu(scheduler), _cpu(*workers)
    with scratch() as folder:
        ours.set_up(folder, task, finders=FINDERS)
        cost, summary = ours.run(folder, candidate, rounds, "--cluster", address)
        ours.require_looks(folder, summary, FINDERS * rounds)
    return {
        "the engine, with its model call": cost.cpu,
        "the scheduler": _cpu(scheduler) - before[0],
        "the workers, with their sandboxes": _cpu(*workers) - before[1],
    }


def _cpu(*roots):
    tree = [process for root in roots for process in (root, *root.children(recursive=True))]
    return sum(sum(process.cpu_times()[:4]) for process in tree)  # with ended children
