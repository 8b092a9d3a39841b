"""A child's side of timed calls. The engine reads its meter between the steps.

1. Load the inputs.  2. Call the function.  3. Seal the answers: send a hash of their pickle.
4. Pack them as plain data.  5. If the engine asks, send the pickle.

None of this is trusted: sandbox/stopwatch.py says what holds a candidate to it.
"""

import gc
import os

from heldapart.core.plain import loads
from heldapart.sandbox.inside import bulk
from heldapart.sandbox.inside.answers import Calls, Replies

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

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

    inputs = inputs_of(order, channel)
    if not order["is_pickle"]:
        inputs = calls.built(inputs)
    gc.freeze()  # or the first collection on the clock would walk all the inputs
    os.write(channel, _DONE)

    next(lines)
    values, errors, iterators = _call(calls, inputs)
    os.write(channel, _DONE)

    next(lines)
    raised = {position: type(error).__name__ for position, error in errors.items()}
    sealed = bulk.dumps([values, raised], is_plain=False)
    send(channel, [sha256(sealed).hexdigest()])

    next(lines)
    replies = Replies()
    for position, value in enumerate(values):
        if position in errors:
            calls.add_error(errors[position], replies)
        else:
            calls.add_result(iter(value) if position in iterators else value, replies)
    send(channel, replies.message())
    if (most := loads(next(lines))) is not None:
        send(channel, [b2a_base64(sealed if len(sealed) < most else b"").decode()])


def _call(
    calls: "Calls", inputs: "list[Any]"
) -> "tuple[list[Any], dict[int, BaseException], set[int]]":
    """An iterator or a coroutine is run to its end here, on the clock."""
    values: list[Any] = []
    errors: dict[int, BaseException] = {}
    iterators: set[int] = set()
    eager: type | None = None
    function, settle = calls.function, calls.settle
    for given in inputs:
        try:
            value = function(**given) if type(given) is dict else function(*given)
            if type(value) is not eager:
                kind, (value, was_iterator) = type(value), settle(value)
                if was_iterator:
                    iterators.add(len(values))
                elif type(value) is kind:
                    eager = kind
        except BaseException as error:
            errors[len(values)], value = error, None
        values.append(value)
    return values, errors, iterators
