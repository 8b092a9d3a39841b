"""Copies of hidden files, which give away as much as the files do."""

import glob
import os
from collections.abc import Callable, Iterable
from pathlib import Path

from heldapart.core.files import MB

_SAMPLE, _FEWEST, _SHORTEST = 64, 8, 5


def backups(paths: Iterable[Path]) -> set[Path]:
    """What editors keep beside a file: bank.csv.bak, bank.csv~, .bank.csv.swp."""
    return {
        copy
        for path in paths
        for lead in ("", ".", "#")
        for copy in path.parent.glob(f"{lead}{glob.escape(path.name)}*")
    }


def caches(tests: Iterable[Path]) -> set[Path]:
    """pytest notes the name of each test that it has run, with its parameters."""
    folders = {folder for test in tests if test.suffix == ".py" for folder in test.parents}
    return {cache for folder in folders if os.path.isdir(cache := folder / ".pytest_cache")}


def versions(banks: Iterable[Path]) -> set[Path]:
    """What people keep beside one: bank.xlsx, bank.old.csv, bank (1).csv, bank_v2.csv."""
    return {
        copy
        for bank in banks
        for end in (".xls*", ".ods", ".[ct]sv", ".json*", f"[ ._-]*{glob.escape(bank.suffix)}")
        for copy in bank.parent.glob(glob.escape(bank.stem) + end)
    }


def sharing_rows(banks: Iterable[Path]) -> Callable[[bytes], bool]:
    """Tells whether a file holds most rows of a bank, as the table that it was cut from does."""
    samples = [rows for rows in map(_some_rows, banks) if len(rows) >= _FEWEST]

    def shares(data: bytes) -> bool:
        lines = data.splitlines() if samples else []
        return any(2 * len(rows.intersection(lines)) > len(rows) for rows in samples)

    return shares


def _some_rows(bank: Path) -> set[bytes]:
    """A row of one cell states no answer, and a word list may rightly hold it too."""
    with bank.open("rb") as file:
        lines = dict.fromkeys(file.read(MB).splitlines())
    rows = [row for row in lines if len(row) >= _SHORTEST and any(c in row for c in b",;\t|")]
    return set(rows[:: len(rows) // _SAMPLE or 1])
