"""The tracer that times a target's lines."""

import threading
import time

import pytest

from heldapart.harnesses.repository.inside.profiler import Lines


def traced(function, work):
    first = function.__code__.co_firstlineno
    tracer = Lines({__file__: [[first, first]]})
    tracer.start()
    try:
        work()
    finally:
        [(_, lines, shapes)] = tracer.stop()
        threading.settrace(None)
    return lines, shapes


def waits_then_works(items):
    time.sleep(0.2)
    for _ in range(3):
        sum(range(100_000))


def test_a_line_is_not_charged_for_time_off_the_core():
    first = waits_then_works.__code__.co_firstlineno
    lines, shapes = traced(waits_then_works, lambda: waits_then_works(["ab"]))
    hits = {line - first: figures[0] for line, figures in lines.items()}
    assert hits == {1: 1, 2: 4, 3: 3} and shapes == ["items: list[1 of str[2]]"]
    assert lines[first + 1][1] < 0.1


def numbers(count):
    for n in range(count):
        if n % 4:
            yield n


def test_hits_are_estimated_from_a_sample_of_many_calls():
    first = numbers.__code__.co_firstlineno
    lines, _ = traced(numbers, lambda: sum(numbers(200_000)))
    assert lines[first + 2][0] == pytest.approx(200_000, rel=0.05)
    assert lines[first + 3][0] == pytest.approx(150_000, rel=0.05)


class Table:
    def __init__(self, rows):
        self.rows = rows

    def __getattribute__(self, name):
        raise AssertionError(name)

    def scan(self, limit):
        pass


def test_a_method_is_shown_with_its_objects_fields():
    _, shapes = traced(Table.scan, lambda: Table.scan(Table([1.0, 2.0]), None))
    assert shapes == ["self: Table(rows: list[2 of float]), limit: None"]
