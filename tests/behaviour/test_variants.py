import json
import random
from itertools import islice

import numpy
import pytest

from heldapart.behaviour import variants
from heldapart.behaviour.variants import Edit, Hints, Indexed, Once

HINTS = Hints.of(["if len(items) > 64 and mode == 'fast':"])


def some(value, count=400, **how):
    return list(islice(variants.variants(value, random.Random(1), HINTS, **how), count))


def test_hints_are_the_constants_of_changed_lines():
    assert Hints(("fast",), (64,)) == HINTS == Hints.from_json(HINTS.as_json())


def test_another_process_can_repeat_a_variant_from_its_edits():
    value = [{"a": [1, 2.5, "xy z"], "b": {"p", "q"}}, (True, None, b"ab"), range(9)]
    before = variants.outline(value)
    for edits, made in some(value):
        sent = [Edit.from_json(row) for row in json.loads(json.dumps(edits))]
        assert variants.outline(variants.apply(value, sent, HINTS)) == variants.outline(made)
    assert variants.outline(value) == before


def test_no_variant_repeats_and_a_small_domain_runs_dry():
    assert [made for _, made in some(True, kinds=variants.SAME_TYPE)] == [False]
    names = [variants.outline(made) for _, made in some([1, 2, 3])]
    assert len(names) == len(set(names)) == 400


def test_the_usual_edges_are_among_them():
    lists = [made for _, made in some([3, 1, 2])]
    assert [] in lists and [2, 1, 3] in lists and [3, 1, 2, None] in lists
    assert {Once, Indexed} <= set(map(type, lists))
    assert any(type(made) is list and len(made) == 65 for _, made in some([3], kinds=["size"]))
    texts = [made for _, made in some("ab 12") if made is not None]
    for wanted in ("\n", "fast", "1" * 4400):
        assert any(wanted in text for text in texts)
    assert not all(map(str.isascii, texts))


def test_kinds_that_keep_types_do_and_stay_under_the_given_paths():
    for _, made in some(["kept", [1, 2], "x"], kinds=variants.SAME_TYPE, under=[(1,), (2,)]):
        assert made[0] == "kept" and type(made[2]) is str
        assert all(type(item) is int for item in made[1])


def test_objects_are_shared_and_containers_are_not():
    thing, inner = object(), [1]
    made = variants.apply([thing, inner, inner], [], HINTS)
    assert made[0] is thing and made[1] is made[2] and made[1] is not inner


def test_an_edit_with_no_place_is_a_misfit():
    for edit in (Edit((3,), "size", 0), Edit((0,), "unicode", 0)):
        with pytest.raises(variants.Misfit):
            variants.apply([1], [edit], HINTS)


def test_stand_ins_become_fresh_iterators_or_lists():
    value = [Once([1, 2]), Indexed([3])]
    assert [list(part) for part in variants.realise(value)] == [[1, 2], [3]]
    assert next(variants.realise(value)[0]) == 1
    assert variants.realise(value, as_lists=True) == [[1, 2], [3]]


def test_arrays_vary_in_shape_and_in_their_cells():
    grid = numpy.arange(6.0).reshape(3, 2)
    made = [array for _, array in some(grid, 100, kinds=["array"])]
    assert {(0, 2), (1, 2), (2, 3)} <= {array.shape for array in made}
    assert any(numpy.isnan(array).any() for array in made)
    assert grid.tolist() == [[0, 1], [2, 3], [4, 5]]


def test_shrinking_ends_at_the_smallest_value_that_still_shows_it():
    def shows(value):
        return any("\n" in text for text in value[0]) and value[1] > 2

    value = [["one", "t\nwo", "three"] * 5, 700]
    while True:
        steps = (variants.apply(value, [e], HINTS) for e in variants.smaller(value, [(0,), (1,)]))
        if (step := next(filter(shows, steps), None)) is None:
            break
        value = step
    assert value == [["\n"], 3]
