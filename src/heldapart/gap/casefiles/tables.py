"""Cases that are the rows of a table: CSV and TSV, as spreadsheets and people write them."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TextIO

from heldapart.core.cases import UNSTATED, Case
from heldapart.core.errors import BadInput
from heldapart.core.terminal import plural
from heldapart.gap.casefiles.cells import CellReader, Decimals
from heldapart.gap.casefiles.columns import Columns, header_score, normalised
from heldapart.gap.casefiles.reading import Reading
from heldapart.gap.casefiles.source import MAX_CASE, TOO_LONG, Unreadable

MAX_COLUMNS = 16_384
_HEAD_LINES = 50
_HEAD_WIDTH = 1 << 18
_COMMENT = re.compile(r"#+(?: |$)")
_TOTALS = re.compile(r"(?i)\s*(?:grand |sub)?(?:totals?|sum|average|mean)\s*:?\s*")
_QUOTING = 'Put a cell that holds the separator, a line end or a quote in "quotes", with "" for ".'


@dataclass(frozen=True)
class _Header:
    separator: str
    cells: list[str]
    lines: int
    """The number of lines up to and including the header."""
    spaced: bool = False
    """Whether a space follows each separator."""
    padded: bool = False
    """Whether the cells are filled out with spaces."""


class _Lines:
    """The lines of a file. It raises once the lines of one row pass the size limit."""

    def __init__(self, file: TextIO) -> None:
        self.file, self.remaining = file, MAX_CASE

    def __iter__(self) -> Iterator[str]:
        while line := self.file.readline(MAX_CASE + 1):
            self.remaining -= len(line)
            if self.remaining < 0:
                raise Unreadable(TOO_LONG, "Is a quote left open?")
            yield line


def table_cases(file: TextIO, reading: Reading, usual_separator: str) -> Iterator[Case]:
    name, columns = reading.name, reading.columns
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CASE))
    lines, line = _Lines(file), 1
    try:
        head: list[str] = []
        for one in islice(lines, _HEAD_LINES):
            head.append(one)
            line += 1
            if lines.remaining < MAX_CASE - _HEAD_WIDTH:
                break
        if not (header := _find_header(head, columns, usual_separator)):
            return
        line = max(header.lines, 1)
        read_row = _Rows(header, reading)
        line, lines.remaining = header.lines + 1, MAX_CASE
        at_start = True

        def uncommented(text: str) -> str:
            """A comment is dropped before it is parsed, so that a quote in it opens nothing."""
            nonlocal at_start
            is_comment, at_start = at_start and read_row.is_comment(text), False
            return "\n" if is_comment else text

        rows = csv.reader(
            map(uncommented, chain(head[header.lines :], lines)),
            delimiter=header.separator,
            skipinitialspace=header.spaced,
            strict=not header.padded,
        )
        for cells in rows:
            if case := read_row(cells):
                yield case
            line, lines.remaining = header.lines + rows.line_num + 1, MAX_CASE
            at_start = True
        read_row.end()
    except Unreadable as problem:
        raise problem.at(name, line) from None
    except csv.Error as error:
        why = "is never closed" if "end of data" in str(error) else "ends inside a cell"
        raise BadInput(f"{name}, line {line}: a quotation {why}.", _QUOTING) from None


def sheet_cases(rows: Iterator[list[str]], reading: Reading) -> Iterator[Case]:
    """The same for rows that are already split into cells."""
    number, head = 1, []
    try:
        for number, cells in enumerate(islice(rows, _HEAD_LINES), 2):  # noqa: B007
            head.append(cells)
        columns = reading.columns.model_copy(update={"separator": "\t"})
        lines = ["\t".join(" ".join(c.replace('"', "").split()) for c in cells) for cells in head]
        if not (header := _find_header(lines, columns, "\t")):
            return
        number, reading.columns = max(header.lines, 1), columns.model_copy(update={"decimal": "."})
        read_row, number = _Rows(header, reading), header.lines + 1
        for cells in chain(head[header.lines :], rows):
            is_comment = cells and not any(cells[1:]) and read_row.is_comment(cells[0])
            cells += [""] * (len(header.cells) - len(cells))
            if not is_comment and (case := read_row(cells[: len(header.cells)])):
                yield case
            number += 1
        read_row.end()
    except Unreadable as problem:
        raise problem.at(reading.name, number, "row") from None


def _find_header(head: list[str], columns: Columns, usual: str) -> _Header | None:
    """Try each separator on the first rows, and take the row that looks most like a header."""
    hint = re.fullmatch(r'"?sep=(.)"?\s*', head[0], re.IGNORECASE) if head else None
    separators = columns.separator or (hint[1] if hint else usual + ",;\t|".replace(usual, ""))
    best: tuple[tuple[int, ...], _Header] | None = None
    for separator in separators:
        widest_above = 0
        for cells, lines in _rows(head, separator, skip=bool(hint)):
            width = sum(bool(cell.strip()) for cell in cells)
            if not width:
                continue
            if columns.header:
                rank: tuple[int, ...] = (len(cells) == len(columns.header), -lines)
                header = _Header(separator, columns.header, int(bool(hint)))
            else:
                likeness = header_score(cells, columns)
                # A title is narrower than the header, so a row below a wide one is data.
                if likeness < 3 and widest_above >= max(width, 2):
                    likeness = 0
                rank = (likeness, width > 1, -lines, width)
                spaced = len(cells) > 1 and all(c.startswith(" ") for c in cells[1:] if c)
                padded = any(cell.endswith(" ") for cell in cells)
                names = [cell.strip().strip('"') for cell in cells]
                header = _Header(separator, names, lines, spaced or cells[0][:1] == " ", padded)
            if best is None or rank > best[0]:
                best = rank, header
            widest_above = max(widest_above, width)
    return best[1] if best else None


def _rows(head: Iterable[str], separator: str, skip: bool) -> Iterator[tuple[list[str], int]]:
    rows = csv.reader(islice(head, skip, None), delimiter=separator)
    for cells in rows:
        yield cells[: MAX_COLUMNS + 1], rows.line_num + skip


class _Rows:
    """Makes a case of each row below the header."""

    def __init__(self, header: _Header, reading: Reading) -> None:
        self._header, self._reading, names, columns = header, reading, header.cells, reading.columns
        if len(names) > MAX_COLUMNS:
            raise Unreadable(f"the table has more than the limit of {MAX_COLUMNS:,} columns.")
        layout = self._layout = reading.layout(names, "column")
        as_text = set(map(normalised, columns.text))
        if unknown := as_text - set(map(normalised, names)):
            raise Unreadable(f"`gap.columns.text` names `{min(unknown)}`, which is no column here.")
        decimals = Decimals(columns.decimal, commas_separate=header.separator == ",")

        def reader(name: str) -> Callable[[str], Any]:
            if name == layout.raises:
                return str.strip
            read = (
                str if reading.text or normalised(name) in as_text else CellReader(name, decimals)
            )
            if name == layout.expected:
                return lambda cell: read(cell) if cell.strip() else UNSTATED
            return read

        self._parts = [(name, names.index(name), reader(name)) for name in layout.used]
        self._width = max(at for at, name in enumerate(names) if name) + 1
        self._needed = max(at for name, at, _ in self._parts if name != layout.raises) + 1
        self._comments, self._last = 0, [""]

    def is_comment(self, line: str) -> bool:
        """`# text` is one. `#ff0000` and a quoted "# Title" are cells."""
        found = line[:1] == "#" and self._reading.skips_comments and bool(_COMMENT.match(line))
        self._comments += found
        return found

    def __call__(self, cells: list[str]) -> Case | None:
        names, width, needed = self._header.cells, self._width, self._needed
        if self._header.padded:
            cells = [cell.strip(" ") for cell in cells]
        if not "".join(cells).strip(" \t\n\xa0\x1a"):
            return None
        if len(cells) != width:
            if len(cells) < needed and cells[0].startswith(("#", "```")):
                return None
            if len(cells) < needed or "".join(cells[width:]).strip():
                raise Unreadable(
                    f"this row has {plural(len(cells), 'cell')}, where the header has {width}.",
                    "Complete or remove it." if len(cells) < needed else _QUOTING,
                )
            cells += [""] * (width - len(cells))
        if cells[width - 1].strip() == names[width - 1] and all(
            cell.strip(" \ufeff") == name for cell, name in zip(cells, names, strict=False)
        ):
            return None  # the header again, where files were joined
        if self._last == [""]:
            self._reading.look_at(dict(zip(names, cells, strict=False)), self._layout)
        self._last = cells
        try:
            return self._layout.case({name: read(cells[at]) for name, at, read in self._parts})
        except Unreadable:
            if self._is_totals():
                raise Unreadable("this looks like a row of totals.", "Remove it.") from None
            raise

    def end(self) -> None:
        if self._comments:
            skipped = f"has {plural(self._comments, 'comment row')}, starting with `# `."
            self._reading.note(f'{skipped} To make a case of one, put its first cell in "quotes".')
        if self._is_totals():
            self._reading.warn(
                "ends with what looks like a row of totals, which was read as a case."
            )

    def _is_totals(self) -> bool:
        label, *rest = [cell for cell in self._last if cell.strip()] or [""]
        return bool(_TOTALS.fullmatch(label)) and any(c.isdigit() for c in "".join(rest))
