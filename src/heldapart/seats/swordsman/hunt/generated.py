"""The inputs of a generator, searched by changing the choices that it takes from `rng`."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from heldapart.behaviour import variants
from heldapart.core.cases import Case
from heldapart.core.errors import Blocked
from heldapart.seats.swordsman.hunt.aims import Aim, distinct
from heldapart.seats.swordsman.hunt.choices import (
    ANY,
    FIXED,
    FLOAT,
    INTEGER,
    Plan,
    SteeredRandom,
    TooManyChoices,
    Track,
)
from heldapart.seats.swordsman.hunt.inputs import Input, cuts, of_any_size, of_pieces, towards

_KINDS = (*variants.SAME_TYPE, "nan")
_MOST_PLACES = 5  # tried for one aim, of the likely ones and of the others
_MUCH_GROWTH = 30  # choices
_USUAL_LENGTH, _LONGEST = 100, 6000  # without an aim, a length past the first is rare


class Generated:
    """An input's `origin` is the `SteeredRandom` that made it."""

    def __init__(self, generate: Callable[[random.Random], Case], hints: variants.Hints) -> None:
        self._generate, self._hints = generate, hints
        self._too_large: dict[int, int] = {}
        """For a place, the least choice that made the generator go on for too long."""

    def fresh(self, rng: random.Random) -> Input | None:
        return self._made(rng.getrandbits(48), {})

    def varied(self, parent: Input, other: Input, rng: random.Random) -> Input | None:
        tracks = _tracks(parent)
        if not tracks or rng.random() < 0.1:
            return self.fresh(rng)
        weights = [3 if track.kind == ANY else 1 for track in tracks.values()]
        changes = {}
        for key in rng.choices(list(tracks), weights, k=rng.choice((1, 1, 1, 2, 2, 4))):
            track, theirs = tracks[key], _tracks(other).get(key)
            if theirs and rng.random() < 0.1:
                changes[key] = theirs.values[:_USUAL_LENGTH]
            elif len(track.values) > 1 and rng.random() < 0.3:
                changes[key] = self._rearranged(track, rng)
            else:
                position = _position(track, rng)
                value = self._another(track, track.values[position], tracks, rng)
                changes[key] = _with(track.values, position, [value])
        return self._changed(parent, changes, rng.getrandbits(48))

    def aimed(self, parent: Input, aim: Aim, rng: random.Random) -> Iterator[Input | None]:
        tracks = _tracks(parent)
        likely, others = [], []
        for key, track in tracks.items():
            if track.kind != FIXED:
                found = [i for i, value in enumerate(track.values[:200]) if aim.is_from(value)]
                likely += [(key, i) for i in rng.sample(found, min(2, len(found)))]
                others.append((key, _position(track, rng)))
        others.sort(key=lambda place: (-_breadth(tracks[place[0]]), rng.random()))
        likely.sort(key=lambda place: -_breadth(tracks[place[0]]))
        for key, position in dict.fromkeys([*likely[:_MOST_PLACES], *others[:_MOST_PLACES]]):
            track = tracks[key]
            is_length = track.kind == ANY and track.high is not None
            for guess in aim.guesses(track.values[position], is_length):
                if _allows(track, guess):
                    made = self._changed(parent, {key: _with(track.values, position, [guess])})
                    yield made
                    if made and (changes := _spread(tracks, _tracks(made))):
                        yield self._changed(made, changes)
        for key, track in tracks.items():
            if spelt := _spelling(track, aim.want):
                yield from self._spelt(parent, key, spelt)

    def simpler(self, parent: Input) -> Iterator[Input | None]:
        tracks = _tracks(parent)
        for key, track in tracks.items():
            if len(track.values) > 1:
                count = len(track.values)
                for value in dict.fromkeys([_simplest(track), *track.values[:2]]):
                    yield self._changed(parent, {key: [value] * count})
                if count > _MUCH_GROWTH:
                    yield self._changed(parent, {key: _unlike(track)})
        for count in sorted({len(track.values) for track in tracks.values()}, reverse=True):
            for start, end in cuts(count):
                yield from self._without(parent, count, start, end)
        for key, track in tracks.items():
            for position, value in enumerate(track.values[:_MUCH_GROWTH]):
                for new in _simpler_values(track, value):
                    yield self._changed(parent, {key: _with(track.values, position, [new])})

    def _another(
        self, track: Track, value: Any, tracks: Mapping[int, Track], rng: random.Random
    ) -> Any:
        """None leaves the choice to chance."""
        luck = rng.random()
        if track.kind == FIXED or luck < 0.15:
            return None
        if luck < 0.3:  # faults hide where two values are equal
            alike = [t for t in tracks.values() if type(t.values[0]) is type(value)] or [track]
            new = rng.choice(rng.choice(alike).values)
        elif luck < 0.55 and track.kind != ANY:
            step = 1 if track.kind == INTEGER else (track.high - track.low) / 1000
            new = rng.choice([track.low, track.high, track.low + step, track.high - step])
        elif track.options:
            return None
        elif type(value) in (int, float) and rng.random() < 0.4:
            new = of_any_size(value, rng)
        elif type(value) in (str, bytes) and rng.random() < 0.4:
            new = of_pieces(value, self._hints.strings, rng)
        else:
            new = self._variant(value, rng)
        if track.kind == ANY and track.high is not None and type(new) is int:
            return new if rng.random() * new < _USUAL_LENGTH and new < _LONGEST else None
        return new

    def _variant(self, value: Any, rng: random.Random, kinds: Sequence[str] = _KINDS) -> Any:
        edit = variants.propose(value, rng, kinds)
        try:
            return variants.apply(value, [edit] if edit else [], self._hints)
        except variants.Misfit:
            return value

    def _rearranged(self, track: Track, rng: random.Random) -> list[Any]:
        luck, values = rng.random(), track.values
        if luck < 0.25 and len(set(map(type, values))) == 1:
            return sorted(values, reverse=rng.random() < 0.3)
        if luck < 0.35:
            return _unlike(track)
        if luck < 0.5:
            few = rng.sample(values, 2)
            return [rng.choice(few) for _ in values]
        return list(self._variant(values, rng, ("order", "repeat")))

    def _spelt(self, parent: Input, key: int, spelt: list[int]) -> Iterator[Input | None]:
        """A text that is made a character at a time may have to grow first."""
        values, tracks = _tracks(parent)[key].values, _tracks(parent)
        if len(values) >= len(spelt):
            for start in dict.fromkeys([len(values) - len(spelt), 0]):
                yield self._changed(parent, {key: _with(values, start, spelt)})
        for place, track in tracks.items():
            if place != key and track.kind == INTEGER and track.values[0] == len(values):
                for new in (spelt, values + spelt, spelt + values):
                    if _allows(track, len(new)):
                        lengths = _with(track.values, 0, [len(new)])
                        yield self._changed(parent, {key: new, place: lengths})

    def _without(self, parent: Input, count: int, start: int, end: int) -> Iterator[Input | None]:
        """Take the same items out of every track of that length, and lower the choice of length."""
        tracks = _tracks(parent)
        shorter = {
            key: track.values[:start] + track.values[end:]
            for key, track in tracks.items()
            if len(track.values) == count
        }
        for key, track in tracks.items():
            if key not in shorter and not track.options and count in track.values[:3]:
                lengths = _with(track.values, track.values.index(count), [count - (end - start)])
                yield self._changed(parent, {**shorter, key: lengths})

    def _changed(self, parent: Input, changes: Plan, seed: int | None = None) -> Input | None:
        tracks = _tracks(parent)
        grown = {
            key: largest
            for key, values in changes.items()
            if (largest := _largest(values)) > max(_largest(tracks[key].values), _USUAL_LENGTH)
        }
        if any(largest >= self._too_large.get(key, largest + 1) for key, largest in grown.items()):
            return None
        plan = {key: track.values for key, track in tracks.items()} | dict(changes)
        try:
            return self._run(parent.origin.first_seed if seed is None else seed, plan)
        except TooManyChoices:
            self._too_large |= {key: largest // 4 for key, largest in grown.items()}
            return None

    def _made(self, seed: int, plan: Plan) -> Input | None:
        try:
            return self._run(seed, plan)
        except TooManyChoices:
            return None

    def _run(self, seed: int, plan: Plan) -> Input | None:
        rng = SteeredRandom(seed, plan)
        try:
            return Input.of(rng.run(self._generate), rng)
        except Blocked:  # a generator that raises on a rare choice has made no input
            return None


def _tracks(made: Input) -> dict[int, Track]:
    return {key: track for key, track in made.origin.tracks.items() if track.values}


def _position(track: Track, rng: random.Random) -> int:
    count = len(track.values)
    return rng.choice((0, count - 1, rng.randrange(count), rng.randrange(count)))


def _with(values: Sequence[Any], start: int, new: Sequence[Any]) -> list[Any]:
    return [*values[:start], *new, *values[start + len(new) :]]


def _largest(values: Sequence[Any]) -> int:
    return max((value for value in values[:20] if type(value) is int), default=0)


def _allows(track: Track, value: Any) -> bool:
    return track.low is None or bool(track.low <= value <= track.high)


def _breadth(track: Track) -> int:
    """How likely the track is to be a value of the input, and not a toss of a coin."""
    if track.kind == ANY:
        return 2
    return 0 if track.options or (track.kind == FLOAT and track.high <= 1) else 1


def _unlike(track: Track) -> list[Any]:
    """As many choices, no two the same as far as the bounds allow."""
    count = len(track.values)
    if track.kind == INTEGER:
        return [track.low + n % (track.high - track.low + 1) for n in range(count)]
    return distinct(track.values, count) if track.kind == ANY else track.values


def _spread(before: Mapping[int, Track], after: Mapping[int, Track]) -> dict[int, list[Any]]:
    """For tracks that grew much: a set or a dict grows only if its keys differ."""
    return {
        key: _unlike(track)
        for key, track in after.items()
        if len(track.values) > _MUCH_GROWTH + len(before[key].values if key in before else ())
        and Counter(track.values).most_common(1)[0][1] > 1
    }


def _spelling(track: Track, want: Any) -> list[int]:
    """The choices that would give this text, as an option or as characters."""
    text = want.decode("latin-1") if type(want) is bytes else want
    if track.kind != INTEGER or not (type(text) is str or text in track.options):
        return []
    if text in track.options:
        return [track.options.index(text)]
    if track.options:
        return [*map(track.options.index, text)] if set(text) <= set(track.options) else []
    codes = [*map(ord, text)]
    return codes if all(_allows(track, code) for code in codes) else []


def _simplest(track: Track) -> Any:
    zero = type(track.values[0])()
    return zero if track.low is None else min(max(zero, track.low), track.high)


def _simpler_values(track: Track, value: Any) -> Iterator[Any]:
    if track.kind == FIXED or value == (simplest := _simplest(track)):
        return
    yield simplest
    if type(value) is int:
        yield from towards(value, simplest)
    elif track.kind == ANY:
        yield from (variants.apply(value, [e], variants.Hints()) for e in variants.smaller(value))
    else:
        yield track.high
