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
from heldapart.gap.casefiles.columns import Columns, Layout, header_score, normalised
from heldapart.gap.casefiles.source import MAX_CASE, TOO_LONG, Unreadable

MAX_COLUMNS = 16_384
_HEAD_LINES = 50
_HEAD_WIDTH = 1 << 18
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


def table_cases(
    file: TextIO, name: str, columns: Columns, text: bool, usual_separator: str
) -> Iterator[Case]:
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
        read_row = _row_reader(header, columns, text)
        line, lines.remaining = header.lines + 1, MAX_CASE
        rows = csv.reader(
            chain(head[header.lines :], lines),
            delimiter=header.separator,
            skipinitialspace=header.spaced,
            strict=not header.padded,
        )
        for cells in rows:
            if case := read_row(cells):
                yield case
            line, lines.remaining = header.lines + rows.line_num + 1, MAX_CASE
    except Unreadable as problem:
        raise problem.at(name, line) from None
    except csv.Error as error:
        why = "is never closed" if "end of data" in str(error) else "ends inside a cell"
        raise BadInput(f"{name}, line {line}: a quotation {why}.", _QUOTING) from None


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


def _row_reader(
    header: _Header, columns: Columns, text: bool
) -> Callable[[list[str]], Case | None]:
    names = header.cells
    if len(names) > MAX_COLUMNS:
        raise Unreadable(f"the table has more than the limit of {MAX_COLUMNS:,} columns.")
    layout = Layout.of(names, columns, text, "column")
    as_text = set(map(normalised, columns.text))
    if unknown := as_text - set(map(normalised, names)):
        raise Unreadable(f"`gap.columns.text` names `{min(unknown)}`, which is not a column here.")
    decimals = Decimals(columns.decimal, commas_separate=header.separator == ",")

    def reader(name: str) -> Callable[[str], Any]:
        if name == layout.raises:
            return str.strip
        keeps_text = text or normalised(name) in as_text
        read = str if keeps_text else CellReader(name, decimals)
        if name == layout.expected:
            return lambda cell: read(cell) if cell.strip() else UNSTATED
        return read

    wanted = [*layout.inputs.values(), layout.expected, layout.raises]
    parts = [(name, names.index(name), reader(name)) for name in wanted if name]
    width = max(at for at, name in enumerate(names) if name) + 1
    needed = max(at for name, at, _ in parts if name != layout.raises) + 1

    def read_row(cells: list[str]) -> Case | None:
        if header.padded:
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
        return layout.case({name: read(cells[at]) for name, at, read in parts})

    return read_row
