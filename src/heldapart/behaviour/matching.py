"""The first place where two faces differ."""

from __future__ import annotations

import functools
import re
import time
from collections import Counter
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from . import nodes
from .render import array_items, render

if TYPE_CHECKING:
    from collections.abc import Sequence

    from .nodes import Face
    from .rules import Comparison

NO_SECOND: Any = object()
"""In the place of the baseline's second reading, where there is none."""
_ADDRESS = re.compile(r"(?<= at )0x[0-9a-fA-F]{6,16}|(?<= id=')\d{8,}|(?<=pytest-)\d+")
_DURATION = re.compile(r"\d+(\.\d+)?(e-\d+)?(?= ?(ns|[uµm]?s|secs?|(milli)?seconds?)\b)")
_NUMBER = re.compile(r"\d+(\.\d+)?(e[-+]?\d+)?")
_STAMP = re.compile(r"(\d{4}-\d\d-\d\d)[T ]\d\d:\d\d(:\d\d([.,]\d+)?)?")
_DAY = 86_400


@dataclass(frozen=True)
class Mismatch:
    aspect: str
    """`value`, `types` or `order`."""
    path: str
    before: str
    after: str


class Matcher:
    """Compares a face of the baseline's with the candidate's.

    Where a second reading of the baseline is given, what differs from it is masked. A public
    attribute that only the candidate has is no difference.
    """

    def __init__(self, rules: Comparison, wholes: tuple[Face, Face] = (None, None)) -> None:
        self._rules, self._wholes = rules, wholes

    @functools.cached_property
    def _were_read_alike(self) -> bool:
        """Objects in cycles are numbered as they are met, so one more attribute shifts them all."""
        old, new = map(nodes.attribute_names, self._wholes)
        kinds = {kind for kind, _ in old} & {kind for kind, _ in new}
        return all(kind not in kinds for kind, _ in old ^ new)

    def first(self, old: Face, new: Face, again: Face = NO_SECOND) -> Mismatch | None:
        form, new_form = nodes.form_of(old), nodes.form_of(new)
        if nodes.UNREAD in (form, new_form):
            return None
        if again is not NO_SECOND and _kind(again) != _kind(old):
            if nodes.form_of(again) != nodes.UNREAD:
                return None
            again = NO_SECOND
        if form is None or new_form is None:
            return self._scalars(old, new, again)
        if old[1] != new[1] and "types" not in self._rules.waive:
            return _shown(old, new, "types")
        if form == nodes.CYCLE and not self._were_read_alike:
            return None
        if _is_unread(old) or _is_unread(new):
            return self._attributes(old, new, again)
        if form != new_form:
            return _shown(old, new)
        if again is not NO_SECOND and _is_unread(again):
            again = NO_SECOND
        second = NO_SECOND if again is NO_SECOND else again[2]
        if form in (nodes.SEQUENCE, nodes.ITERATOR, nodes.DEEP):
            found = self._sequence(old[2], new[2], second)
        elif form == nodes.SET:
            found = self._set(old[2], new[2], second)
        elif form == nodes.MAPPING:
            found = self._mapping(old[2], new[2], second)
        elif form == nodes.ARRAY:
            found = self._array(old[2], new[2], second)
        else:
            found = self.first(old[2], new[2], second) and _WHOLE
        if found is _WHOLE or (found and form == nodes.SEQUENCE and _is_scalar_like(old)):
            return _shown(old, new)
        return found or self._attributes(old, new, again)

    def same_text(self, old: str, new: str, is_output: bool = False) -> bool:
        return old == new or self.masked(old, is_output) == self.masked(new, is_output)

    def masked(self, text: str, is_output: bool) -> str:
        text = _ADDRESS.sub("…", text)
        if is_output and not self._rules.figures:
            return _NUMBER.sub("…", text)
        if self._rules.times:
            now = time.time()
            days = {time.strftime("%Y-%m-%d", time.gmtime(now + n * _DAY)) for n in (-1, 0, 1)}
            text = _STAMP.sub(lambda found: "…" if found[1] in days else found[0], text)
            if is_output:
                text = _DURATION.sub("…", text)
        return text

    def _scalars(self, old: Face, new: Face, again: Face) -> Mismatch | None:
        if again is not NO_SECOND and not self._equal(old, again):
            return None
        if "types" in self._rules.waive:
            old, new = _bare(old), _bare(new)
        if self._equal(old, new):
            return None
        return _shown(old, new, "types" if _bare(old) == _bare(new) else "value")

    def _equal(self, old: Any, new: Any) -> bool:
        kind = type(old)
        if kind is str and type(new) is str:
            return self.same_text(old, new)
        numbers = (int, float)
        if kind is float and type(new) is float:
            return self._close(old, new)
        if kind is not type(new) and kind in numbers and type(new) in numbers:
            is_loose = self._rules.tolerance or self._rules.absolute or "types" in self._rules.waive
            return bool(is_loose) and self._close(old, new)
        return kind is type(new) and bool(old == new)

    def _close(self, old: float, new: float) -> bool:
        if self._rules.close(old, new):
            return True
        return self._rules.times and all(abs(time.time() - n) < _DAY for n in (old, new))

    def _sequence(self, old: list[Face], new: list[Face], again: Any) -> Mismatch | None:
        if again is not NO_SECOND:
            if _length(again) != _length(old):
                return None
            if repr(again) != repr(old) and _multiset(again) == _multiset(old):
                return None if _multiset(new) == _multiset(old) else _WHOLE
        for index, (one, other) in enumerate(zip(old, new, strict=False)):
            if type(one) is type(other) and type(one) is not list and one == other:
                continue
            second = NO_SECOND if again is NO_SECOND or index >= len(again) else again[index]
            if nodes.CUT in (nodes.form_of(one), nodes.form_of(other)):
                if self._rest_differs(one, other, second):
                    return Mismatch("value", f"[{index}:]", "other items", "these")
                break
            if found := self.first(one, other, second):
                if _length(old) != _length(new) and _length(old) + _length(new) < 20:
                    return _WHOLE
                return _under(f"[{index}]", found)
        if _length(old) == _length(new):
            return None
        if _length(old) + _length(new) < 20:
            return _WHOLE
        return Mismatch("value", "", f"{_length(old)} items long", f"{_length(new)} items long")

    def _rest_differs(self, old: Face, new: Face, again: Face) -> bool:
        if (
            self._rules.tolerance
            or self._rules.absolute
            or nodes.form_of(old) != nodes.form_of(new)
        ):
            return False
        is_stable = again is NO_SECOND or again == old
        return is_stable and None not in (old[2][1], new[2][1]) and old[2] != new[2]

    def _set(self, old: list[Face], new: list[Face], again: Any) -> Mismatch | None:
        if self._sequence(old, new, again) is None:
            return None
        left = list(new)  # members that match within the rules may sort differently
        if len(old) != len(new) or len(old) > 300:
            return _WHOLE
        for member in old:
            match = next((i for i, other in enumerate(left) if not self.first(member, other)), None)
            if match is None:
                return _WHOLE
            del left[match]
        return None

    def _mapping(self, old: list[Any], new: list[Any], again: Any) -> Mismatch | None:
        if any(nodes.form_of(part[-1]) == nodes.CUT for part in (*old, *new) if part):
            keys, values = (NO_SECOND, NO_SECOND) if again is NO_SECOND else again
            found = self._sequence(old[0], new[0], keys)
            if found or (again is not NO_SECOND and keys != old[0]):
                return found and _under(".keys()", found)
            found = self._sequence(old[1], new[1], values)
            return found and _under(".values()", found)
        before, after = self._by_key(old), self._by_key(new)
        second = None if again is NO_SECOND else self._by_key(again)
        if second is None or second.keys() == before.keys():
            in_order = not self._sequence(old[0], new[0], NO_SECOND)
            if in_order:
                after = dict(zip(before, zip(*new, strict=True), strict=True))
            for label in (*before, *after):
                if label not in before or label not in after:
                    key, value = before.get(label) or after[label]
                    sides = (
                        ("absent", render(value)) if label in after else (render(value), "absent")
                    )
                    return Mismatch("value", f"[{render(key, 40)}]", sides[0], sides[1])
        for label, (key, value) in before.items():
            if label in after and (second is None or label in second):
                stable = NO_SECOND if second is None else second[label][1]
                if found := self.first(value, after[label][1], stable):
                    return _under(f"[{render(key, 40)}]", found)
        is_ordered = "order" not in self._rules.waive and list(second or before) == list(before)
        if is_ordered and list(before) != list(after):
            start = next(
                i for i, pair in enumerate(zip(before, after, strict=True)) if len({*pair}) > 1
            )
            keys = [render([nodes.SEQUENCE, "list", side[0][start:]], 60) for side in (old, new)]
            return Mismatch("order", "", keys[0], keys[1])
        return None

    def _by_key(self, content: list[Any]) -> dict[tuple[str, int], tuple[Face, Face]]:
        """Keys that are objects may have equal faces, so equal ones are numbered."""
        counts: Counter[str] = Counter()
        found = {}
        for key, value in zip(*content, strict=True):
            counts[text := repr(key)] += 1
            found[text, counts[text]] = (key, value)
        return found

    def _array(self, old: list[Any], new: list[Any], again: Any) -> Mismatch | None:
        if old == new or (again is not NO_SECOND and again != old):
            return None
        if old[1] != new[1]:
            return Mismatch("value", ".shape", str(tuple(old[1])), str(tuple(new[1])))
        if old[0] != new[0] and "types" not in self._rules.waive:
            return Mismatch("types", ".dtype", old[0], new[0])
        per_item = 2 if old[0][1] == "c" else 1
        for index, (one, other) in enumerate(zip(array_items(old), array_items(new), strict=False)):
            if one != other and not (float in (type(one), type(other)) and self._close(one, other)):
                return Mismatch("value", f".flat[{index // per_item}]", repr(one), repr(other))
        is_exact = not (self._rules.tolerance or self._rules.absolute) and old[0] == new[0]
        if is_exact and len(old[2]) == len(new[2]) and old[3] != new[3]:
            return Mismatch("value", ".flat[…]", "other numbers", "these")
        return None

    def _attributes(self, old: Face, new: Face, again: Face) -> Mismatch | None:
        before, after = nodes.attributes_of(old), nodes.attributes_of(new)
        second = None if again is NO_SECOND else nodes.attributes_of(again)
        if old[1] != new[1] and old[0] != nodes.OBJECT:  # types are waived: the content is enough
            return None
        for name, value in before.items():
            if (second is not None and name not in second) or nodes.form_of(value) == nodes.UNREAD:
                continue
            if name == "dtype" and "types" in self._rules.waive:
                continue
            if name not in after:
                if "__getattr__" not in after:
                    return Mismatch("value", f".{name}", render(value), "absent")
            elif found := self.first(value, after[name], second[name] if second else NO_SECOND):
                if old[0] == nodes.ITERATOR:
                    return Mismatch("value", "", _ending(old), _ending(new))
                return _under(
                    f".{name}", replace(found, aspect="types") if name == "dtype" else found
                )
        return None


_WHOLE = Mismatch("value", "", "", "")
"""Stands for a mismatch that is best shown as the two collections."""


def _kind(face: Face) -> Any:
    return face[1] if type(face) is list else type(face)


def _is_unread(node: Face) -> bool:
    """Whether its items were left unread."""
    return type(node[2]) is list and node[2] == nodes.unread()


def _is_scalar_like(node: Face) -> bool:
    return node[1] in ("complex", "range", "slice") or (
        list(nodes.attributes_of(node)) == ["dtype"] and node[1].startswith("numpy.")
    )


def _bare(face: Face) -> Face:
    """The number or text in a NumPy scalar, or in an instance of a subclass."""
    if (
        nodes.form_of(face) == nodes.SEQUENCE
        and face[1].startswith("numpy.")
        and _is_scalar_like(face)
    ):
        return face[2][0]
    if nodes.form_of(face) == nodes.VALUE and face[1] != "int":
        return nodes.attributes_of(face).get("value", face[2])
    return face


def _length(items: Sequence[Face]) -> int:
    if items and nodes.form_of(items[-1]) == nodes.CUT:
        return len(items) - 1 + int(items[-1][2][0])
    return len(items)


def _multiset(items: Sequence[Face]) -> Counter[str]:
    return Counter(_ADDRESS.sub("", repr(item)) for item in items)


def _ending(iterator: Face) -> str:
    end, count = nodes.attributes_of(iterator)["end"], len(iterator[2])
    if nodes.form_of(end) == nodes.VALUE and end[1] in ("raises", "goes on"):
        how = f"raises {end[2]}" if end[2] else "goes on"
    else:
        how = "ends" if end is None else f"returns {render(end, 40)}"
    return f"an iterator that {how} after {count} items"


def _shown(old: Face, new: Face, aspect: str = "value") -> Mismatch:
    if type(old) is str and type(new) is str:
        before, after = excerpts(old, new)
        return Mismatch(aspect, "", before, after)
    if nodes.CYCLE in (nodes.form_of(old), nodes.form_of(new)):
        before, after = (
            f"{words} {face[1].rpartition('.')[2]} that is met elsewhere in it"
            if nodes.form_of(face) == nodes.CYCLE
            else render(face)
            for words, face in (("a", old), ("another", new))
        )
        return Mismatch(aspect, "", before, after)
    before, after = render(old), render(new)
    if before == after and _kind(old) != _kind(new):
        before, after = f"{before} (a {_kind(old)})", f"{after} (a {_kind(new)})"
    return Mismatch(aspect, "", before, after)


def excerpts(old: str, new: str, width: int = 60) -> tuple[str, str]:
    """Both texts, from a little before the first character where they differ."""
    pairs = enumerate(zip(old, new, strict=False))
    first = next((i for i, (one, other) in pairs if one != other), min(len(old), len(new)))
    start = first - width // 3 if first > width * 2 // 3 else 0
    mark = "…" if start else ""
    return mark + render(old[start:], width), mark + render(new[start:], width)


def _under(step: str, found: Mismatch) -> Mismatch:
    return replace(found, path=step + found.path)
