"""A live observer sees everything and disturbs nothing."""

import asyncio
import collections
import dataclasses
import itertools
import json
import logging
import warnings

import numpy as np
import pytest

from heldapart.behaviour.face import face
from heldapart.behaviour.observe import Observer
from heldapart.kit import Comparison, difference, render


def watched(function, *args):
    with Observer(live=True, limit=500).watch(function, args) as watch:
        result = watch.returned(function(*args))
    return result, json.loads(json.dumps(watch.observation))


def differs(old, new, make=tuple, **rules):
    found = difference(watched(old, *make())[1], watched(new, *make())[1], Comparison(**rules))
    return found and found.sentence


class Meter:
    def __init__(self):
        self._reads = 0

    @property
    def reading(self):
        self._reads += 1
        return self._reads


def test_a_property_is_read_where_its_side_effect_is_lost():
    meter, seen = watched(Meter)
    assert render(seen["returned"]) == "Meter(reading=1)"
    assert meter._reads == 0


def test_a_lazy_result_is_read_and_stays_whole():
    source = (n for n in range(3))
    doubled, seen = watched(lambda xs: (2 * x for x in xs), source)
    assert render(seen["returned"]) == "iterator([0, 2, 4])"
    assert list(doubled) == [0, 2, 4]


def test_a_file_keeps_its_place(tmp_path):
    (tmp_path / "lines").write_text("line\n" * 5000)
    with open(tmp_path / "lines") as file:
        lines, _ = watched(lambda f: (line for line in f), file)
        assert len(list(lines)) == 5000


def test_an_endless_iterator_is_cut():
    assert "result[0] is 1 where" in differs(itertools.count, lambda: itertools.count(1))


@pytest.mark.parametrize("make", [lambda: [iter([1, 2, 3])], lambda: [(n for n in (1, 2, 3))]])
def test_consumption(make):
    assert "iterator `xs`" in differs(lambda xs: next(xs), lambda xs: [*xs][0], make)  # noqa: RUF015


def test_output_is_heard_and_passed_on(capsys, caplog):
    def noisy():
        print("a")
        warnings.warn("b", stacklevel=1)
        logging.getLogger("x").warning("c %d", 1)

    with pytest.warns(UserWarning):
        _, seen = watched(noisy)
    assert (seen["printed"], seen["warnings"]) == ({"stdout": "a\n"}, [["UserWarning", "b"]])
    assert seen["logs"] == [["x", "WARNING", "c 1"]]
    assert (capsys.readouterr().out, caplog.messages) == ("a\n", ["c 1"])


def test_an_exception_passes_through_and_its_message_counts_if_explicit():
    def refuse(text):
        raise ValueError(text)

    observer, rules = Observer(), Comparison(messages=True)
    assert difference(*(observer.call(refuse, [text]) for text in "ab"), rules).where == "message"
    assert not difference(*(observer.call(lambda t: int(t), [text]) for text in "ab"), rules)
    with pytest.raises(ValueError):
        watched(refuse, "a")


def test_inside_an_event_loop():
    async def numbers():
        for n in range(2):
            await asyncio.sleep(0)
            yield n

    async def main():
        result, seen = watched(numbers)
        return [n async for n in result], render(seen["returned"])

    assert asyncio.run(main()) == ([0, 1], "async iterator([0, 1])")


@dataclasses.dataclass(eq=False)
class Node:
    value: int
    links: list


def test_cycles_and_long_chains():
    def clique(last):
        nodes = [Node(n, []) for n in [*range(11), last]]
        for node in nodes:
            node.links = nodes[:]
        return nodes[0]

    def chain(last):
        node = Node(last, [])
        for n in range(2000):
            node = Node(n, [node])
        return node

    for make in (clique, chain):
        one, same, other = (json.dumps(face(make(last))) for last in (1, 1, 2))
        assert one == same != other


def test_arguments_that_were_one_object_before_the_call_are_no_difference():
    def twice():
        return (Node(1, []),) * 2

    assert not differs(lambda a, b: None, lambda a, b: setattr(a, "added", 1), twice)


def test_an_added_attribute_that_leads_into_a_cycle_is_no_difference():
    def tree(has_more=False, last=2, target=0):
        root = Node(0, [])
        leaves = [Node(value, [root]) for value in (1, last)]
        root.links = [*leaves, leaves[target]]
        if has_more:
            root.added, root.more = Node(9, [root]), leaves[::-1]
        return root

    assert not differs(tree, lambda: tree(has_more=True))
    assert differs(tree, lambda: tree(has_more=True, last=3))
    assert "another Node that is met elsewhere" in differs(tree, lambda: tree(target=1))


@pytest.mark.parametrize("make", [list, np.array, lambda xs: dict(enumerate(xs))])
def test_the_end_of_a_huge_value_counts(make):
    assert len(json.dumps(watched(lambda: make(range(100_000)))[1])) < 20_000
    assert differs(lambda: make(range(100_000)), lambda: make([*range(99_999), 0]))


def test_addresses_times_set_order_and_private_fields_are_no_differences():
    def made(order, private):
        import datetime
        import time

        node = Node(1, [repr(object()), set(order), time.time(), datetime.datetime.now()])
        node._cache = private
        return node

    assert not differs(lambda: made([0, 8], 1), lambda: made([8, 0], 2), times=True)


def test_what_the_baseline_does_not_repeat_is_masked():
    old, again, shuffled, wrong = (
        watched(lambda v=v: v)[1]
        for v in (([1, 2, 3], 5, 0), ([3, 2, 1], 6, 0), ([2, 1, 3], 7, 0), ([2, 1, 4], 7, 0))
    )
    assert not difference(old, shuffled, again=again)
    assert difference(old, wrong, again=again).where == "result[0]"


def test_types_order_and_sharing():
    pair = collections.namedtuple("Pair", "a b")
    assert differs(lambda: pair(1, 2), lambda: (1, 2)) == (
        "returns another type: result is (1, 2) where the baseline's is Pair(a=1, b=2)"
    )
    assert not differs(lambda: pair(1, 2), lambda: (1, 2), waive=["types"])
    assert "orders its keys" in differs(lambda: {1: 0, 2: 0}, lambda: {2: 0, 1: 0})
    assert "result[1] the same object as result[0]" in differs(
        lambda: [[0], [0]], lambda: [[0]] * 2
    )
    assert differs(lambda a: a[:2].copy(), lambda a: a[:2], lambda: [np.arange(4)])


def test_frames():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"a": [1, 2], "b": ["x", None]})
    assert not differs(frame.copy, lambda: frame.set_axis([0, 1]))
    assert "result['a'][1] is 3" in differs(frame.copy, lambda: frame.assign(a=[1, 3]))
    assert "result.index[0]" in differs(frame.copy, lambda: frame.set_axis([1, 2]))
    assert "dtype" in differs(frame.copy, lambda: frame.astype({"a": "int32"}))
