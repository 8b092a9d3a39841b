import collections
import dataclasses
import datetime
import decimal
import fractions
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from heldapart.core import plain
from heldapart.seats.swordsman.equality import same

keys = st.one_of(st.none(), st.booleans(), st.integers(), st.text(), st.binary(), st.just("$set"))
values = st.recursive(
    keys | st.floats() | st.complex_numbers() | st.integers(min_value=2**200),
    lambda inner: (
        st.lists(inner)
        | st.lists(inner).map(tuple)
        | st.sets(keys)
        | st.frozensets(keys)
        | st.dictionaries(keys | st.tuples(keys), inner)
    ),
    max_leaves=12,
)


@settings(max_examples=60, derandomize=True, database=None, deadline=None)
@given(values)
def test_values_cross_without_loss(value):
    assert same(value, plain.loads(plain.dumps(value)))


@pytest.mark.parametrize(
    "value",
    [
        pytest.param(10**5000, id="huge"),
        {"$tuple": [1]},
        "\ud800",
        bytearray(b"a"),
        range(1, 9, 2),
        decimal.Decimal("1.10"),
        fractions.Fraction(1, 3),
        datetime.datetime(2020, 1, 2, 3, 4, tzinfo=datetime.UTC),
        datetime.timedelta(1, 2, 3),
        np.arange(6, dtype="i2").reshape(2, 3).T,
        np.array([np.nan, 1.5], dtype="f4"),
        np.array(["a", "bc"]),
        np.float32(1.5),
        np.zeros((0, 3)),
    ],
)
def test_other_values_keep_their_type(value):
    crossed = plain.loads(plain.dumps(value))
    assert type(crossed) is type(value)
    assert same(value, crossed)


def test_subclasses_lose_their_methods_and_lazy_values_are_read_out():
    @dataclasses.dataclass
    class Point:
        x: int

    class Agreeable(int):
        __hash__ = int.__hash__

        def __eq__(self, other):
            return True

    assert type(plain.loads(plain.dumps(Agreeable(3)))) is int
    assert plain.loads(plain.dumps(collections.Counter("aa"))) == {"a": 2}
    assert plain.loads(plain.dumps(iter([1])))["content"] == [1]
    assert not same(plain.loads(plain.dumps(Point(1))), {"kind": "Point", "content": {"x": 1}})


def test_what_cannot_cross_is_named():
    loop = []
    loop.append(loop)
    for value, name in ((object(), "type object"), (loop, "nested"), (np.array([None]), "dtype")):
        with pytest.raises(plain.NotPlain, match=name):
            plain.dumps(value)


def test_hostile_data_is_refused():
    colliding = plain.to_json({"$set": [i * (2**61 - 1) for i in range(5000)]})
    for text in ("[" * 10**5, '{"$numpy": ["O", null, "00"]}', '{"$set": [[]]}', colliding):
        with pytest.raises(plain.NotPlain):
            plain.loads(text)


@pytest.mark.parametrize(
    ("expected", "got"),
    [
        (1, True),
        (1, 1.0),
        ([1], (1,)),
        ({1: 0}, {True: 0}),
        ({1}, {1.0}),
        ([1, 2], [1]),
        ({"a": None}, {}),
        (np.array([1], "i4"), np.array([1], "i8")),
        (np.array([1, 2]), np.array([[1, 2]])),
        (np.array([1, 2]), np.array([1, 3])),
        (0.1 + 0.2, 0.3),
    ],
)
def test_comparison_is_strict(expected, got):
    assert not same(expected, got)


def test_tolerance_is_relative_and_never_admits_what_is_not_finite():
    assert same([1e9, 1e-9], [1e9 + 1, 1.0000001e-9], 1e-6)
    assert same(np.array([1.0]), np.array([1.0000001]), 1e-6)
    for expected, got in (
        *((1e-9, 0.0), (1.0, True), (1000, 1001), (1.0, 10**400)),
        *((1.0, math.nan), (1e308, math.inf), (math.inf, 1e308), (math.inf, -math.inf)),
    ):
        assert not same(expected, got, 0.5)
