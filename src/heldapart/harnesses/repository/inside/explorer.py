"""The variants of one call: drawn from the seed and steered by coverage, or repeated from a list.

A variant is `[form, edits, sequel]`. Its form is `live`, the call with the objects that it was
given, or `rebuilt`, with those objects built again by their histories. Its sequel, if it has one,
says what else a caller does: see `trials.py`.
"""

import gc
import io
import json
import math
import random
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, zip_longest
from typing import Any

from ....behaviour import variants
from ....behaviour.iterators import forget_loops
from ....behaviour.variants import Edit, Hints, Misfit
from . import forks
from .edits import Editor
from .package import Package
from .process import SCRATCH, number, work_clock
from .scenario import Step, holds_state, with_iterators_read
from .trials import BRIEF, Trials, Variant

LIVE, REBUILT = "live", "rebuilt"
_FOR_STEERING = ("near", "path", "sequels", "raised", "is_query", "is_last")
_BATCH = 24
_MOST_VARIANTS = 1500  # of one call, on one side
_MOST_SMALLER = 120
_SMALL = 200


def vary(package: Package, key: str, step: Step) -> None:
    """Try the variants that the plan asks for. The process goes on as if nothing had happened."""
    if not any(map(_is_open_file, (*step.args, *step.kwargs.values()))):
        forks.in_fork(lambda: _Explorer(package, key, step).run(), package.here.records)


def _is_open_file(value: Any) -> bool:
    return issubclass(
        type(value), io.BufferedReader | io.BufferedWriter | io.TextIOWrapper | io.FileIO
    )


def _alternating(one: Sequence[Variant], other: Sequence[Variant]) -> list[Variant]:
    return [variant for pair in zip_longest(one, other) for variant in pair if variant]


def _digest(variant: Variant) -> int:
    """Of its calls and their plain arguments. Only equal ones are compared."""
    names = " ".join(step.entry.name for step in variant.steps)
    return number(names + variants.outline(variant.value).replace(SCRATCH, ""))


class _Explorer:
    def __init__(self, package: Package, key: str, step: Step) -> None:
        package.here.keeps_code = False
        sys.settrace(None)
        gc.freeze()  # a collection would copy every page of the test's process
        forget_loops()
        self._here, self._plan, self._key = package.here, package.plan, key
        hints = Hints.from_json(self._plan["hints"])
        words = set(self._plan["hints"]["words"])
        args, kwargs = with_iterators_read([step.args, step.kwargs])
        live = replace(step, args=args, kwargs=kwargs)
        self._editors = {LIVE: Editor([live], hints, words)}
        if steps := package.history.steps_to(live):
            self._editors[REBUILT] = Editor(steps, hints, words)
        self._trials = Trials(package)
        self._rng = random.Random(f"{self._plan['seed']} {key}")
        self._tried: set[int] = set()
        self._stateful: set[str] = set()
        """The forms that hold live objects."""
        self._one_shot: set[str] = set()
        """Those of them whose call gives another result the second time."""
        self._roots, self._is_query = 1, False

    def run(self) -> None:
        starts = [variant for form in self._editors if (variant := self._variant(form, [], ""))]
        if not self._plan["apart"]:
            self._trials.warm_up(starts[0].value)
            stateful = [variant for variant in starts if holds_state(variant.value)]
            found = self._in_forks(stateful, self._trials.is_repeatable, shared=False)
            pairs = zip(stateful, found, strict=False)
            self._one_shot = {variant.form for variant, said in pairs if not said.get("repeats")}
            self._stateful = {variant.form for variant in stateful}
        listed = [self._variant(*row) for row in self._plan["replay"].get(self._key, ())]
        self._try([variant for variant in listed if variant])
        for row in self._plan["shrink"].get(self._key, ()):
            if parent := self._variant(*row):
                self._try(list(islice(self._smaller(parent), _MOST_SMALLER)), work_clock() + 1)
        if seconds := self._plan["explore"].get(self._key):
            self._explore(starts, seconds)

    def _variant(self, form: str, edits: Sequence[Any], sequel: str) -> Variant | None:
        if form not in self._editors:
            return None
        editor = self._editors[form]
        start = Variant(form, editor.steps, [], sequel, editor.start, editor.start)
        return self._edited(start, [Edit.from_json(edit) for edit in edits])

    def _edited(self, parent: Variant, edits: list[Edit]) -> Variant | None:
        try:
            value = self._editors[parent.form].apply(parent.value, edits)
        except Misfit:
            return None
        return replace(parent, edits=[*parent.edits, *edits], value=value)

    def _is_new(self, variant: Variant) -> bool:
        name = hash((variant.sequel, variants.outline(variant.value)))
        is_new = name not in self._tried
        self._tried.add(name)
        return is_new

    def _explore(self, corpus: list[Variant], seconds: float) -> None:
        """The time counts from after the call as it was, which is slow to observe in full."""
        results = [result for _, result in self._try(corpus)]
        deadline = work_clock() + seconds
        paths = {result.get("path") for result in results}
        lines = {mark for result in results for mark in result.get("near", ())}
        sequels = sorted({name for result in results for name in result.get("sequels", ())})
        self._rng.shuffle(sequels)
        sequels.sort(key=lambda name: name.partition(" ")[0] in ("alter", "method"))
        # An object that is built again has no cache that an earlier call has filled.
        waiting = [replace(corpus[-1], sequel=name) for name in sequels]
        edits = self._editors[corpus[-1].form].first_edits()
        first = (self._edited(corpus[-1], [edit]) for edit in edits)
        waiting = _alternating(waiting, [v for v in first if v and self._is_new(v)])
        self._is_query = all(result.get("is_query") for result in results)
        if not self._is_query and self._stateful:
            self._one_shot |= self._stateful
        if len(paths) == 1 and corpus[-1].form not in self._one_shot:
            del corpus[:-1]  # the rebuilt call does all that the live one does
        self._roots = len(corpus)
        for variant in corpus:
            self._is_new(variant)
        count = 0
        while count < _MOST_VARIANTS and (not count or work_clock() < deadline):
            drawn = (self._draw(corpus, sequels) for _ in range(10 * _BATCH))
            batch = list(islice(filter(None, drawn), _BATCH))
            share = _BATCH // 2 if batch[_BATCH // 2 :] else _BATCH
            batch, waiting = _alternating(waiting[:share], batch), waiting[share:]
            if not batch:
                return
            count += len(batch)
            for variant, result in self._try(batch, deadline):
                if not variant.edits and "stopped" in result and variant.sequel in sequels:
                    sequels.remove(variant.sequel)
                is_plain = variant.sequel in ("", BRIEF) and len(variant.edits) <= 8
                if not (is_plain and result.get("reached")):
                    continue
                variant = replace(variant, sequel="")
                is_lighter = _SMALL < variant.size * 3 < min(parent.size for parent in corpus)
                if fresh := set(result["near"]) - lines:
                    lines |= fresh
                    corpus += [variant] * 3
                elif is_lighter or (result["path"] not in paths and not result["raised"]):
                    corpus.append(variant)
                paths.add(result["path"])

    def _draw(self, corpus: Sequence[Variant], sequels: Sequence[str]) -> Variant | None:
        rng = self._rng
        pair = [rng.choice(corpus[: self._roots] if rng.random() < 0.4 else corpus)]
        pair.append(rng.choice(corpus) if pair[0].size > _SMALL else pair[0])
        variant: Variant | None = min(pair, key=lambda parent: parent.size)
        for _ in range(rng.choice((1, 1, 1, 2, 2, 3))):
            if variant is None:
                return None
            try:
                edit = self._editors[variant.form].propose(variant.value, rng)
            except Misfit:
                return None
            if edit and variants.may_follow(variant.edits, edit):
                variant = self._edited(variant, [edit])
        if not variant:
            return None
        if rng.random() < 0.12:
            variant = replace(variant, sequel=rng.choice([*sequels, "primed", "primed"]))
        if not self._is_new(variant):
            return None
        is_brief = self._is_query and not variant.sequel and rng.random() < 0.8
        return replace(variant, sequel=BRIEF) if is_brief else variant

    def _smaller(self, parent: Variant) -> Iterator[Variant]:
        """Single steps, and now and then a few at once. Both sides get the same ones."""
        editor = self._editors[parent.form]
        for position, edit in enumerate(islice(editor.smaller(parent.value), 4 * _MOST_SMALLER)):
            child = self._edited(parent, [edit])
            for _ in range(3 if position % 4 == 3 else 1):
                if child and child.size <= parent.size and self._is_new(child):
                    yield child
                if child and position % 4 == 3:
                    further = list(islice(editor.smaller(child.value), 60))
                    child = self._edited(child, [self._rng.choice(further)]) if further else None

    def _try(
        self, batch: Sequence[Variant], deadline: float = math.inf
    ) -> list[tuple[Variant, dict[str, Any]]]:
        """Run variants and record them. One that may alter a live object gets a fork of its own."""

        def is_alone(variant: Variant) -> bool:
            alters = variant.form in self._stateful and variant.sequel.startswith("alter")
            return bool(self._plan["apart"] or variant.form in self._one_shot or alters)

        done: list[tuple[Variant, dict[str, Any]]] = []
        for shared in (True, False):
            part = [variant for variant in batch if is_alone(variant) != shared]
            results = self._in_forks(part, self._trials.run, shared, deadline)
            done += zip(part, results, strict=False)
        rows = [
            {
                "variant": json.dumps([variant.form, variant.edits, variant.sequel]),
                "size": variant.size,
                "given": _digest(variant),
                **{name: result[name] for name in result if name not in _FOR_STEERING},
            }
            for variant, result in done
        ]
        if rows:
            self._here.write("varied", key=self._key, rows=rows)
        return done

    def _in_forks(
        self,
        batch: Sequence[Variant],
        run: Callable[[Variant], dict[str, Any]],
        shared: bool,
        deadline: float = math.inf,
    ) -> list[dict[str, Any]]:
        return forks.each_in_a_fork(batch, run, self._plan["patience"], shared, deadline)
