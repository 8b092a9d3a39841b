"""What a test command says about each test. All of it is untrusted."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import NamedTuple
from xml.etree import ElementTree

from heldapart.core.errors import CandidateFault

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"
REPORT = "heldapart-report.xml"
"""Where a test command is asked to write its report."""


class Result(NamedTuple):
    outcome: str
    detail: str = ""


Results = Iterator[tuple[str, Result]]

_COLOUR = re.compile(r"\x1b\[[0-9;]*+m")
_TAP = re.compile(r"( *+)(not )?ok\b(?: \d++)?(?: -)? ?(.*)")
_TAP_DIRECTIVE = re.compile(r"(?:^| )# ?(?:skip|todo)", re.IGNORECASE)
_TAP_TIME = re.compile(r" # time=[\d.]++m?s$")
_GO = re.compile(r" *+--- (PASS|FAIL|SKIP): (\S++)")
_CARGO = re.compile(r"test (.+) \.\.\. (ok|FAILED|ignored)\b")
_DOCTEST_LINE = re.compile(r" \(line \d++\)")
_UNITTEST = re.compile(r"(?<!\w)(\w++) \(([\w.]++)\)(?= \.\.\. |$)")
_UNITTEST_END = re.compile(r"(ok|FAIL|ERROR|expected failure|unexpected success)$|(skipped) ['\"]")
_UNITTEST_FAILURE = re.compile(r"(?:FAIL|ERROR): (\w++) \(([\w.]++)\)")
_JEST_START = '{"numFailedTestSuites"', '{"numTotalTestSuites"'
_JUNIT_START = re.compile(rb"<testsuites?[\s>]")
_OUTCOMES = dict.fromkeys(("ok", "PASS", "passed"), PASSED)
_OUTCOMES |= dict.fromkeys(("pending", "todo", "disabled"), SKIPPED)
_OUTCOMES |= dict.fromkeys(("SKIP", "ignored", "skipped", "expected failure"), SKIPPED)


def from_run(command: str, output: bytes, files: Mapping[str, bytes]) -> dict[str, Result]:
    """The results of a test command, from its output and the `files` that it wrote.

    A report that the command names comes first, since pytest writes only the last that it is
    asked for. Reports that it does not name, as Maven's, are read if the output has no test.
    """
    reports = {name: data for name, data in sorted(files.items()) if _is_report(name, data)}
    named = [data for name, data in reports.items() if name.rpartition("/")[2] in command]
    named = named or [data for name, data in reports.items() if name.endswith(REPORT)]
    return _from_reports(named) or from_output(output) or _from_reports(reports.values())


def _is_report(name: str, data: bytes) -> bool:
    if name.endswith(REPORT):
        return True
    if name.endswith(".xml"):
        return bool(_JUNIT_START.search(data, 0, 4096))
    return data[:30].decode(errors="replace").startswith(_JEST_START)


def _from_reports(reports: Iterable[bytes]) -> dict[str, Result]:
    each = (from_output(data) if data.startswith(b"{") else from_junit(data) for data in reports)
    return _by_name(result for results in each for result in results.items())


def from_junit(report: bytes) -> dict[str, Result]:
    text = report.decode("utf-8-sig", errors="replace")
    if "<!ENTITY" in text:
        raise CandidateFault("the test report defines XML entities")
    try:
        return _by_name(_junit(ElementTree.fromstring(text)))
    except (ElementTree.ParseError, ValueError) as error:
        raise CandidateFault(f"the test report is not JUnit XML: {error}") from None


def from_output(output: bytes) -> dict[str, Result]:
    """The verbose output of unittest, go test or cargo test; Jest's JSON; or TAP."""
    lines = _COLOUR.sub("", output.decode(errors="replace")).replace("\r\n", "\n").split("\n")
    for reader in (_jest, _unittest, _go, _cargo, _tap):
        if results := _by_name(reader(lines)):
            return results
    return {}


def _by_name(results: Iterable[tuple[str, Result]]) -> dict[str, Result]:
    """Tests that share a name are numbered, so that a pass cannot cover a failure."""
    seen: Counter[str] = Counter()
    named = {}
    for name, result in results:
        while name in named:
            seen[name] += 1
            name = f"{name} #{seen[name] + 1}"
        named[name] = result
    return named


def _junit(root: ElementTree.Element) -> Results:
    for test in root.iter("testcase"):
        name = ".".join(filter(None, (test.get("classname"), test.get("name"))))
        if failures := [part for part in test if part.tag in ("failure", "error")]:
            yield name, Result(FAILED, _cause(failures[0]))
        else:
            ran = test.find("skipped") is None and test.get("status") not in ("notrun", "disabled")
            yield name, Result(PASSED if ran else SKIPPED)


def _cause(failure: ElementTree.Element) -> str:
    """pytest marks the lines that matter in its long account of a failure."""
    text = failure.text or ""
    marked = [line[1:].strip() for line in text.split("\n") if line.startswith("E  ")]
    return ("; ".join(marked) or failure.get("message") or text.strip())[:400]


def _unittest(lines: list[str]) -> Results:
    """What a test prints stands between its name and its outcome, with or without a newline.

    So the last outcome before the next name counts, unless the summary lists the test as failed.
    """
    tests: list[list[str]] = []
    failed, in_summary = set(), False
    for line, following in pairwise([*lines, ""]):
        if line == "=" * 70 or line == "-" * 70:
            in_summary = True
        elif in_summary:
            if failure := _UNITTEST_FAILURE.match(line):
                failed.add(_unittest_name(failure))
            in_summary = not re.match(r"Ran \d+ tests? in ", line)
        else:
            for start in _UNITTEST.finditer(line):
                # Few real names have no dot, and a test may well print "so far (good)".
                if "." in start[2] or start.end() < len(line) or following.startswith("Doctest"):
                    tests.append([_unittest_name(start), ""])
            if tests and (end := _UNITTEST_END.search(line)):
                tests[-1][1] = end[1] or end[2]
    for name, outcome in tests:
        if outcome or name in failed:
            yield name, Result(FAILED if name in failed else _OUTCOMES.get(outcome, FAILED))


def _unittest_name(found: re.Match[str]) -> str:
    """Before Python 3.11, the brackets hold the class without the method."""
    method, place = found.groups()
    return place if method.endswith(place.rpartition(".")[2]) else f"{place}.{method}"


def _jest(lines: list[str]) -> Results:
    """What `jest --json` and `vitest --reporter=json` print, on one line."""
    for line in (line for line in lines if line.startswith(_JEST_START)):
        try:
            for file in json.loads(line)["testResults"]:
                # The folder that the tests ran in differs from run to run.
                path = file["name"].rpartition("/scratch/work/")[2]
                for test in file["assertionResults"]:
                    said = _COLOUR.sub("", "".join(test.get("failureMessages") or ()))
                    result = Result(_OUTCOMES.get(test["status"], FAILED), said.strip()[:400])
                    yield f"{path}: {test['fullName'].strip()}", result
                if file["status"] == "failed" and not file["assertionResults"]:
                    yield path, Result(FAILED, _COLOUR.sub("", file["message"]).strip()[:400])
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise CandidateFault("the test report is not Jest's JSON") from None


def _go(lines: list[str]) -> Results:
    for found in filter(None, map(_GO.match, lines)):
        yield found[2], Result(_OUTCOMES.get(found[1], FAILED))


def _cargo(lines: list[str]) -> Results:
    for found in filter(None, map(_CARGO.match, lines)):
        yield _DOCTEST_LINE.sub("", found[1]), Result(_OUTCOMES.get(found[2], FAILED))


def _tap(lines: list[str]) -> Results:
    for found in filter(None, map(_TAP.fullmatch, lines)):
        name, *directive = _TAP_DIRECTIVE.split(_TAP_TIME.sub("", found[3]), maxsplit=1)
        yield (
            name.strip() or "test",
            Result(SKIPPED if directive else FAILED if found[2] else PASSED),
        )
