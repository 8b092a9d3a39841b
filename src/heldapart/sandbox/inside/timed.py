"""A child's side of timed calls. The engine reads its meter between the steps.

1. Load the inputs.  2. Call the function.  3. Seal the answers: send a hash of their pickle.
4. Pack them as plain data.  5. If the engine asks, send the pickle.

None of this is trusted: sandbox/stopwatch.py says what holds a candidate to it.
"""

import contextlib
import gc
import os
from itertools import starmap

from heldapart.core.plain import NotPlain, encode, loads
from heldapart.sandbox.inside import bulk
from heldapart.sandbox.inside.answers import AFTER, Calls, Replies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

    Errors = dict[int, BaseException]

_LAZY = ("__next__", "__anext__", "__await__")
_DONE = b"[]\n"


def inputs_of(order: "dict[str, Any]", channel: int) -> "list[Any]":
    """The inputs that the engine hands over as a file."""
    os.write(channel, _DONE)
    inputs: list[Any] = (bulk.loads if order["is_pickle"] else loads)(bulk.receive(channel))
    return inputs


def serve(
    order: "dict[str, Any]",
    calls: "Calls",
    channel: int,
    lines: "Iterator[bytes]",
    send: "Callable[[int, object], None]",
) -> None:
    from binascii import b2a_base64
    from hashlib import sha256

    pins = _touch_heap(order["room"])
    _call(starmap(abs, [[0]]), 1, calls)  # its own first run would copy pages on the clock
    inputs = inputs_of(order, channel)
    if not order["is_pickle"]:
        inputs = calls.built(inputs)
    function = calls.function
    if set(map(type, inputs)) == {list}:
        results: Iterator[Any] = starmap(function, inputs)
    else:
        results = map(lambda a: function(**a) if type(a) is dict else function(*a), inputs)  # noqa: C417
    gc.freeze()  # or the first collection on the clock would walk all the inputs
    os.write(channel, _DONE)

    next(lines)
    values, errors, iterators = _call(results, len(inputs), calls)
    os.write(channel, _DONE)

    next(lines)
    raised = {position: type(error).__name__ for position, error in errors.items()}
    changed = inputs if calls.in_place and order["is_pickle"] else []
    sealed = bulk.dumps([values, raised, changed], is_plain=False)
    send(channel, [sha256(sealed).hexdigest()])

    del pins
    next(lines)
    replies = Replies()
    for position, value in enumerate(values):
        if position in errors:
            calls.add_error(errors[position], replies)
        else:
            calls.add_result(iter(value) if position in iterators else value, replies)
    for seen, given in zip(replies.observations, changed):  # noqa: B905
        with contextlib.suppress(NotPlain):  # it put objects there, so the seal cannot be kept
            seen[AFTER] = encode(given)
    send(channel, replies.message())
    if (most := loads(next(lines))) is not None:
        send(channel, [b2a_base64(sealed if len(sealed) < most else b"").decode()])


def _touch_heap(megabytes: int) -> "list[object]":
    """Leave free memory that has been written to. The objects returned keep it from being freed."""
    small = [bytes(400) for _ in range(megabytes * 2400)]
    large = [b"." * 50_000 for _ in range(megabytes * 20)]
    return [*small[::300], *large[-1:]]


def _call(
    results: "Iterator[Any]", count: int, calls: Calls
) -> "tuple[list[Any], Errors, set[int]]":
    """The loop is C's, since a call may take less than a Python loop's turn.

    An answer that is an iterator or a coroutine is run to its end here, on the clock.
    """
    values: list[Any] = []
    errors: Errors = {}
    while len(values) < count:
        try:
            values.extend(results)
            if len(values) < count:
                raise StopIteration  # a call raised it, and `extend` took that for the end
        except BaseException as error:
            errors[len(values)] = error
            values.append(None)
    iterators: set[int] = set()
    if lazy := {
        kind for kind in set(map(type, values)) if any(hasattr(kind, name) for name in _LAZY)
    }:
        for position in [i for i, value in enumerate(values) if type(value) in lazy]:
            try:
                values[position], was_iterator = calls.settle(values[position])
                if was_iterator:
                    iterators.add(position)
            except BaseException as error:
                errors[position], values[position] = error, None
    return values, errors, iterators
