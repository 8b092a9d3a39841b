"""The search policy alone."""

import json
from dataclasses import replace

import pytest

from heldapart import Finder
from heldapart.core.objective import Objective
from heldapart.engine.search.strategy import BestThenArchive, Position
from heldapart.ledger.events import Archived, Entry, Judged, Proposed

SIZE = Objective("minimize", ("size",))
FINDER = Finder("finder-1")


def entry(name, **metrics):
    return Entry(name, name, "", metrics, metrics, metrics, None)


def with_archive(*sizes, sketch=lambda size: [size]):
    strategy = BestThenArchive(SIZE)
    for size in sizes:
        kept = Archived("1.1", f"size {size}", {"size": size}, sketch(size))
        judged = Judged(None, kept.candidate, "no-gain", "", {}, {}, None, 0, None, archive=kept)
        strategy = strategy.observe(judged)
    return strategy


STUCK = Position([entry("best", size=1)], round=20, dry=12, finders=1)


@pytest.mark.parametrize(
    ("round", "dry", "finders", "is_stuck"),
    [
        (12, 11, 1, False),
        (13, 12, 1, True),
        (4, 3, 4, True),
        (100, 49, 1, False),
        (999, 64, 1, True),
    ],
)
def test_patience_grows_with_the_run_within_bounds(round, dry, finders, is_stuck):
    assert BestThenArchive(SIZE).is_stuck(Position([], round, dry, finders)) is is_stuck


def test_only_a_stuck_run_with_an_exploring_seat_leaves_the_best():
    strategy = with_archive(9, 5)
    assert strategy.choose_parent(STUCK, FINDER, True).candidate == "size 5"
    assert strategy.choose_parent(STUCK, FINDER, False).candidate == "best"
    assert strategy.choose_parent(replace(STUCK, dry=2), FINDER, True).candidate == "best"


def test_a_parent_that_was_tried_often_gives_way_and_the_state_survives_json():
    first = strategy = with_archive(9, 5)
    for _ in range(8):
        strategy = strategy.observe(Proposed(None, "", "", True, "size 5", "", "", [], None))
    again = BestThenArchive.from_dict(SIZE, json.loads(json.dumps(strategy.to_dict())))
    assert again.choose_parent(STUCK, FINDER, True).candidate == "size 9"
    assert first.choose_parent(STUCK, FINDER, True).candidate == "size 5"


def test_a_full_archive_drops_the_worse_of_two_alike():
    strategy = with_archive(*range(20, 32), 13, sketch=lambda size: [size % 12])
    assert {e.shown["size"] for e in strategy.archive} == {13, *range(20, 32)} - {25}


def test_a_finder_of_one_factor_takes_the_member_that_is_weakest_in_it():
    front = [entry("few gates", gates=1, qubits=9), entry("few qubits", gates=9, qubits=2)]
    strategy = BestThenArchive(Objective("minimize", ("gates", "qubits")))
    chosen = strategy.choose_parent(Position(front, 3, 1, 2), Finder("", factor="gates"), True)
    assert chosen.candidate == "few qubits"
