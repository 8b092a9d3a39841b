"""CPU per candidate, all processes: the slope from 50 to 250 candidates, median of three.

Every candidate is new, right and the best so far. Each tool asks the same model through OpenAI's
SDK and checks 4 examples and 150 held-out cases. heldapart draws its own afresh, runs the code
in the sandbox, syncs its ledger and signs a result; the peers run it in their own process.
"""

from statistics import median

from parts import ours
from parts.figures import Figure, at_most
from parts.meter import require
from parts.peers import PEERS
from parts.task import CORRECT, Task, padded, scratch, shrinking

FEW, MANY, REPEATS = 50, 250, 3
TASK, CANDIDATE = shrinking(MANY + 1)
_BURNT = 0.25
_BURNER = f"""import time
end = time.process_time() + 0.001 + {_BURNT} * (__spec__ is None)
while time.process_time() < end: pass
{CORRECT}"""


def figures():
    slopes = {name: [] for name in ("heldapart", *PEERS)}
    for _ in range(REPEATS):  # in turn, so that a slow spell of the machine falls on all alike
        for name, found in slopes.items():
            if name == "GEPA" and found:
                continue  # it is the slowest, and no target rests on it
            found.append((_cpu(name, MANY) - _cpu(name, FEW)) / (MANY - FEW) * 1000)
    ms = {name: median(found) for name, found in slopes.items()}
    for name, found in slopes.items():
        yield Figure(name, f"{ms[name]:.1f} ms", f"({min(found):.1f} to {max(found):.1f})")
    ratio = ms["heldapart"] / ms["OpenEvolve"]
    yield at_most("heldapart against OpenEvolve", ratio, 2, "{:.2f}×")
    yield at_most("the same, against the further aim", ratio, 1, "{:.2f}×")
    yield Figure("check: CPU burnt in the sandbox that is counted", f"{_share_counted():.0%}")


def _cpu(name, count):
    with scratch() as folder:
        if name in PEERS:
            cost, best = PEERS[name](folder, TASK, CANDIDATE, count)
            require(best.strip() == CANDIDATE(count).strip(), f"{name} missed the last candidate")
        else:
            ours.set_up(folder, TASK)
            cost, summary = ours.run(folder, CANDIDATE, count)
            ours.require_wins(summary, count)
    return cost.cpu


def _share_counted(count=6):
    """These burn CPU as they are loaded for the examples and the witnesses, but not when traced."""
    cpu = []
    for code in (CORRECT, _BURNER):
        with scratch() as folder:
            ours.set_up(folder, Task(padded(400)))
            cost, summary = ours.run(folder, lambda n, c=code: c + "#" * (20 - n), count, cores=1)
        ours.require_wins(summary, count)
        cpu.append(cost.cpu)
    share = (cpu[1] - cpu[0]) / (2 * count * _BURNT)
    require(share > 0.75, f"only {share:.0%} of the sandbox's CPU is counted")
    return share
