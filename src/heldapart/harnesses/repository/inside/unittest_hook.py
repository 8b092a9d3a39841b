"""Reports each test of a unittest run, and runs only the selected ones."""

import unittest
from typing import Any

from .process import Process


def install(here: Process) -> None:
    usual = unittest.TestCase.run

    def run(test: unittest.TestCase, result: Any = None) -> Any:
        if here.unit or not isinstance(result, unittest.TestResult):  # pytest reports its own
            return usual(test, result)
        name = test.id()
        if type(test).__name__ == "_FailedTest":
            error = str(getattr(test, "_exception", "")).strip().rpartition("\n")[2]
            here.write("uncollected", unit=name.rpartition("_FailedTest.")[2], message=error)
            return usual(test, result)
        if here.selected is not None and name not in here.selected:
            return result
        result.failfast = False
        failures, errors = len(result.failures), len(result.errors)
        excused = len(result.skipped) + len(result.expectedFailures)
        here.begin(name)
        try:
            return usual(test, result)
        finally:
            if problems := [*result.failures[failures:], *result.errors[errors:]]:
                lines = problems[0][1].splitlines()[1:]
                here.end(name, "failed", next((x for x in lines if x[:1].isalpha()), ""))
            else:
                was_excused = len(result.skipped) + len(result.expectedFailures) > excused
                here.end(name, "skipped" if was_excused else "passed")

    unittest.TestCase.run = run  # type: ignore[method-assign,assignment]
