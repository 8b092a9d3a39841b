"""A first and a second `prove` on a harness whose build takes 4 s."""

import json

from parts import ours
from parts.figures import Figure, at_most
from parts.meter import require
from parts.task import Task, scratch

_BUILD = 4
_PROGRAM = "cat\n"


def figures():
    files = {
        "program.sh": _PROGRAM + "#" * 99,
        "make.py": "def witness(rng):\n    return {'input': str(rng.random())}\n",
    }
    gate = {"build": f"sleep {_BUILD}; cp program.sh built.sh", "command": "sh built.sh"}
    gap, seconds = {"examples": 4, "draw": 60}, []
    with scratch() as folder:
        ours.set_up(folder, Task(""), files, gap, artefact="program.sh", gate=gate)
        for padding in (9, 8):
            (folder / "program.sh").write_text(_PROGRAM + "#" * padding)
            cost = ours.command(folder, "prove", "task", "program.sh", "--json")
            require(json.loads(cost.output)["verdict"] == "validated", cost.output)
            seconds.append(cost.wall)
    yield Figure("the first: baseline, blank and candidate", f"{seconds[0]:.1f} s")
    yield at_most("the second, in less than two builds", seconds[1], 2 * _BUILD, "{:.1f} s")
