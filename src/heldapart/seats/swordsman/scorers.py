"""Whether a solver's reply is right. Each scorer is deterministic, and none asks a model."""

import json
import re
import unicodedata
from collections.abc import Callable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from heldapart.core.errors import BadInput
from heldapart.seats.swordsman.equality import shown
from heldapart.seats.swordsman.formulas import as_written, is_formula

Scorer = Callable[[str, Any], bool]
"""From a reply and the expected answer. It raises `BadInput` for an answer that it cannot use."""

_ARTICLES = ("a", "an", "the")
# Marks that change a word's meaning stay in it: -5, 3.5, 1/2, 10%, C++, C#.
_WORD = re.compile(r"(?:(?<![\w.])(?:-\.?|\.)(?=\d))?\w++(?>(?:(?<=\d)[.,/:](?=\d)\w++)*)[+#%]*+")
_NUMBER = re.compile(
    r"(?:(?<![\w)])-)?[$€£]?(?<![\d.])"
    r"(?:(?:\d{1,3}(?>(?:,\d{3})+)(?!\d)|\d++)(?:\.\d++)?|\.\d++)(?:[eE][-+]?\d{1,3}(?!\d)|/[1-9]\d*+)?",
    re.ASCII,
)
_WHOLE = re.compile(r"(-?(?:[1-9]\d{0,2}(?:,\d{3}){1,9}|\d{1,30}))(?:\.0{1,20})?", re.ASCII)
_NO_FORMULA = re.compile(r"[^\W\d_]{4,}|\([A-Z]\)|n/a")  # as in \text{Monday}
_MINUS = re.compile(r"−|(?<![\w)])–(?=[\w.(])")  # typeset text has a dash for it
_INVISIBLE = dict.fromkeys([0xFE0E, 0xFE0F])  # they only choose how an emoji is drawn
_LONGEST_NUMBER = 400
_MOST_JSON_STARTS = 200


def as_text(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def exact(reply: str, expected: Any) -> bool:
    return reply.strip() == as_text(expected).strip()


def normalised(reply: str, expected: Any) -> bool:
    return _normal(reply) == _normal(as_text(expected))


def with_symbols(reply: str, expected: Any) -> bool:
    """As `normalised`, but symbols count where the answer has them: `x < y` is not `x > y`."""
    reply, answer = _MINUS.sub("-", reply), _MINUS.sub("-", as_text(expected))
    if not any(map(str.isalnum, answer)):
        wanted, got = ("".join(text.split()).translate(_INVISIBLE) for text in (answer, reply))
        wrapped = (
            f"{mark}{wanted}{mark}{end}" for mark in ("", "`", '"', "**") for end in ("", ".")
        )
        return got in wrapped
    if answer.startswith("A. ") and not re.match(r"\W*[Aa]\W", reply):
        return False  # an option's letter, which must not be dropped as an article
    if isinstance(expected, str | int | float) and (is_formula(answer) or is_formula(reply)):
        return _is_same_formula(as_written(reply), as_written(answer))
    is_same = normalised(reply, answer) or _is_same_whole_number(reply, answer)
    return is_same and _symbols(answer) in ([], _symbols(reply))


def _is_same_formula(reply: str, answer: str) -> bool:
    if _NO_FORMULA.fullmatch(answer):
        return normalised(reply, answer)
    if _WHOLE.fullmatch(reply) and _WHOLE.fullmatch(answer):
        return _is_same_whole_number(reply, answer)
    return reply == answer


def _is_same_whole_number(reply: str, answer: str) -> bool:
    """Many sets store 1200 as 1200.0, and a solver may write 1,200."""
    if not (wanted := _WHOLE.fullmatch(answer.strip())):
        return False
    got = _WHOLE.fullmatch(" ".join(_normal(reply)))
    return got is not None and got[1].replace(",", "") == wanted[1].replace(",", "")


def _symbols(text: str) -> list[str]:
    return [c for c in text if unicodedata.category(c) in ("Sm", "So")]


def _normal(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold().replace("−", "-").replace("_", " ")
    # Python's \w leaves out the vowel signs of Indic scripts, and symbols may be the whole answer.
    kept = (f"u{ord(c):x}" if unicodedata.category(c) in ("Mn", "Mc") else c for c in text)
    words = _WORD.findall(text if text.isascii() else "".join(kept))
    if len(words) > 1 and words[0] in _ARTICLES and len(words[1]) > 1:
        del words[0]
    return words or text.split()


def number(tolerance: float) -> Scorer:
    def score(reply: str, expected: Any) -> bool:
        text = _MINUS.sub("-", as_text(expected)).strip().removesuffix("%").rstrip()
        if not _NUMBER.fullmatch(text) or (wanted := _value(text)) is None:
            raise BadInput(
                f"the answer {shown(expected)} is not a number.",
                "Write it as 1234.5, or choose another `scorer`.",
            )
        found = _NUMBER.findall(_MINUS.sub("-", reply))
        got = _value(found[-1]) if found else None
        return got is not None and abs(got - wanted) <= Fraction(tolerance) * abs(wanted)

    return score


def _value(text: str) -> Fraction | None:
    if len(text) > _LONGEST_NUMBER:
        return None
    above, _, below = re.sub("[,$€£]", "", text).partition("/")
    return Fraction(Decimal(above)) / int(below or 1)


def regex(pattern: str | None, same: Scorer = with_symbols) -> Scorer:
    """With a pattern, its last match is the answer. Without, each expected answer is a pattern."""

    def extract(reply: str, expected: Any) -> bool:
        matches = list(re.finditer(pattern or "", reply, re.MULTILINE))
        if not matches:
            return False
        groups = [group for group in matches[-1].groups() if group is not None]
        return same(groups[0] if groups else matches[-1][0], expected)

    def search(reply: str, expected: Any) -> bool:
        try:
            return re.search(as_text(expected), reply.strip()) is not None
        except re.error as error:
            raise BadInput(
                f"the answer {shown(expected)} is not a regular expression: {error}.",
                "Correct it, or set `gate.pattern`.",
            ) from None

    return extract if pattern else search


def json_field(field: str | None, same: Scorer = with_symbols) -> Scorer:
    """The last JSON value in the reply that has `field`, a path such as `result.items.0`."""

    def score(reply: str, expected: Any) -> bool:
        for value in reversed(json_values(reply)):
            try:
                for step in field.split(".") if field else ():
                    value = value[int(step)] if isinstance(value, list) else value[step]
            except (LookupError, TypeError, ValueError):
                continue
            return same(value, expected) if isinstance(value, str) else _is_value(value, expected)
        return False

    return score


def json_values(reply: str) -> list[Any]:
    decode, values, at = json.JSONDecoder().raw_decode, [], 0
    opening = re.compile(r'\{\s*["}]|\[\s*[-\d"\[\]{tfn]')
    for _ in range(_MOST_JSON_STARTS):
        if not (start := opening.search(reply, at)):
            break
        try:
            value, at = decode(reply, start.start())
            values.append(value)
        except (ValueError, RecursionError):
            at = start.start() + 1
    return values


def _is_value(got: Any, expected: Any) -> bool:
    if isinstance(expected, str):  # a table's cell, where a spreadsheet writes TRUE
        try:
            expected = json.loads(expected.lower() if expected.strip().isalpha() else expected)
        except (ValueError, RecursionError):
            return False
    return _equal(got, expected)


def _equal(got: Any, expected: Any) -> bool:
    if isinstance(got, list) and isinstance(expected, list):
        return len(got) == len(expected) and all(map(_equal, got, expected))
    if isinstance(got, dict) and isinstance(expected, dict):
        return got.keys() == expected.keys() and all(_equal(got[k], expected[k]) for k in got)
    return isinstance(got, bool) == isinstance(expected, bool) and bool(got == expected)
