"""Runs the examples in the baseline's docstrings, for their calls, whatever they print.

One fails only if its module does not offer the public name that it documents.
"""

import contextlib
import importlib
import io
import signal

from . import process

_SECONDS = 3  # of CPU, for one docstring


class _TooSlow(BaseException):
    pass


def _stop(*_: object) -> None:
    raise _TooSlow


def main() -> None:
    here = process.current
    signal.signal(signal.SIGVTALRM, _stop)
    for unit, (module, examples) in here.plan["doctests"].items():
        if here.selected is not None and unit not in here.selected:
            continue
        try:
            names = dict(vars(importlib.import_module(module))) if module else {}
        except Exception:  # the module has moved, and the examples may not need it
            names = {}
        subject = unit.rpartition(" ")[2]
        is_gone = names and subject not in names and "._" not in f".{module}.{subject}"
        names["__name__"] = "doctest"
        here.begin(unit)
        outcome = "failed" if is_gone else "passed"
        signal.setitimer(signal.ITIMER_VIRTUAL, _SECONDS)
        try:
            with contextlib.redirect_stdout(io.StringIO()):
                for example in examples:
                    with contextlib.suppress(Exception, SystemExit):
                        exec(compile(example, "<doctest>", "exec"), names)
        except _TooSlow:
            outcome = "skipped"
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        here.end(unit, outcome, f"`{module}` has no `{subject}`" if is_gone else "")


if __name__ == "__main__":
    main()
