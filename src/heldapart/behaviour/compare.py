"""The first difference between two observations, in one line. This runs outside the sandbox."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from . import nodes
from .effects import Difference as Difference
from .effects import Observation, Pair, mismatch
from .matching import NO_SECOND, excerpts
from .render import render
from .rules import ASPECTS, Comparison
from .sharing import EARLIER, MAX_PAIRS, PRIVATE, RESULT, UNKNOWN

if TYPE_CHECKING:
    from collections.abc import Iterator


_MOMENTS = ("by the time it returns", "by its first item", "in all")


def difference(
    before: Observation,
    after: Observation,
    rules: Comparison = Comparison(),  # noqa: B008
    again: Observation | None = None,
) -> Difference | None:
    """How the candidate's observation differs from the baseline's.

    `again` is a second observation of the baseline: what differs between those two is masked.
    """
    try:
        found = _Pair(before, after, rules, again).differences()
        return next((one for one in found if one.aspect not in rules.waive), None)
    except (TypeError, ValueError, LookupError, AttributeError, RecursionError):
        # The observer shares a process with the candidate, so its report may be anything.
        return Difference("value", RESULT, "", "", "gave an observation that cannot be read")


class _Pair(Pair):
    def differences(self) -> Iterator[Difference]:
        old, again = self.old, self.again
        if again is not None and _raised(again) != _raised(old):
            return
        yield from self._outcome()
        if "raised" in old and not old["raised"]["explicit"]:
            return  # how far a call got before an accident is no part of its behaviour
        yield from self._arguments()
        yield from self._sharing()
        yield from self._consumed()
        yield from self._effects()
        yield from self._repeats()

    def _outcome(self) -> Iterator[Difference]:
        old, new = self.old, self.new
        if old.get("awaited") != new.get("awaited"):
            before, after = (
                "a coroutine" if "awaited" in one else "its result" for one in (old, new)
            )
            sentence = f"returns {after} where the baseline returns {before}"
            yield Difference("value", "call", before, after, sentence)
        elif _raised(old) != _raised(new):
            before, after = _ending(old), _ending(new)
            yield Difference(
                "exception", RESULT, before, after, f"{after} where the baseline {before}"
            )
        elif "raised" in old and old["raised"]["explicit"] and "lazily" in new["raised"]:
            sentence = (
                f"raises {_raised(new)} at its first item; the baseline raises it at the call"
            )
            yield Difference("exception", "call", "at the call", "at the first item", sentence)
        elif "raised" in old:
            said, says = old["raised"]["message"], new["raised"]["message"]
            second = said if self.again is None else self.again["raised"]["message"]
            is_compared = self.rules.messages and old["raised"]["explicit"]
            if is_compared and self._text_differs(said, says, second):
                before, after = excerpts(said, says)
                sentence = f"raises {_raised(old)} with {after} where the baseline says {before}"
                yield Difference("exception", "message", before, after, sentence)
        elif self.rules.results:
            second = NO_SECOND if self.again is None else self.again.get("returned")
            if found := self._match(old.get("returned"), new.get("returned"), second):
                yield mismatch(found.aspect, RESULT, found, "")

    def _arguments(self) -> Iterator[Difference]:
        for name, old, new, second in self._parts("arguments"):
            changed = old is not None and name not in self.old.get("unchanged", ())
            changes = new is not None and name not in self.new.get("unchanged", ())
            if old is not None and new is not None:
                if found := self._match(old, new, second):
                    if nodes.form_of(old) == nodes.ITERATOR:
                        lead = f"leaves other items in the iterator `{name}`: "
                        yield mismatch("iterators", name, found, lead)
                    elif changed:
                        lead = f"changes its argument `{name}` differently: "
                        if not changes:
                            lead = f"no longer changes its argument `{name}`: "
                        yield mismatch("arguments", name, found, lead)
                    else:
                        yield mismatch("arguments", name, found, f"changes its argument `{name}`: ")
            elif changes:
                sentence = (
                    f"changes its argument `{name}` to {render(new)}; the baseline leaves it alone"
                )
                yield Difference("arguments", name, "unchanged", render(new), sentence)
            elif changed:
                sentence = (
                    f"leaves its argument `{name}` alone; the baseline changes it to {render(old)}"
                )
                yield Difference("arguments", name, render(old), "unchanged", sentence)

    def _sharing(self) -> Iterator[Difference]:
        old, new = self.old.get("sharing", []), self.new.get("sharing", [])
        if self.again is not None and self.again.get("sharing", []) != old:
            return
        is_read_only = self.old.get("arguments", {}).keys() <= {*self.old.get("unchanged", ())}
        for path, first in self._without_added(new) if new != old else ():
            if len(old) > MAX_PAIRS and path != RESULT:
                continue
            if is_read_only and not _is_under(path, RESULT):
                continue  # the baseline's list then leaves out what the arguments already shared
            if first.endswith(PRIVATE):
                # Which private field holds it is the object's own affair.
                if not any(_is_under(path, known) for known, _ in old):
                    owner = first.removesuffix(PRIVATE)
                    sentence = (
                        f"gives out {path}, which `{owner}` still holds; the baseline gives a copy"
                    )
                    yield Difference("sharing", path, "a copy", f"held by {owner}", sentence)
            elif _resolved(path, old) != _resolved(first, old):
                other = (
                    first.replace(EARLIER, "an earlier call's result", 1)
                    if _is_under(first, EARLIER)
                    else first
                )
                sentence = f"makes {path} the same object as {other}; in the baseline they are two"
                yield Difference("sharing", path, "its own object", other, sentence)
        was_kept = self.old.get("kept", [])
        for owner, name in self.new.get("kept", []):
            if name != UNKNOWN and not ([owner, name] in was_kept or [owner, UNKNOWN] in was_kept):
                sentence = f"keeps the caller's `{name}` in {owner}; the baseline does not"
                yield Difference("sharing", name, "not kept", f"kept in {owner}", sentence)
        if [RESULT, "self"] in old and [RESULT, "self"] not in new:
            sentence = "returns a copy where the baseline returns `self`"
            yield Difference("sharing", RESULT, "self", "a copy", sentence)

    def _without_added(self, pairs: list[list[str]]) -> Iterator[list[str]]:
        """An attribute that only the candidate has is no second place for an object."""
        old, new = map(nodes.attribute_names, (self.old, self.new))
        kinds, known = {kind for kind, _ in old}, {name for _, name in old}
        added = {name for kind, name in new if kind in kinds} - known
        stand_ins: dict[str, str] = {}
        for pair in pairs:
            is_added = [not added.isdisjoint(re.findall(r"\.(\w+)", path)) for path in pair]
            path, first = pair
            if is_added[1] and not is_added[0]:
                first = stand_ins.setdefault(first, path)
            if not is_added[0] and first != path:
                yield [path, first]

    def _consumed(self) -> Iterator[Difference]:
        for name, old, new, second in self._parts("consumed"):
            if old is None or new is None or second not in (NO_SECOND, old):
                continue
            moments = _MOMENTS if len(old) == len(new) == 3 else (_MOMENTS[0], _MOMENTS[2])
            counts = (old, new) if len(moments) == 3 else ([old[0], old[-1]], [new[0], new[-1]])
            for moment, took, takes in zip(moments, *counts, strict=True):
                if took != takes:
                    sentence = (
                        f"takes {takes} items from the iterator `{name}` {moment}; "
                        f"the baseline takes {took}"
                    )
                    yield Difference("iterators", name, f"{took} taken", f"{takes} taken", sentence)

    def _repeats(self) -> Iterator[Difference]:
        old, new = self.old.get("repeats"), self.new.get("repeats")
        if old is None or new is None or "repeats" in self.rules.waive:
            return
        leads = {
            "again": "differs when it is called again: it ",
            "altered": "differs once the caller has altered an earlier result: it ",
            "refilled": "gives a stale answer when an argument that it has seen has changed: it ",
        }
        for key, lead in leads.items():
            if key not in new or (key == "altered" and "sharing" in self.rules.waive):
                continue
            first, second = _once(self.old), None
            if key == "again":
                if self.again is not None:
                    second = self.again.get("repeats", {}).get(key) or _once(self.again)
                first = old.get(key) or first
            elif old.get(key) is not None or (key == "refilled" and key not in old):
                continue  # the baseline is not immune to this either
            elif old.get("again") is not None and key not in old:
                continue
            if key == "refilled":
                if new[key] is not None:
                    found = difference(new[key]["expected"], new[key]["got"], self.rules)
                else:
                    found = None
            else:
                found = difference(first, new[key] or _once(self.new), self.rules, second)
            if found:
                aspect = found.aspect if found.aspect in ASPECTS else "repeats"
                yield replace(found, aspect=aspect, sentence=lead + found.sentence)
        for name, first in old.get("methods", {}).items():
            found = difference(first, new.get("methods", {}).get(name, first), self.rules)
            if found:
                sentence = f"leaves another state behind: {name} then {found.sentence}"
                yield replace(found, aspect="repeats", where=name, sentence=sentence)


def _once(observation: Observation) -> Observation:
    return {key: part for key, part in observation.items() if key != "repeats"}


def _raised(observation: Observation) -> str | None:
    return str(observation["raised"]["type"]) if "raised" in observation else None


def _ending(observation: Observation) -> str:
    if "raised" in observation:
        message = observation["raised"]["message"]
        return f"raises {_raised(observation)}" + (f"({render(message, 60)})" if message else "")
    return f"returns {render(observation.get('returned'))}"


def _is_under(path: str, prefix: str) -> bool:
    return path.startswith(prefix) and path[len(prefix) : len(prefix) + 1] in ("", ".", "[")


def _resolved(path: str, pairs: list[list[str]]) -> str:
    """The first path to the same object, by the sharing in `pairs`."""
    for _ in range(20):
        pair = next((pair for pair in pairs if _is_under(path, pair[0])), None)
        if pair is None:
            break
        path = pair[1] + path[len(pair[0]) :]
    return path
