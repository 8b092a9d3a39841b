"""Cases that are JSON objects: one a line, one after another, or in an array."""

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from heldapart.core.cases import Case
from heldapart.core.errors import BadInput
from heldapart.core.files import MB
from heldapart.core.plain import MAX_DEPTH, NotPlain, untag
from heldapart.core.terminal import clip
from heldapart.gap.casefiles.columns import Columns, Layout, header_score
from heldapart.gap.casefiles.questions import QuestionLayout
from heldapart.gap.casefiles.reading import Reading
from heldapart.gap.casefiles.source import MAX_CASE, TOO_DEEP, TOO_LONG, Unreadable, check_depth

_MAX_LAYOUTS = 1000
# Between cases: space, commas, comments, pasted fences, and the byte order marks of joined files.
_BETWEEN = re.compile(r"(?>(?:[\s,\ufeff\x1a\x1e]++|(?:#|//|```)[^\n]*+\n)*)")
_KEY = re.compile(r'\s*+[{,]\s*+"([^"]*+)"\s*+:\s*+')
_OBJECTS = re.compile(r"\[\s*+\{")
_A_CASE = 'Write each case as {"input": …, "expected": …}.'


def _object(pairs: list[tuple[str, Any]]) -> Any:
    found = dict(pairs)
    if len(found) != len(pairs):
        seen: set[str] = set()
        twice = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
        raise Unreadable(f"`{clip(twice, 40)}` is given twice.", "Keep one.")
    return untag(found) if len(found) == 1 else found


DECODER = json.JSONDecoder(object_pairs_hook=_object)


def json_cases(file: TextIO, reading: Reading) -> Iterator[Case]:
    stream, name, columns = _Stream(file), reading.name, reading.columns
    layouts: dict[tuple[str, ...], Layout | QuestionLayout] = {}
    try:
        for row in stream.objects(columns):
            if (layout := layouts.get(fields := tuple(row))) is None:
                if len(layouts) > _MAX_LAYOUTS:
                    layouts.clear()
                layout = layouts[fields] = reading.layout(fields, "field")
                reading.look_at(row, layout)
            yield layout.case(row)
    except Unreadable as problem:
        raise problem.at(name, stream.line()) from None
    except json.JSONDecodeError as error:
        line = stream.line()
        stream.at = error.pos
        started = f" in the case from line {line}" if stream.line() != line else ""
        raise BadInput(
            f"{name}, line {stream.line()}: not valid JSON{started}: "
            f"{error.msg.removesuffix(' at').removesuffix(' starting')}, column {error.colno}.",
            "JSON takes straight double quotes, and no comma before a closing bracket.",
        ) from None


class _Stream:
    """Reads JSON objects from a file while holding little more than the current one."""

    def __init__(self, file: TextIO) -> None:
        self.file, self.text, self.at, self.lines_before = file, "", 0, 0

    def line(self) -> int:
        return self.lines_before + self.text.count("\n", 0, self.at) + 1

    def objects(self, columns: Columns) -> Iterator[dict[str, Any]]:
        if self._skip_filler() != "{" or not self._enter_wrapper(columns):
            yield from self._sequence()
            return
        yield from self._array()
        # What follows the list in the wrapper describes the file and holds no case.
        self.text = self.text[: self.at] + '{"":0' + self.text[self.at :]
        rest, self.at = self._value()
        if any(map(_is_list_of_objects, rest.values())) or self._skip_filler():
            raise Unreadable("there is more than one list of cases here.", "Keep one in a file.")

    def _enter_wrapper(self, columns: Columns) -> bool:
        """Move to the list, if the file is one object that holds the list of cases."""
        start = self.at
        while key := _KEY.match(self.text, self.at):
            if header_score([key[1]], columns):
                break
            self.at = key.end()
            if _OBJECTS.match(self.text, self.at):
                if self._holds_cases(columns):
                    return True
                break
            try:
                self.at = DECODER.raw_decode(self.text, self.at)[1]
            except (ValueError, RecursionError):
                break
        self.at = start
        return False

    def _holds_cases(self, columns: Columns) -> bool:
        try:
            first = DECODER.raw_decode(self.text, self.text.index("{", self.at))[0]
        except (ValueError, RecursionError):
            return False
        return isinstance(first, dict) and header_score([*map(str, first)], columns) > 0

    def _sequence(self) -> Iterator[dict[str, Any]]:
        while first := self._skip_filler():
            if first == "[":
                yield from self._array()
            else:
                row, end = self._case()
                yield row
                self.at = end

    def _array(self) -> Iterator[dict[str, Any]]:
        self.at += 1
        while (first := self._skip_filler()) != "]":
            if not first:
                raise Unreadable("the list of cases is never closed.", "Was the file cut short?")
            row, end = self._case()
            yield row
            self.at = end
        self.at += 1

    def _case(self) -> tuple[dict[str, Any], int]:
        row, end = self._value() if self.text[self.at] == "{" else (None, 0)
        if type(row) is not dict:
            found = clip(self.text[self.at : self.at + 80].partition("\n")[0], 40)
            raise Unreadable(f"expected a JSON object, found `{found}`.", _A_CASE)
        if end - self.at > 2 * MAX_DEPTH:
            if end - self.at > MAX_CASE:
                raise Unreadable(TOO_LONG)
            if sum(self.text.count(c, self.at, end) for c in "[{") > MAX_DEPTH:
                for value in row.values():
                    check_depth(value)
        return row, end

    def _value(self) -> tuple[Any, int]:
        while True:
            try:
                return DECODER.raw_decode(self.text, self.at)
            except json.JSONDecodeError as error:
                cut = error.pos > len(self.text) - 16 or error.msg.startswith("Unterminated")
                if not cut or not self._read_more():
                    raise
            except RecursionError:
                raise Unreadable(TOO_DEEP) from None
            except NotPlain as error:
                raise Unreadable(f"this holds {clip(str(error))}.") from None
            except ValueError:
                raise Unreadable(
                    "a number has too many digits.", 'Write it as {"$int": "0x…"}.'
                ) from None

    def _skip_filler(self) -> str:
        """Skip spaces, commas and comments, and return the next character."""
        while True:
            self.at = _BETWEEN.match(self.text, self.at).end()  # type: ignore[union-attr]
            first = self.text[self.at : self.at + 1]
            if first not in "#/`":
                return first
            if not self._read_more():
                return "" if self.text.startswith(("#", "//", "```"), self.at) else first

    def _read_more(self) -> bool:
        held = len(self.text) - self.at
        if held > MAX_CASE:
            raise Unreadable(TOO_LONG)
        if not (chunk := self.file.read(max(MB, held))):
            return False
        self.lines_before = self.line() - 1
        self.text, self.at = self.text[self.at :] + chunk, 0
        return True


def _is_list_of_objects(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], dict)
