"""Parsing a table's cells into values. An ambiguous cell is an error, never a guess."""

import ast
import re
import warnings
from dataclasses import dataclass, field
from typing import Any

from heldapart.core.files import MB
from heldapart.core.plain import MAX_DEPTH, NotPlain, encode
from heldapart.core.terminal import clip
from heldapart.gap.casefiles.objects import DECODER
from heldapart.gap.casefiles.source import TOO_DEEP, Unreadable, check_depth

_WORDS: dict[str, object] = {"true": True, "false": False, "null": None, "none": None}
_WORDS |= {word: float(word) for word in ("nan", "inf", "-inf", "infinity", "-infinity")}
_INTEGER = re.compile(r"[-+]?(?:0|[1-9][0-9]{0,4000})")
_NUMERIC = re.compile(r"[-+]?[.,]?[0-9][0-9.,'’ \xa0\u202f]*+(?:[eE][-+]?[0-9]+)?")
_NUMBER = {
    mark: re.compile(
        rf"[-+]?(?:0|[1-9][0-9]*+|[1-9][0-9]{{0,2}}(?>(?:[{group}'’\xa0\u202f][0-9]{{3}})+))?"
        rf"(?:[{mark}][0-9]*+)?(?:[eE][-+]?[0-9]+)?"
    )
    for mark, group in (".,", ",.")
}
_MAX_PYTHON = MB // 4


@dataclass
class Decimals:
    """What is known of one table's decimal mark, which `1.234` alone does not show."""

    stated: str | None
    commas_separate: bool
    seen: set[str] = field(default_factory=set)

    def likely(self, number: str) -> str | None:
        if len(self.seen) == 1:
            return next(iter(self.seen))
        return "." if self.commas_separate and not self.seen and "," not in number else None


class CellReader:
    """Reads one column. It remembers whether the column has held plain text or other values."""

    def __init__(self, column: str, decimals: Decimals) -> None:
        self.column, self.decimals = column, decimals
        self.text: str | None = None
        self.value: str | None = None

    def __call__(self, cell: str) -> Any:
        word = cell.strip()
        if _INTEGER.fullmatch(word):
            value: Any = int(word)
        elif word.startswith(("[", "{", "(", '"', "'", "b'", 'b"')):
            value = self._literal(word, cell)
        elif word.lower() in _WORDS:
            value = _WORDS[word.lower()]
        elif _NUMERIC.fullmatch(number := word.replace("−", "-")):
            value = self._number(number)
        else:
            value = cell
        if value is cell:
            self.text = cell
        else:
            self.value = cell
        if self.text is not None and self.value is not None:
            text = f"the text `{clip(self.text, 40)}`" if self.text.strip() else "an empty cell"
            raise Unreadable(
                f"the column `{self.column}` holds {text} and also `{clip(self.value, 40)}`, "
                "which spells a value.",
                f'{self._as_text()} Otherwise write each text as JSON does, in "quotes".',
            )
        return value

    def _as_text(self) -> str:
        return f"If the column is text, set `gap.columns.text: [{self.column}]`."

    def _literal(self, word: str, cell: str) -> Any:
        try:
            value = DECODER.decode(word)
        except RecursionError:
            raise Unreadable(TOO_DEEP) from None
        except NotPlain as error:
            raise Unreadable(f"the column `{self.column}` holds {clip(str(error))}.") from None
        except ValueError:
            value = self._python(word, cell)
        if len(word) > 2 * MAX_DEPTH:
            check_depth(value)
        return value

    def _python(self, word: str, cell: str) -> Any:
        """What `str(value)` writes, as pandas and the csv module save it."""
        try:
            if len(word) <= _MAX_PYTHON:
                with warnings.catch_warnings(action="ignore"):
                    value = ast.literal_eval(word)
                encode(value)
                if word[0] != "(" or isinstance(value, tuple | complex):
                    return value  # `(5)` is left out: it is also an accountant's -5
        except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
            pass
        if word[0] not in "[{(":
            return cell
        raise Unreadable(
            f"`{clip(word, 40)}` in the column `{self.column}` is not a JSON or Python value.",
            f"Correct it. {self._as_text()}",
        )

    def _number(self, word: str) -> Any:
        readings = {}
        for mark in self.decimals.stated or ".,":
            if _NUMBER[mark].fullmatch(word):
                digits = re.sub(rf"[^-+0-9eE{mark}]", "", word).replace(",", ".")
                readings[mark] = int(digits) if _INTEGER.fullmatch(digits) else float(digits)
        if len(readings) == 1:
            self.decimals.seen.update(mark for mark in readings if mark in word)
        elif len(set(readings.values())) > 1:
            if likely := self.decimals.likely(word):
                return readings[likely]
            raise Unreadable(
                f"`{word}` in the column `{self.column}` could be {readings['.']} or "
                f"{readings[',']}.",
                f'Set `gap.columns.decimal` to "." or ",". {self._as_text()}',
            )
        if not readings or len(word) > 4000:
            raise Unreadable(
                f"`{clip(word, 40)}` in the column `{self.column}` is not plainly a number.",
                f"Write it without leading zeros or spaces. {self._as_text()}",
            )
        return readings.popitem()[1]
