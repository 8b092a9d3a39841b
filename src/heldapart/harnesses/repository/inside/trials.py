"""Running one variant, in a fork, and observing it.

A sequel is one of:
    use TEXT            the result is pickled, copied or weakly referenced
    brief               nothing; and the package's objects among the arguments are not read
    agree               the result is compared with its equals, and hashed
    twice               the call is made again after its first result was altered
    primed              the call as it was comes first, which fills any cache
    method NAME N       a method of the result is called, with arguments that the tests gave it
    alter I NAME N      the call is made, a method alters its argument I, and it is made again
"""

import collections
import contextlib
import functools
import inspect
import itertools
import random
import re
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from opcode import opmap
from typing import Any

from ....behaviour import nodes, variants
from ....behaviour.iterators import finish, synchronous
from ....behaviour.observe import Observer
from ....behaviour.variants import Edit
from . import describing
from .edits import LISTED
from .entries import Arguments, Entry
from .package import Package
from .process import cpu_clock, number, packed
from .scenario import LIMIT, USES, Step, agreement, fingerprint, masks, random_state, resolved

BRIEF = "brief"
_STORES = {opmap[f"{verb}_{part}"] for verb in ("STORE", "DELETE") for part in ("ATTR", "SUBSCR")}
_ALTERING = re.compile(
    r"_*(add|append|clear|del|discard|extend|insert|pop|push|put|remove|reverse|set|sort|update)"
)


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
        return variants.size([call for call in self.value if call]) + (
            0 if self.sequel in ("", BRIEF) else 10
        )


class _NoSuchSequel(Exception):
    """On this side, or with these arguments, there is nothing to do it to."""


class Trials:
    def __init__(self, package: Package) -> None:
        self._package, self._here = package, package.here
        self._observer = Observer(limit=LIMIT, roots=masks(package.here.root), seeded=True)

    def warm_up(self, value: Any) -> None:
        """Learn the layouts of the classes once, and not in every fork."""
        self._observer.reader(probe=False).face(value)

    def is_repeatable(self, variant: Variant) -> dict[str, Any]:
        """Whether the call leaves its live objects fit for the next variant."""
        first, second = (self._observe(replace(variant, sequel=BRIEF), {}) for _ in range(2))
        return {"repeats": first == second and first.get("returned", 0) is not None}

    def run(self, variant: Variant) -> dict[str, Any]:
        package, tracer = self._package, self._here.tracer
        random.seed(0)
        if numpy_random := sys.modules.get("numpy.random"):
            numpy_random.seed(0)
        result: dict[str, Any] = {}
        if package.plan["describe"]:
            result["text"] = describing.scenario(package, variant.steps, variant.value)
        state, began = random_state(), cpu_clock()
        tracer.take()
        try:
            observation = self._observe(variant, result)
        except _NoSuchSequel:
            return {"stopped": "does not apply"}
        near = package.near(tracer.take())
        if (after := random_state()) != state:
            result["random"] = after
        if accident := self._accident(variant, observation):
            result["accident"] = accident
        last, is_none = variant.steps[-1], observation.get("returned", 0) is None
        stores = last.constructs or (last.has_receiver and is_none)
        if stores and any(edit.kind in ("none", "retype", LISTED) for edit in variant.edits):
            result["stored"] = True
        if any(edit.kind == "iterator" for edit in variant.edits):
            # Code that reads an iterator twice does not take iterators, though it may not fail.
            with contextlib.suppress(_NoSuchSequel):
                plain = self._observe(variant, {}, as_lists=True)
                result["unfit"] = plain.get("returned") != observation.get("returned")
        is_whole = package.plan["everything"] or package.plan["classes"]
        return result | {
            "observation": packed(observation),
            "seconds": round(cpu_clock() - began, 3),
            "reached": bool(is_whole or near & package.changed or near & package.affected),
            "ran": sorted(near & package.changed),
            "near": sorted(near),
            "path": hash(frozenset(near)),
            "raised": "raised" in observation,
            "is_query": observation.get("returned", 0) is not None and not _alters(observation),
            "is_last": variant.form == "live" and _alters(observation, objects_only=True),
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
        if variant.sequel == BRIEF:
            return self._call_briefly(last, args, kwargs)
        if variant.sequel not in ("", "primed"):
            try:
                first = finish(last.function(*args, **kwargs))
            except Exception:
                raise _NoSuchSequel from None
            return self._sequel(variant.sequel, last, arguments, first, notes)
        observation = self._call(last.observed, args, kwargs)
        if not (variant.edits or variant.sequel) and self._package.plan["explore"]:
            notes["sequels"] = self._sequels(last, arguments)
        return observation

    def _call(
        self, function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]
    ) -> dict[str, Any]:
        watch = self._observer.watch(function, tuple(args), kwargs)
        watch.thorough = False
        return watch.run().observation

    def _call_briefly(
        self, step: Step, args: Sequence[Any], kwargs: dict[str, Any]
    ) -> dict[str, Any]:
        is_ours = self._package.entries.is_ours
        shown = [None if is_ours(value) else value for value in args]
        call = replace(step, function=lambda *_, **named: step.function(*args, **named))
        return self._call(call.observed, shown, kwargs)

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
        entries, (args, kwargs) = self._package.entries, arguments()
        found = ["twice"]
        try:
            result = finish(step.function(*args, **kwargs))
        except Exception:
            return []
        if entries.is_ours(result):
            found += ["agree", *(f"use {text}" for text in USES)]
            for name, entry in entries.methods(result).items():
                count = len(self._package.used.get(entry, ()))
                found += [f"method {name} {n}" for n in range(count) if _is_ordinary(entry)]
        for position, value in enumerate(args[:3]):
            for name, entry in entries.methods(value).items():
                if _is_ordinary(entry) and entry is not step.entry and _may_alter(entry):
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
        entries, (args, kwargs) = self._package.entries, arguments()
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
            samples = entry.samples if place else self._package.used[entry]
            given, options = variants.copied(list(samples[int(index)]))
        except LookupError:
            raise _NoSuchSequel from None
        notes["sample"] = self._identify([*given, *options.values()]) + fingerprint(options)
        if "text" in notes:
            notes["text"]["sample"] = describing.arguments(self._package, given, options)
        if not place:
            return self._call(lambda: entry.function(subject, *given, **options), [], {})
        try:
            entry.function(subject, *given, **options)
        except Exception:
            raise _NoSuchSequel from None
        return self._call_briefly(step, args, kwargs)

    def _identify(self, values: Sequence[Any]) -> str:
        """The package's own calls give samples too, and those may be unlike on the two sides."""
        reader = self._observer.reader(probe=False)
        texts = []
        for value in values:
            is_shown = any("__repr__" in vars(kind) for kind in type(value).__mro__[:-1])
            try:
                texts.append(reader.text(repr(value if is_shown else reader.face(value))))
            except Exception:
                raise _NoSuchSequel from None
        return f"{number(re.sub(r' at 0x[0-9a-f]+', '', repr(texts))):x}"


def _call(step: Step, call: list[Any], results: Sequence[Any], as_lists: bool = False) -> Any:
    args, kwargs = resolved(call, results, as_lists)
    return finish(step.function(*args, **kwargs))


def _alters(observation: dict[str, Any], objects_only: bool = False) -> bool:
    """Whether the call changed an argument. Each variant has its own plain containers."""
    changed = observation.get("arguments", {}).keys() - set(observation.get("unchanged", ()))
    kinds = (observation["arguments"][name] for name in changed)
    return any(not objects_only or "." in face[1] for face in kinds if type(face) is list)


def _drain(result: Any) -> None:
    collections.deque(itertools.islice(synchronous(result), LIMIT), 0)


def _raise(error: BaseException) -> None:
    raise error


def _may_alter(entry: Entry) -> bool:
    """Whether a method stores anything, or calls one whose name says that it does."""
    code = getattr(inspect.unwrap(entry.plain), "__code__", None)
    if code is None:
        return False
    return not _STORES.isdisjoint(code.co_code[::2]) or any(map(_ALTERING.match, code.co_names))


def _is_ordinary(entry: Entry) -> bool:
    return entry.name not in ("__init__", "__new__", "__hash__", "__deepcopy__", "__exit__")
