"""Case files: JSON Lines, JSON, CSV and TSV, read as a stream."""

from collections.abc import Iterator
from pathlib import Path

from heldapart.core.cases import Case
from heldapart.core.errors import BadInput
from heldapart.gap.casefiles.columns import Columns
from heldapart.gap.casefiles.objects import json_cases
from heldapart.gap.casefiles.source import choose_encoding, not_text
from heldapart.gap.casefiles.tables import table_cases

__all__ = ["Columns", "choose_encoding", "read_cases"]


def read_cases(
    path: Path, columns: Columns | None, *, text: bool, name: str | None = None
) -> Iterator[Case]:
    """The cases in a file, in order. Messages call the file `name`.

    With `text`, a table's cells stay text; without, each is parsed as a number, list and so on.
    """
    name, columns = name or str(path), columns or Columns()
    try:
        encoding = choose_encoding(path, name, columns.encoding)[0]
        with path.open(encoding=encoding) as file:
            suffix = path.suffix.lower()
            is_json = suffix in (".json", ".jsonl", ".ndjson")
            if not is_json and suffix not in (".csv", ".tsv"):
                is_json = file.read(4096).lstrip().startswith(("{", "["))
                file.seek(0)
            if is_json:
                yield from json_cases(file, name, columns, text)
            else:
                yield from table_cases(file, name, columns, text, "\t" if suffix == ".tsv" else ",")
    except UnicodeError:
        raise not_text(path, name, encoding) from None
    except FileNotFoundError:
        raise BadInput(f"{name}: no such file.", "Check the path.") from None
    except OSError as error:
        raise BadInput(f"{name}: cannot be read: {error.strerror}.") from None
