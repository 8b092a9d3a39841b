"""Guesses at the input that makes a comparison come out another way, or that meets a constant."""

import ast
import contextlib
import itertools
import math
import operator
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from heldapart.seats.swordsman.hunt.patterns import samples

LONGEST = 110_000
"""The most items or characters that a value is stretched to."""

_LONGEST_FOR_A_CONSTANT = 20_000
_SURE_STRETCH = 2000  # beyond this, a list grows only if its length was the number compared
_MOST_CONSTANTS = 60
_NUMBERS, _TEXTS = (int, float), (str, bytes)
_NUMERAL = re.compile(r"\d+")
_ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
}


@dataclass(frozen=True)
class Aim:
    """The code saw `have` and compared it with `want`. A constant has no `have`."""

    have: Any
    want: Any

    def is_from(self, value: Any) -> bool:
        """Whether `have` looks as if it was taken straight from this part of the input."""
        have = self.have
        if have is None:
            return False
        if type(value) in _NUMBERS:
            return bool(value == have)
        if type(have) in _TEXTS:
            return type(value) in _TEXTS and _text(have).lower() in _text(value).lower()
        if type(value) in _TEXTS and type(have) is int:
            text = _text(value)[:1000]
            is_numeral = have in map(int, _NUMERAL.findall(text))
            return len(value) == have or is_numeral or _char(have) in text
        return hasattr(value, "__len__") and len(value) == have

    def guesses(self, value: Any, is_length: bool = False) -> list[Any]:
        """Values to put in this one's place, the likeliest first. None is of another type."""
        kind = type(value)
        if kind in _TEXTS:
            texts = dict.fromkeys(self._texts(_text(value)))
            return [_like(value, text) for text in texts if len(text) <= LONGEST]
        if type(self.want) not in _NUMBERS:
            return []
        if is_length:
            return [*self._lengths(value)]
        if kind in _NUMBERS:
            return self._numbers(value)
        if kind in (list, tuple, set, frozenset, dict):
            return [made for n in self._lengths(len(value)) for made in _resized(value, n)]
        return []

    def _numbers(self, value: Any) -> list[Any]:
        have, want = self.have, self.want
        if not -1e100 < value < 1e100:
            value = type(value)(0)
        way = -1 if have is not None and want < have else 1
        if have is None or have == value:
            centres = [want]
        else:
            centres = [value + want - have, value - want + have]
            if have:
                is_whole = all(type(number) is int for number in (value, have, want))
                centres.append(value * want // have if is_whole else value * want / have)
        found: list[Any] = []
        for centre in filter(math.isfinite, centres):
            if type(value) is int:
                found += [round(centre) + way, round(centre), round(centre) - way]
            else:
                beside = math.nextafter(centre, way * math.inf)
                found += [float(centre + way), float(centre), beside, float(centre - way)]
        return [number for number in dict.fromkeys(found) if number != value]

    def _lengths(self, length: int, is_cheap: bool = False) -> Iterator[int]:
        if self.have is None:
            most = _LONGEST_FOR_A_CONSTANT
            wanted = [*self._numbers(length)[:2], 2 * round(self.want) + 1]
        else:
            most = LONGEST if is_cheap or self.have == length else _SURE_STRETCH
            wanted = self._numbers(length)
        return (n for n in wanted if 0 <= n <= most)

    def _texts(self, text: str) -> Iterator[str]:
        have, want = self.have, self.want
        if type(want) in _TEXTS:
            piece, old = _text(want), _text(have) if type(have) in _TEXTS else ""
            pieces = [piece, piece[-1:]]
            if len(old) == 1 == len(piece):
                pieces += [_char(ord(piece) + 1), _char(ord(piece) - 1)]
            if old and old != text and old in text:
                yield from (text.replace(old, new, 1) for new in pieces)
                yield piece.join(text.rsplit(old, 1))
            middle = len(text) // 2
            yield from (text + piece, piece + text, piece, text[:middle] + piece + text[middle:])
            return
        if type(want) is int:
            numerals = [run for run in _NUMERAL.finditer(text[:1000]) if int(run[0]) == have]
            for number in (want + 1, want, want - 1):
                for run in numerals[-3:]:
                    yield f"{text[: run.start()]}{number}{text[run.end() :]}"
                if type(have) is int and _char(have) in text:
                    yield text.replace(_char(have), _char(number), 1)
        for length in self._lengths(len(text), is_cheap=True):
            yield ((text or "a") * (length // max(1, len(text)) + 1))[:length]
        if type(have) is int and 0 < have < want < LONGEST and have != len(text):
            for between in " \n":  # it may be a count of words or lines
                yield between.join([text] * (int(want) // have + 1))


def distinct(items: Sequence[Any], count: int) -> list[Any]:
    """That many numbers or texts like the first of these, no two alike. Empty for other types."""
    kind = type(items[0]) if items else int
    if kind in _NUMBERS:
        return [kind(number) for number in range(count)]
    if kind in _TEXTS:
        return [_like(items[0], f"{_text(items[0])[:8]}{number}") for number in range(count)]
    return []


def constants(lines: Iterable[str]) -> list[Any]:
    """The numbers and texts in some sites' code, with `10**4` worked out and patterns sampled."""
    found: list[Any] = []
    for line in lines:
        pending: list[ast.AST] = [*_parsed(line)]
        while pending:
            node = pending.pop()
            if (value := _folded(node)) is not None:
                found.append(value)
                if type(value) in _TEXTS:
                    found += [_like(value, text) for text in samples(_text(value))]
            elif not isinstance(node, ast.Raise):  # its message is no input
                pending += reversed([*ast.iter_child_nodes(node)])
    usable = [v for v in found if (0 < len(v) <= 100 if type(v) in _TEXTS else abs(v) < 1e100)]
    return [value for _, value in dict.fromkeys((type(v), v) for v in usable)][:_MOST_CONSTANTS]


def _parsed(line: str) -> Iterator[ast.AST]:
    """A site's text is a statement, an expression or a header."""
    headers = (
        f"{line} pass",
        f"match _:\n {line} pass",
        line.replace(" def ", "\ndef ", 1) + " pass",
    )
    for text in headers if line.endswith(":") else (line,):
        with contextlib.suppress(SyntaxError, ValueError, RecursionError):
            yield ast.parse(text)
            return


def _folded(node: ast.AST) -> Any:
    if isinstance(node, ast.Constant):
        return node.value if type(node.value) in (*_NUMBERS, *_TEXTS) else None
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        value = _folded(node.operand)
        return -value if type(value) in _NUMBERS else None
    if isinstance(node, ast.BinOp) and (compute := _ARITHMETIC.get(type(node.op))):
        right = _folded(node.right)
        left = _folded(node.left) if type(right) is int else None
        is_growth = isinstance(node.op, ast.Pow | ast.LShift)
        if type(left) is int and abs(left) < 1e30 and (not is_growth or 0 <= right <= 256):
            return compute(left, right)
    return None


def _resized(value: Any, count: int) -> Iterator[Any]:
    items = sorted(value, key=repr) if type(value) in (set, frozenset) else list(value)
    if type(value) is dict:
        keys = items[:count] if count <= len(items) else distinct(items, count)
        yield dict(zip(keys, itertools.cycle(value.values())))
    elif items:
        yield type(value)(itertools.islice(itertools.cycle(items), count))
        if count > len(items) and (unlike := distinct(items, count)):
            yield type(value)(unlike)


def _text(value: str | bytes) -> str:
    return value if isinstance(value, str) else value.decode("latin-1")


def _like(value: str | bytes, text: str) -> str | bytes:
    return text if isinstance(value, str) else text.encode("latin-1", "replace")


def _char(code: int) -> str:
    """No surrogate: text that cannot be encoded is not what a `str` hint promises."""
    return chr(code) if 0 <= code < 0xD800 or 0xDFFF < code <= 0x10FFFF else "\uffff"
