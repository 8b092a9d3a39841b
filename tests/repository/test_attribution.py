"""A library's time is charged to the project's function that led to it."""

import pytest

from heldapart.harnesses.repository.optimizing.attribution import CallGraph, charge

MAIN, HOT, COLD = (["/p/a.py", line, name] for line, name in enumerate(["main", "hot", "cold"]))
LIBRARY, BUILTIN = ["/lib/re.py", 1, "sub"], ["", 0, "<built-in method join>"]


def charged(*processes):
    graph = CallGraph()
    for rows in processes:
        graph.add("/p", rows)
    return charge(graph, lambda place: place.name if place.path == "a.py" else None)


ROWS = [
    [MAIN, 1, 1, 13, [[HOT, 5, 1, 9], [COLD, 2, 1, 3]]],
    [HOT, 5, 1, 9, [[LIBRARY, 8, 1.6, 8]]],
    [COLD, 2, 1, 3, [[LIBRARY, 2, 0.4, 2]]],
    [LIBRARY, 10, 2, 10, [[BUILTIN, 10, 8, 8], [LIBRARY, 3, 0.5, 1]]],
    [BUILTIN, 10, 8, 8, []],
]


def test_through_a_recursive_library_and_in_proportion():
    found = charged(ROWS)
    assert found.seconds == pytest.approx({"main": 1, "hot": 9, "cold": 3})
    assert found.callers["hot"] == {"main": 5}


def test_processes_add_up():
    assert charged(ROWS, ROWS).seconds["hot"] == pytest.approx(18)


def test_time_that_no_function_of_the_project_led_to_is_charged_to_none():
    assert charged([[BUILTIN, 1, 5, 5, []], [MAIN, 1, 1, 1, []]]).seconds == {"main": 1}
