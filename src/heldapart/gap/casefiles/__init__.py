"""Case files, read as a stream: JSON, CSV, TSV, xlsx, Parquet, or a folder of .in files."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from heldapart.core.cases import Case
from heldapart.core.errors import BadInput
from heldapart.core.text import not_text
from heldapart.gap.casefiles.choices import lettered
from heldapart.gap.casefiles.columns import Columns
from heldapart.gap.casefiles.folders import folder_cases
from heldapart.gap.casefiles.objects import json_cases
from heldapart.gap.casefiles.packed import parquet_cases, workbook_cases
from heldapart.gap.casefiles.reading import Reading
from heldapart.gap.casefiles.source import check_size, choose_encoding
from heldapart.gap.casefiles.tables import table_cases

__all__ = ["Columns", "Reading", "read_cases"]

_NAME_IT = "name its encoding in `gap.columns.encoding`, such as cp1250"
_PACKED = {".xlsx": workbook_cases, ".xlsm": workbook_cases, ".parquet": parquet_cases}


def read_cases(source: Path | Mapping[str, Path], reading: Reading) -> Iterator[Case]:
    """The cases in a file, or in a folder's files by their names there, in order."""
    if not isinstance(source, Path):
        return folder_cases(source, reading)
    return lettered(lambda: _file_cases(source, reading), reading)


def _file_cases(path: Path, reading: Reading) -> Iterator[Case]:
    name, suffix = reading.name, path.suffix.lower()
    try:
        check_size(path, name)
        if suffix in _PACKED:
            yield from _PACKED[suffix](path, reading)
            return
        encoding = choose_encoding(path, name, reading.columns.encoding)
        if not (reading.columns.encoding or encoding.startswith("utf-")):
            reading.warn(f"is not UTF-8; it was read as {encoding}. If that is wrong, {_NAME_IT}.")
        with path.open(encoding=encoding) as file:
            is_json = suffix in (".json", ".jsonl", ".ndjson")
            if not is_json and suffix not in (".csv", ".tsv"):
                is_json = file.read(4096).lstrip().startswith(("{", "["))
                file.seek(0)
            if is_json:
                yield from json_cases(file, reading)
            else:
                yield from table_cases(file, reading, "\t" if suffix == ".tsv" else ",")
    except UnicodeError:
        raise not_text(path.open("rb"), name, encoding, f", or {_NAME_IT}") from None
    except FileNotFoundError:
        raise BadInput(f"{name}: no such file.", "Check the path.") from None
    except OSError as error:
        raise BadInput(f"{name}: cannot be read: {error.strerror}.") from None
