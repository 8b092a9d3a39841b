import numpy
import pytest

from heldapart.sandbox import seals
from heldapart.sandbox.inside import bulk


def pickle(value):
    return bulk.dumps(value, is_plain=False)


def test_only_the_order_within_sets_is_overlooked():
    one, other = set(range(0, 48_000, 16)), set(range(47_984, -1, -16))
    one.update((3, 2**20 + 3)), other.update((2**20 + 3, 3))
    assert pickle(one) != pickle(other)
    assert seals.is_same(
        pickle([{"a": one}, frozenset(one)]), pickle([{"a": other}, frozenset(other)])
    )
    unlike = [
        [1, 2],
        [2, 1],
        (1, 2),
        [[1], 2],
        [1, [2]],
        [1.0, 2],
        {1, 2},
        {1: 2},
        {2: 1},
        [10**5000],
    ]
    for i, a in enumerate(unlike):
        assert [seals.is_same(pickle(a), pickle(b)) for b in unlike].count(True) == 1, i


@pytest.mark.parametrize("junk", [b"", b".", b"e.", b"\x80\x05(", b"cos\nsystem\n", b"K\x01a."])
def test_junk_is_like_nothing(junk):
    assert not seals.is_same(junk, pickle([1] * 20))


def test_inputs_cross_as_they_would_in_json():
    row = [1]
    first, second = bulk.loads(bulk.dumps([row, row]))
    assert first == second and first is not second
    arrays = [numpy.eye(3).T[::2], numpy.zeros((0, 2)), numpy.array(1j), numpy.array(["ab"])]
    for array in [*arrays, numpy.frombuffer(b"abcd", "u1"), numpy.array([1], "M8[s]")]:
        copy = bulk.loads(bulk.dumps(array))
        assert (copy.dtype, copy.shape, copy.flags.writeable) == (array.dtype, array.shape, True)
        assert (copy == array).all()
    row.append(row)
    assert not any(map(bulk.dumps, [row, [print], [type("Sub", (int,), {})()]]))
