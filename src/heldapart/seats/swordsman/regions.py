"""EVOLVE-BLOCK markers: in a file that has them, only the lines between them may change."""

from itertools import zip_longest

from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput

START, END = "EVOLVE-BLOCK-START", "EVOLVE-BLOCK-END"


def check_markers(baseline: Candidate) -> None:
    """Refuse markers that do not come in pairs."""
    for name in baseline.files:
        opened = 0
        for number, line in enumerate(baseline.text(name).split("\n"), 1):
            marker = _marker(line)
            if marker == START and opened:
                raise BadInput(
                    f"{name}, line {number}: {START} inside the block from line {opened}.",
                    f"Close that block with {END} first.",
                )
            if marker == END and not opened:
                raise BadInput(
                    f"{name}, line {number}: {END} closes no block.", f"Put {START} above it."
                )
            if marker:
                opened = number if marker == START else 0
        if opened:
            raise BadInput(
                f"{name}, line {opened}: {START} is never closed.", f"Put {END} below it."
            )


def outside_edit(baseline: Candidate, candidate: Candidate) -> str | None:
    """Why `candidate` breaks the baseline's markers, or None if it keeps them."""
    for name, data in baseline.files.items():
        if candidate.files.get(name) == data or START not in (text := baseline.text(name)):
            continue
        before = _fixed_lines(text)
        if not (markers := _markers(before)):
            continue
        after = _fixed_lines(candidate.text(name)) if name in candidate.files else []
        if _markers(after) != markers:
            return f"{name}: the {START} and {END} lines must all stay, and none may be added."
        for (_, old), (number, new) in zip_longest(before, after, fillvalue=(0, None)):
            if old != new:
                place = f"{name}, line {number}" if number else f"{name}, at its end"
                return f"{place}: only the lines between {START} and {END} may change."
    return None


def frozen_lines(text: str) -> set[int]:
    """The numbers of the lines that may not change: none, in a file without markers."""
    fixed = _fixed_lines(text)
    return {number for number, _ in fixed} if _markers(fixed) else set()


def _marker(line: str) -> str | None:
    """A line that names both markers is prose about them."""
    starts, ends = START in line, END in line
    return None if starts == ends else START if starts else END


def _markers(lines: list[tuple[int, str]]) -> list[str]:
    return [marker for _, line in lines if (marker := _marker(line))]


def _fixed_lines(text: str) -> list[tuple[int, str]]:
    """The markers and all that lies outside them, with line numbers."""
    fixed, inside = [], False
    for number, line in enumerate(text.rstrip("\n").split("\n"), 1):
        marker = _marker(line)
        if marker or not inside:
            fixed.append((number, line))
        if marker:
            inside = marker == START
    return fixed
