"""What a test command says about each test. All of it is untrusted."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from xml.etree import ElementTree

from heldapart.core.errors import CandidateFault

PASSED, FAILED, SKIPPED = "passed", "failed", "skipped"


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
_UNITTEST = re.compile(r"\w++ \(([\w.]++)\)")
_UNITTEST_END = re.compile(
    r"(?:^|\.\.\. )(ok|FAIL|ERROR|skipped|expected failure|unexpected success)(?:$| ['\"])"
)
_OUTCOMES = {"ok": PASSED, "PASS": PASSED}
_OUTCOMES |= dict.fromkeys(("SKIP", "ignored", "skipped", "expected failure"), SKIPPED)


def from_junit(report: bytes) -> dict[str, Result]:
    text = report.decode("utf-8-sig", errors="replace")
    if "<!ENTITY" in text:
        raise CandidateFault("the test report defines XML entities")
    try:
        return _by_name(_junit(ElementTree.fromstring(text)))
    except (ElementTree.ParseError, ValueError) as error:
        raise CandidateFault(f"the test report is not JUnit XML: {error}") from None


def from_output(output: bytes) -> dict[str, Result]:
    """The verbose output of unittest, go test or cargo test, or TAP."""
    lines = _COLOUR.sub("", output.decode(errors="replace")).replace("\r\n", "\n").split("\n")
    for reader in (_unittest, _go, _cargo, _tap):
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
    """A test's docstring, or what it prints, may stand between its name and its outcome."""
    name = None
    for line in lines:
        if not name and (start := _UNITTEST.match(line)):
            name = start[1]
        if name and (end := _UNITTEST_END.search(line)):
            yield name, Result(_OUTCOMES.get(end[1], FAILED))
            name = None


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
