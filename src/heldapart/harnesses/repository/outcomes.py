"""What one call did on one side, and whether the other side did the same."""

import base64
import functools
import json
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, NamedTuple

from heldapart import kit

from .runs import Run

NEVER_ENDS = ("did not end", "ran out of memory", "ended the process")
_QUICK = 0.1  # seconds; a slower variant may pass its limit by chance
_MOST_BYTES = 64 * kit.MB
_NUMBER = re.compile(r"-?\d+(\.\d+|(\.\d+)?e[-+]\d+)")
_RESULT = ("value", "exception")


class Trial(NamedTuple):
    """A call by its key, as it was made or as a variant in JSON."""

    key: str
    variant: str = ""


@dataclass(frozen=True)
class Outcome:
    observation: str = ""
    """As the sandbox packed it."""
    stopped: str = ""
    """Why there is no observation."""
    given: int = 0
    sample: str = ""
    """With `given`, a digest of the plain arguments."""
    random: int | None = None
    """The state in which it left the global generators, if it drew from them."""
    accident: str = ""
    """The type of its exception, if no `raise` of the package made that."""
    unfit: bool = False
    """Whether an iterator gave another result than a list of the same items."""
    stored: bool = False
    """Whether an object took a value of another type, perhaps only to fail on it later."""
    at: int | None = None
    """The earlier step that raised."""
    reached: bool = True
    ran: Sequence[int] = ()
    size: int = 0
    seconds: float = 0
    text: Mapping[str, Any] | None = None

    def unpacked(self) -> dict[str, Any]:
        data = zlib.decompressobj().decompress(base64.b64decode(self.observation), _MOST_BYTES)
        return dict(json.loads(data))


Outcomes = dict[Trial, Outcome]
_FIELDS = {field.name for field in fields(Outcome)}


def read_outcomes(run: Run) -> Outcomes:
    rows = [(row["key"], row) for row in run.records.get("seen", ())]
    rows += [(part["key"], row) for part in run.records.get("varied", ()) for row in part["rows"]]
    return {
        Trial(key, row.get("variant", "")): Outcome(**{n: row[n] for n in _FIELDS & row.keys()})
        for key, row in rows
    }


def is_comparable(before: Outcome, after: Outcome, trial: Trial) -> bool:
    """A variant counts where the baseline takes it: it returns, or refuses it on purpose.

    Callers catch a `ValueError` wherever it came from, so that counts too.
    """
    if before.stopped or before.unfit or before.given != after.given:
        return False
    if trial.variant and before.accident not in ("", "ValueError"):
        return False
    if before.stored and after.accident in ("TypeError", "AttributeError"):
        return False
    if after.stopped:
        return after.stopped in NEVER_ENDS and before.seconds < _QUICK
    is_same_draw = before.random is None or before.random == after.random
    return before.sample == after.sample and (is_same_draw or _is_identical(before, after))


class Judge:
    def __init__(self, tolerance: float) -> None:
        self._exact = kit.Comparison(messages=True, times=True)
        self._loose = replace(self._exact, tolerance=tolerance, absolute=tolerance / 1000)
        self.met_rounding = False
        """Whether the tolerance has excused a difference."""

    def differences(
        self, before: Outcome, after: Outcome, again: Outcome | None = None
    ) -> list[kit.Difference]:
        """The first of each aspect. `again` is the baseline's once more: what varies is masked."""
        if after.stopped:
            return [kit.Difference("exception", "result", "ends", after.stopped, "")]
        if _is_identical(before, after):
            return []
        old, new = before.unpacked(), after.unpacked()
        return list(self._differences(old, new, again.unpacked() if again else None))

    def _differences(
        self, old: dict[str, Any], new: dict[str, Any], again: dict[str, Any] | None
    ) -> Iterator[kit.Difference]:
        rules = self._exact
        if "raised" in old and not old["raised"]["message"]:
            rules = replace(rules, messages=False)
        while found := kit.difference(old, new, rules, again):
            is_numeric = all(_NUMBER.search(text) for text in (found.before, found.after))
            if is_numeric and rules.tolerance < self._loose.tolerance and found.aspect != "types":
                rules = replace(self._loose, messages=rules.messages, waive=rules.waive)
                self.met_rounding |= kit.difference(old, new, rules, again) != found
                continue
            yield found
            if name := removed_attribute(found):
                fewer = _without(name, old)
                if fewer == old:
                    return
                old = fewer
            elif found.aspect not in _RESULT:
                rules = replace(rules, waive=(*rules.waive, found.aspect))
            elif "returned" in old and "returned" in new and new["returned"] != old["returned"]:
                new = new | {"returned": old["returned"]}
            else:
                return


def most_varied(first: Outcome, others: Sequence[Outcome]) -> Outcome:
    """One second reading that differs from the `first` wherever any of the `others` does.

    In a large result that varies, each run agrees with the first somewhere by chance.
    """

    def merged(old: Any, one: Any, other: Any) -> Any:
        if one == old or other == old:
            return other if one == old else one
        kinds = {type(part) for part in (old, one, other)}
        if kinds == {dict} and old.keys() == one.keys() == other.keys():
            return {key: merged(old[key], one[key], other[key]) for key in old}
        is_aligned = kinds == {list} and len(old) == len(one) == len(other)
        if is_aligned and sorted(map(repr, old)) != sorted(map(repr, one)):
            return list(map(merged, old, one, other))
        return one

    whole = functools.reduce(
        functools.partial(merged, first.unpacked()), (other.unpacked() for other in others)
    )
    return Outcome(base64.b64encode(zlib.compress(json.dumps(whole).encode(), 1)).decode())


def is_reordering(before: Outcome, after: Outcome) -> bool:
    """Whether the two results differ, and in nothing but the order of their parts."""

    def unordered(part: Any) -> str:
        if type(part) is dict:
            return repr({key: unordered(value) for key, value in part.items()})
        return f"[{','.join(sorted(map(unordered, part)))}]" if type(part) is list else repr(part)

    if before.stopped or after.stopped:
        return False
    old, new = (outcome.unpacked().get("returned") for outcome in (before, after))
    return bool(old != new and unordered(old) == unordered(new))


def removed_attribute(difference: kit.Difference) -> str | None:
    name = difference.where.rpartition(".")[2]
    return name if difference.after == "absent" and name.isidentifier() else None


def _without(name: str, part: Any) -> Any:
    """An observation with one attribute unread, which would hide every difference behind it."""
    if type(part) is dict:
        return {key: _without(name, value) for key, value in part.items()}
    if type(part) is not list:
        return part
    inner = [_without(name, item) for item in part]
    if len(inner) == 4 and type(inner[3]) is dict and name in inner[3]:
        inner[3][name] = ["unread", "", None]
    return inner


def _is_identical(one: Outcome, other: Outcome) -> bool:
    return one.observation == other.observation
