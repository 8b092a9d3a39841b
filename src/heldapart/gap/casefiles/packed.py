"""Tables that are not text: Excel workbooks, by openpyxl, and Parquet, by pyarrow."""

import contextlib
import datetime
import warnings
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from heldapart.core.cases import UNSTATED, Case
from heldapart.core.errors import BadInput, HeldapartError, MissingExtra
from heldapart.core.files import MB
from heldapart.core.terminal import clip
from heldapart.gap.casefiles.reading import Reading
from heldapart.gap.casefiles.source import MAX_FILE, Unreadable
from heldapart.gap.casefiles.tables import sheet_cases


def workbook_cases(path: Path, reading: Reading) -> Iterator[Case]:
    with _blamed_on(reading.name, "workbook"), contextlib.ExitStack() as stack:
        import openpyxl

        with zipfile.ZipFile(path) as archive:
            _check_unpacked(sum(part.file_size for part in archive.infolist()), reading.name)
        with warnings.catch_warnings(action="ignore"):  # of styles and extensions that it skips
            values, formulas = (
                stack.enter_context(
                    contextlib.closing(openpyxl.load_workbook(path, True, data_only=d))
                )
                for d in (True, False)
            )
        names = [sheet.title for sheet in values.worksheets if sheet.sheet_state == "visible"]
        name = reading.columns.sheet or names[0]
        if name not in values.sheetnames:
            raise BadInput(f"{reading.name} has no sheet `{name}`; found {clip(', '.join(names))}.")
        if len(names) > 1 and not reading.columns.sheet:
            reading.warn(
                f"has several sheets, and `{clip(name)}` was read. Set `gap.columns.sheet`."
            )
        sheets = values[name], formulas[name]
        for sheet in sheets:
            sheet.reset_dimensions()  # other programs often state them wrongly
        rows = zip(*(sheet.iter_rows() for sheet in sheets), strict=True)
        try:
            yield from sheet_cases((list(map(_cell_text, *row)) for row in rows), reading)
        except BadInput as error:
            if len(names) == 1 or reading.columns.sheet:
                raise
            others = clip(", ".join(names[1:]))
            which = f"That is the first sheet; `gap.columns.sheet` can name another: {others}."
            raise BadInput(f"{error.message} {which}", error.advice) from None


def parquet_cases(path: Path, reading: Reading) -> Iterator[Case]:
    with _blamed_on(reading.name, "Parquet file"):
        from pyarrow import parquet

        number = 0
        with parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            _check_unpacked(sum(group.total_byte_size for group in groups), reading.name)
            try:
                layout = reading.layout(file.schema_arrow.names, "column")
                if reading.questions != "no" and file.metadata.num_rows:
                    reading.look_at(next(file.iter_batches(1)).to_pylist()[0], layout)
                for batch in file.iter_batches(1000, columns=layout.used):
                    for row in batch.to_pylist():
                        number += 1
                        if layout.expected and row[layout.expected] is None:
                            row[layout.expected] = UNSTATED
                        yield layout.case(row)
            except Unreadable as problem:
                raise problem.at(reading.name, max(1, number), "row") from None


def _cell_text(cell: Any, as_typed: Any) -> str:
    """As the cell would be saved in a CSV file."""
    value = cell.value
    if value is None and as_typed.data_type == "f" and cell.data_type != "str":
        raise Unreadable(
            f"the formula in {as_typed.coordinate} has no saved value.",
            "Open the workbook in a spreadsheet program, and save it again.",
        )
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        value = value.date()
    if isinstance(value, float):
        return f"{value:.15g}"  # the digits that a spreadsheet keeps
    if isinstance(value, int) and value >= 0 and set(cell.number_format) == {"0"}:
        return str(value).zfill(len(cell.number_format))  # such as a postcode
    return "" if value is None else str(value)


def _check_unpacked(size: int, name: str) -> None:
    if size > MAX_FILE:
        raise BadInput(f"{name} unpacks to more than the limit of {MAX_FILE // MB} MB.")


@contextlib.contextmanager
def _blamed_on(name: str, kind: str) -> Iterator[None]:
    """The readers raise errors of many types for a damaged file."""
    try:
        yield
    except ImportError:
        raise MissingExtra.of("tables", f"Reading {name}") from None
    except HeldapartError:
        raise
    except Exception as error:
        problem = f"{name} is not a readable {kind}: {clip(str(error), 200).rstrip('.')}."
        raise BadInput(problem, "Save it as CSV, or again without a password.") from None
