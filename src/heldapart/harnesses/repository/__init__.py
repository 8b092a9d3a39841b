"""Proving a change to a Python repository: the `repository` gate, and `heldapart vet`.

command, api, report   the command, the function, and what they print
git, layout, project   from a repository to a harness and a candidate
gate                   the steps: tests, watch, vary, reach, race
runs, cache            running the project's commands in the sandbox; the baseline's work, kept
suite, workload        the tests and the workload's output, on both sides
planning, search       which calls to watch and vary, and doing so
differences            confirming, shrinking and naming what differs
optimizing/            `heldapart optimize`: the profile, and the loop around this gate
inside/                what runs in the sandbox, under the project's Python
"""
