"""The tracer that times a target's lines."""

import threading
import time

from heldapart.harnesses.repository.inside.profiler import Lines


def waits_then_works(items):
    time.sleep(0.2)
    for _ in range(3):
        sum(range(100_000))


def test_a_line_is_not_charged_for_time_off_the_core():
    first = waits_then_works.__code__.co_firstlineno
    tracer = Lines({__file__: [[first, first + 3]]})
    tracer.start()
    try:
        waits_then_works(["ab"])
    finally:
        [(_, lines, shapes)] = tracer.stop()
        threading.settrace(None)
    hits = {line - first: figures[0] for line, figures in lines.items()}
    assert hits == {1: 1, 2: 4, 3: 3} and shapes == ["items: list[1 of str[2]]"]
    assert lines[first + 1][1] < 0.1
