"""The variants of one call: drawn from the seed and steered by coverage, or repeated from a list.

A variant is `[form, edits, sequel]`. Its form is `live`, the call with the objects that it was
given, or `rebuilt`, with those objects built again by their histories. Its sequel, if it has one,
says what else a caller does: see `trials.py`.
"""

import io
import json
import random
import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import TYPE_CHECKING, Any

from ....behaviour import variants
from ....behaviour.iterators import forget_loops
from ....behaviour.variants import Edit, Hints, Misfit
from . import forks
from .edits import Editor
from .process import SCRATCH, number, work_clock
from .scenario import Step, holds_state, with_iterators_read
from .trials import Trials, Variant

if TYPE_CHECKING:
    from .watcher import Watcher

LIVE, REBUILT = "live", "rebuilt"
_BATCH = 12
_MOST_VARIANTS = 1500  # of one call, on one side
_MOST_SMALLER = 120
_SMALL = 200


def vary(watcher: "Watcher", key: str, step: Step) -> None:
    """Try the variants that the plan asks for. The process goes on as if nothing had happened."""
    if not any(map(_is_open_file, (*step.args, *step.kwargs.values()))):
        forks.in_fork(lambda: _Explorer(watcher, key, step).run(), watcher.here.records)


def _is_open_file(value: Any) -> bool:
    return issubclass(
        type(value), io.BufferedReader | io.BufferedWriter | io.TextIOWrapper | io.FileIO
    )


class _Explorer:
    def __init__(self, watcher: "Watcher", key: str, step: Step) -> None:
        watcher.here.keeps_code = False
        sys.settrace(None)
        forget_loops()
        self._here, self._plan, self._key = watcher.here, watcher.plan, key
        hints = Hints.from_json(self._plan["hints"])
        args, kwargs = with_iterators_read([step.args, step.kwargs])
        live = replace(step, args=args, kwargs=kwargs)
        self._editors = {LIVE: Editor([live], hints)}
        if steps := watcher.history.steps_to(live):
            self._editors[REBUILT] = Editor(steps, hints)
        self._trials = Trials(watcher)
        self._rng = random.Random(f"{self._plan['seed']} {key}")
        self._tried: set[int] = set()

    def run(self) -> None:
        listed = [self._variant(*row) for row in self._plan["replay"].get(self._key, ())]
        self._try([variant for variant in listed if variant])
        for row in self._plan["shrink"].get(self._key, ()):
            if parent := self._variant(*row):
                self._try(list(islice(self._smaller(parent), _MOST_SMALLER)), 3)
        if seconds := self._plan["explore"].get(self._key):
            self._explore(work_clock() + seconds, seconds)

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

    def _explore(self, deadline: float, seconds: float) -> None:
        corpus = [v for form in self._editors if (v := self._variant(form, [], ""))]
        results = self._try(corpus)
        paths = {result.get("path") for result in results}
        lines = {mark for result in results for mark in result.get("near", ())}
        sequels = sorted({name for result in results for name in result.get("sequels", ())})
        self._rng.shuffle(sequels)
        sequels.sort(key=lambda name: name.partition(" ")[0] in ("alter", "method"))
        # An object that is built again has no cache that an earlier call has filled.
        waiting = [replace(corpus[-1], sequel=name) for name in sequels]
        for variant in corpus:
            self._is_new(variant)
        count = 0
        while count < _MOST_VARIANTS and (not count or work_clock() < deadline):
            share = _BATCH // 2 if work_clock() < deadline - seconds / 2 else 2
            batch, waiting = waiting[:share], waiting[share:]
            drawn = (self._draw(corpus, sequels) for _ in range(10 * _BATCH))
            batch += islice(filter(None, drawn), _BATCH - len(batch))
            if not batch:
                return
            count += len(batch)
            for variant, result in zip(batch, self._try(batch, deadline=deadline), strict=False):
                if variant.sequel or not result.get("reached") or len(variant.edits) > 8:
                    continue
                is_lighter = variant.size * 3 < min(parent.size for parent in corpus) > _SMALL
                if fresh := set(result["near"]) - lines:
                    lines |= fresh
                    corpus += [variant] * 3
                elif is_lighter or (result["path"] not in paths and not result["raised"]):
                    corpus.append(variant)
                paths.add(result["path"])

    def _draw(self, corpus: Sequence[Variant], sequels: Sequence[str]) -> Variant | None:
        rng = self._rng
        pair = [rng.choice(corpus[: len(self._editors)] if rng.random() < 0.4 else corpus)]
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
        if variant and sequels and rng.random() < 0.15:
            variant = replace(variant, sequel=rng.choice([*sequels, "primed"]))
        elif variant and rng.random() < 0.05:
            variant = replace(variant, sequel="primed")
        return variant if variant and self._is_new(variant) else None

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
        self, batch: Sequence[Variant], seconds: float = 0, deadline: float = float("inf")
    ) -> list[dict[str, Any]]:
        deadline = work_clock() + seconds if seconds else deadline
        limit, results = self._plan["patience"], []
        for start in range(0, len(batch), _BATCH):
            part = batch[start : start + _BATCH]
            is_shared = not self._plan["apart"] and not any(holds_state(v.value) for v in part)
            results += forks.each_in_a_fork(part, self._trials.run, limit, is_shared, deadline)
            if work_clock() > deadline:
                break
        rows = [
            {
                "variant": json.dumps([variant.form, variant.edits, variant.sequel]),
                "size": variant.size,
                "given": number(variants.outline(variant.value).replace(SCRATCH, "")),
                **{name: result[name] for name in result if name not in _FOR_STEERING},
            }
            for variant, result in zip(batch, results, strict=False)
        ]
        if rows:
            self._here.write("varied", key=self._key, rows=rows)
        return results


_FOR_STEERING = ("near", "path", "sequels", "raised")
