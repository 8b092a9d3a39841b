"""Reports each test of a pytest run, and runs only the selected ones. PYTEST_DONT_REWRITE"""

from collections.abc import Generator
from typing import Any

import pytest

from . import process

_Wrapper = Generator[None, Any, None]
# One process, every test, one order, and the same inputs in every run.
_OPTIONS = {
    "numprocesses": 0,
    "maxfail": 0,
    "hypothesis_seed": "0",
    "randomly_seed": 0,
    "randomly_reorganize": False,
    "benchmark_disable": True,
}


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any, args: list[str]) -> _Wrapper:
    if hasattr(early_config.known_args_namespace, "no_cov"):
        early_config.known_args_namespace.no_cov = True
        args.append("--no-cov")
    yield


@pytest.hookimpl(hookwrapper=True)
def pytest_cmdline_main(config: Any) -> _Wrapper:
    here = getattr(process, "current", None)
    if here and not here.unit:  # else a test has started pytest
        for name, value in _OPTIONS.items():
            if hasattr(config.option, name):
                setattr(config.option, name, value)
        config.pluginmanager.register(_Reporter(here))
        here.write("runner", name="pytest")
    yield


class _Reporter:
    def __init__(self, here: process.Process) -> None:
        self._here = here
        self._files = {unit.partition("::")[0] for unit in here.selected or ()}
        self._outcome = self._message = ""

    @pytest.hookimpl(tryfirst=True)
    def pytest_make_collect_report(self, collector: Any) -> Any:
        is_file = isinstance(collector, pytest.File) and not collector.nodeid.endswith(
            "__init__.py"
        )
        if self._here.selected is not None and is_file and collector.nodeid not in self._files:
            return pytest.CollectReport(collector.nodeid, "passed", None, [])
        return None

    @pytest.hookimpl(hookwrapper=True)
    def pytest_generate_tests(self, metafunc: Any) -> _Wrapper:
        """Making thousands of tests only to leave them out would take most of a run."""
        yield
        calls, selected = getattr(metafunc, "_calls", []), self._here.selected
        if selected is not None and len(calls) > 50:
            name = metafunc.definition.nodeid
            calls[:] = [call for call in calls if f"{name}[{call.id}]" in selected] or calls[:1]

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self._here.write("uncollected", unit=report.nodeid, message=_last_error(report))

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        if self._here.selected is not None:
            items[:] = [item for item in items if item.nodeid in self._here.selected]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> _Wrapper:
        self._outcome, self._message = "passed", ""
        self._here.begin(item.nodeid)
        yield
        self._here.end(item.nodeid, self._outcome, self._message)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.failed and self._outcome != "failed":
            self._outcome, self._message = "failed", _last_error(report)
        elif report.skipped and self._outcome == "passed":
            self._outcome = "skipped"

    def pytest_sessionfinish(self, exitstatus: int) -> None:
        self._here.write("finished", status=int(exitstatus))


def _last_error(report: Any) -> str:
    lines = report.longreprtext.strip().splitlines()
    crash = getattr(getattr(report.longrepr, "reprcrash", None), "message", "")
    marked = [line[1:].strip() for line in lines if line.startswith("E ")]
    return str(crash or (marked or lines or [""])[-1])
