"""Running one variant, in a fork, and observing it.

A sequel is one of:
    use TEXT            the result is pickled, copied or weakly referenced
    agree               the result is compared with its equals, and hashed
    twice               the call is made again after its first result was altered
    primed              the call as it was comes first, which fills any cache
    method NAME N       a method of the result is called, with arguments that the tests gave it
    alter I NAME N      the call is made, a method alters its argument I, and it is made again
"""

import collections
import contextlib
import functools
import itertools
import random
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from ....behaviour import nodes, variants
from ....behaviour.iterators import finish, synchronous
from ....behaviour.observe import Observer
from ....behaviour.variants import Edit
from . import describing
from .entries import Arguments, Entry
from .process import packed
from .scenario import LIMIT, USES, Step, agreement, fingerprint, masks, random_state, resolved

if TYPE_CHECKING:
    from .watcher import Watcher


@dataclass(frozen=True)
class Variant:
    form: str
    steps: Sequence[Step]
    edits: list[Edit]
    sequel: str
    value: list[Any]
    unedited: list[Any]

    @functools.cached_property
    def size(self) -> int:
        return variants.size([call for call in self.value if call]) + (10 if self.sequel else 0)


class _NoSuchSequel(Exception):
    """On this side, or with these arguments, there is nothing to do it to."""


class Trials:
    def __init__(self, watcher: "Watcher") -> None:
        self._watcher, self._here = watcher, watcher.here
        self._observer = Observer(limit=LIMIT, roots=masks(watcher.here.root), seeded=True)

    def run(self, variant: Variant) -> dict[str, Any]:
        watcher, tracer = self._watcher, self._here.tracer
        random.seed(0)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed(0)
        result: dict[str, Any] = {}
        if watcher.plan["describe"]:
            result["text"] = describing.scenario(watcher, variant.steps, variant.value)
        state = random_state()
        tracer.take()
        try:
            observation = self._observe(variant, result)
        except _NoSuchSequel:
            return {"stopped": "does not apply"}
        near = watcher.near.intersection(self._here.numbers(tracer.take()))
        if (after := random_state()) != state:
            result["random"] = after
        if accident := self._accident(variant, observation):
            result["accident"] = accident
        if any(edit.kind == "iterator" for edit in variant.edits):
            # Code that reads an iterator twice does not take iterators, though it may not fail.
            with contextlib.suppress(_NoSuchSequel):
                plain = self._observe(variant, {}, as_lists=True)
                result["unfit"] = plain.get("returned") != observation.get("returned")
        is_whole = watcher.plan["everything"] or watcher.plan["classes"]
        return result | {
            "observation": packed(observation),
            "reached": bool(is_whole or near & watcher.changed or near & watcher.affected),
            "ran": sorted(near & watcher.changed),
            "near": sorted(near),
            "path": hash(frozenset(near)),
            "raised": "raised" in observation,
        }

    def _accident(self, variant: Variant, observation: dict[str, Any]) -> str | None:
        """The type of the exception that ended a call or its iterator, unless it was meant."""
        returned = observation.get("returned")
        end = nodes.attributes_of(returned).get("end")
        if nodes.form_of(returned) == nodes.ITERATOR and type(end) is list and end[1] == "raises":
            observation = self._observe(variant, {}, drains=True)
            if "raised" not in observation:
                return str(end[2])
        raised = observation.get("raised")
        is_meant = raised and raised["explicit"] and raised["type"] != "AssertionError"
        return str(raised["type"]) if raised and not is_meant else None

    def _observe(
        self, variant: Variant, notes: dict[str, Any], as_lists: bool = False, drains: bool = False
    ) -> dict[str, Any]:
        *earlier, last = variant.steps
        value = variants.copied(variant.value)
        if variant.sequel == "primed":
            self._prime(variant, value)
        results: list[Any] = []
        for step, call in zip(earlier, value, strict=False):
            try:
                results.append(call and _call(step, call, results, as_lists))
            except Exception as error:
                notes["at"] = len(results)
                return self._call(functools.partial(_raise, error), [], {})

        def arguments() -> Arguments:
            args, kwargs = resolved(variants.copied(value[-1]), results, as_lists)
            return tuple(args), kwargs

        args, kwargs = resolved(value[-1], results, as_lists)
        if drains:
            return self._call(lambda: _drain(last.function(*args, **kwargs)), [], {})
        if variant.sequel == "twice":
            return self._observer.repeat(last.observed, arguments)
        if variant.sequel not in ("", "primed"):
            try:
                first = finish(last.function(*args, **kwargs))
            except Exception:
                raise _NoSuchSequel from None
            return self._sequel(variant.sequel, last, arguments, first, notes)
        observation = self._call(last.observed, args, kwargs)
        if not variant.edits and not variant.sequel and self._watcher.plan["explore"]:
            notes["sequels"] = self._sequels(last, arguments)
        return observation

    def _call(
        self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> dict[str, Any]:
        watch = self._observer.watch(function, tuple(args), kwargs)
        watch.thorough = False
        return watch.run().observation

    def _prime(self, variant: Variant, value: list[Any]) -> None:
        """Afterwards the very lists and dicts that it was given hold the edited items."""
        original = variants.copied(variant.unedited)
        results: list[Any] = []
        with contextlib.suppress(Exception):
            for step, call in zip(variant.steps, original, strict=True):
                results.append(_call(step, call, results))
        for position, (old, new) in enumerate(zip(original[-1][0], value[-1][0], strict=False)):
            if type(old) is type(new) and type(old) in (list, dict):
                old.clear()
                (old.extend if type(old) is list else old.update)(new)
                value[-1][0][position] = old

    def _sequels(self, step: Step, arguments: Callable[[], Arguments]) -> list[str]:
        entries, (args, kwargs) = self._watcher.entries, arguments()
        found = ["twice"]
        with contextlib.suppress(Exception):
            result = finish(step.function(*args, **kwargs))
            if entries.is_ours(result):
                found += ["agree", *(f"use {text}" for text in USES)]
                for name, entry in entries.methods(result).items():
                    count = len(self._watcher.used.get(entry, ()))
                    found += [f"method {name} {n}" for n in range(count) if _is_ordinary(entry)]
        for position, value in enumerate(args[:3]):
            for name, entry in entries.methods(value).items():
                if _is_ordinary(entry):
                    found += [f"alter {position} {name} {n}" for n in range(len(entry.samples))]
        return found

    def _sequel(
        self,
        sequel: str,
        step: Step,
        arguments: Callable[[], Arguments],
        first: Any,
        notes: dict[str, Any],
    ) -> dict[str, Any]:
        kind, _, rest = sequel.partition(" ")
        entries, (args, kwargs) = self._watcher.entries, arguments()
        if kind != "alter" and not entries.is_ours(first):
            raise _NoSuchSequel
        if kind == "use":
            return self._call(lambda: USES[rest](first), [], {})
        if kind == "agree":
            return self._call(
                lambda: agreement(first, [*args, step.function(*args, **kwargs)]), [], {}
            )
        *place, name, index = rest.split()
        try:
            subject = args[int(place[0])] if place else first
            entry = entries.methods(subject)[name]
            samples = entry.samples if place else self._watcher.used[entry]
            given, options = variants.copied(list(samples[int(index)]))
        except LookupError:
            raise _NoSuchSequel from None
        notes["sample"] = fingerprint([given, options])
        if "text" in notes:
            notes["text"]["sample"] = describing.arguments(self._watcher, given, options)
        if not place:
            return self._call(lambda: entry.function(subject, *given, **options), [], {})
        try:
            entry.function(subject, *given, **options)
        except Exception:
            raise _NoSuchSequel from None
        return self._call(step.observed, args, kwargs)


def _call(step: Step, call: list[Any], results: Sequence[Any], as_lists: bool = False) -> Any:
    args, kwargs = resolved(call, results, as_lists)
    return finish(step.function(*args, **kwargs))


def _drain(result: Any) -> None:
    collections.deque(itertools.islice(synchronous(result), LIMIT), 0)


def _raise(error: BaseException) -> None:
    raise error


def _is_ordinary(entry: Entry) -> bool:
    return entry.name not in ("__init__", "__new__", "__hash__", "__deepcopy__", "__exit__")
