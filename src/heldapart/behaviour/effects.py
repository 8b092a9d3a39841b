"""Comparing what two calls did outside themselves: output, files, globals and settings."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from .matching import NO_SECOND, Matcher, Mismatch, excerpts
from .nodes import Face
from .render import render
from .rules import Comparison

Observation = dict[str, Any]


@dataclass(frozen=True)
class Difference:
    aspect: str
    """A name from `ASPECTS`, or `value` or `exception`."""
    where: str
    """Such as `result[2].price`, `stdout` or the name of a global."""
    before: str
    after: str
    sentence: str
    """What the candidate does, with no subject: "changes its argument …"."""


class Pair:
    """The baseline's observation, the candidate's, and perhaps the baseline's second."""

    def __init__(
        self, old: Observation, new: Observation, rules: Comparison, again: Observation | None
    ) -> None:
        self.old, self.new, self.rules, self.again = old, new, rules, again
        self.matcher = Matcher(rules)

    def _effects(self) -> Iterator[Difference]:
        yield from self._printed()
        yield from self._entries("warnings", "warns")
        yield from self._entries("logs", "logs")
        yield from self._files()
        yield from self._globals()
        yield from self._interpreter()

    def _parts(self, key: str) -> Iterator[tuple[str, Any, Any, Any]]:
        """(name, baseline's, candidate's, baseline's second) for each entry of one part."""
        old, new = self.old.get(key, {}), self.new.get(key, {})
        for name in dict.fromkeys([*old, *new]):
            second = NO_SECOND if self.again is None else self.again.get(key, {}).get(name)
            if second is NO_SECOND or (second is None) == (old.get(name) is None):
                yield name, old.get(name), new.get(name), second

    def _match(self, old: Face, new: Face, again: Face) -> Mismatch | None:
        return Matcher(self.rules.for_answer(new), (old, new)).first(old, new, again)

    def _text_differs(self, old: str, new: str, again: Any) -> bool:
        same = self.matcher.same_text
        return (again is NO_SECOND or same(old, again, True)) and not same(old, new, True)

    def _printed(self) -> Iterator[Difference]:
        for stream, old, new, second in self._parts("printed"):
            if self._text_differs(old or "", new or "", "" if second is None else second):
                before, after = excerpts(old or "", new or "")
                before, after = before if old else "nothing", after if new else "nothing"
                sentence = f"prints {after} on {stream} where the baseline prints {before}"
                yield Difference("printed", stream, before, after, sentence)

    def _entries(self, key: str, verb: str) -> Iterator[Difference]:
        def lines(observation: Observation) -> list[str]:
            entries = observation.get(key, ())
            return [
                self.matcher.masked(" ".join(map(str, e[:-1])) + f": {e[-1]}", True)
                for e in entries
            ]

        old, new = lines(self.old), lines(self.new)
        if old != new and (self.again is None or lines(self.again) == old):
            same = next(
                (i for i, pair in enumerate(zip(old, new, strict=False)) if len({*pair}) > 1),
                min(len(old), len(new)),
            )
            nothing = "nothing more" if same else "nothing"
            before = render(old[same], 100) if same < len(old) else nothing
            after = render(new[same], 100) if same < len(new) else nothing
            yield Difference(
                key, key, before, after, f"{verb} {after} where the baseline {verb} {before}"
            )

    def _files(self) -> Iterator[Difference]:
        def written(observation: Observation) -> dict[str, Any]:
            files = observation.get("files", {})
            return {self.matcher.masked(path, False): text for path, text in files.items()}

        old, new = written(self.old), written(self.new)
        again = old if self.again is None else written(self.again)
        if old.keys() != again.keys():
            return
        for path in dict.fromkeys([*old, *new]):
            if type(old.get(path)) is str and type(new.get(path)) is str:
                if self._text_differs(old[path], new[path], again[path] or ""):
                    before, after = excerpts(old[path], new[path])
                    sentence = f"writes {after} to {path} where the baseline writes {before}"
                    yield Difference("files", path, before, after, sentence)
            elif old.get(path, False) != new.get(path, False):
                before, after = _done_to(path, old), _done_to(path, new)
                sentence = f"{after} {path}; the baseline {before} it"
                yield Difference("files", path, before, after, sentence)

    def _globals(self) -> Iterator[Difference]:
        for name, old, new, second in self._parts("globals"):
            if old is None:
                if name in self.old.get("watched", [] if "watched" in self.new else [name]):
                    after = render(new["now"])
                    sentence = (
                        f"changes the global `{name}` to {after}; the baseline leaves it alone"
                    )
                    yield Difference("globals", name, "unchanged", after, sentence)
            elif new is None:
                before = render(old["now"])
                sentence = f"leaves the global `{name}` alone; the baseline changes it to {before}"
                yield Difference("globals", name, before, "unchanged", sentence)
            else:
                found = [
                    self._match(old[key], new[key], second if second is NO_SECOND else second[key])
                    for key in ("now", "by")
                ]
                if found[0] and found[1]:
                    yield mismatch(
                        "globals", name, found[0], f"changes the global `{name}` differently: "
                    )

    def _interpreter(self) -> Iterator[Difference]:
        old, new = self.old.get("interpreter", {}), self.new.get("interpreter", {})
        again = old if self.again is None else self.again.get("interpreter", {})
        for name in dict.fromkeys([*old, *new]):
            if old.get(name, ...) == again.get(name, ...) != new.get(name, ...):
                before, after = _setting(name, old), _setting(name, new)
                sentence = f"leaves {name} {after}; the baseline leaves it {before}"
                yield Difference("interpreter", name, before, after, sentence)


def mismatch(aspect: str, root: str, found: Mismatch, lead: str) -> Difference:
    where, before, after = root + found.path, found.before, found.after
    if found.aspect == "order":
        sentence = f"the keys of {where} come as {after} where the baseline's come as {before}"
    else:
        sentence = f"{where} is {after} where the baseline's is {before}"
    if not lead:
        lead = {"order": "orders its keys differently: ", "types": "returns another type: "}.get(
            aspect, "returns another value: "
        )
    return Difference(aspect, where, before, after, lead + sentence)


def _done_to(path: str, files: dict[str, Any]) -> str:
    if path not in files:
        return "does not touch"
    return "removes" if files[path] is None else "writes"


def _setting(name: str, changes: dict[str, Any]) -> str:
    if name not in changes:
        return "as it was"
    return "changed" if changes[name] == "changed" else f"at {render(changes[name])}"
