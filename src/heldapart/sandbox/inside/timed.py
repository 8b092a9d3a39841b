"""A child's side of timed calls. The engine reads its meter between the steps.

1. Load the inputs.  2. Call the function.  3. Seal the answers: send a hash of their pickle.
4. Pack them as plain data.  5. If the engine asks, send the pickle.

None of this is trusted: sandbox/stopwatch.py says what holds a candidate to it.
"""

import gc
import os

from heldapart.core.plain import loads
from heldapart.sandbox.inside import bulk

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
    function: "Any",
    channel: int,
    lines: "Iterator[bytes]",
    answer: "Callable[[Any, list[Any], float, int], None]",
    send: "Callable[[int, object], None]",
) -> None:
    from binascii import b2a_base64
    from hashlib import sha256

    inputs = inputs_of(order, channel)
    gc.freeze()  # or the first collection on the clock would walk all the inputs
    os.write(channel, _DONE)

    next(lines)
    values, errors, iterators = _call(function, inputs)
    os.write(channel, _DONE)

    next(lines)
    raised = {position: type(error).__name__ for position, error in errors.items()}
    sealed = bulk.dumps([values, raised], is_plain=False)
    send(channel, [sha256(sealed).hexdigest()])

    def again(position: int) -> "Any":
        if position in errors:
            raise errors[position]
        return iter(values[position]) if position in iterators else values[position]

    next(lines)
    answer(again, [[position] for position in range(len(values))], order["hold"], channel)
    if (most := loads(next(lines))) is not None:
        send(channel, [b2a_base64(sealed if len(sealed) < most else b"").decode()])


def _call(
    function: "Any", inputs: "list[Any]"
) -> "tuple[list[Any], dict[int, BaseException], set[int]]":
    """An iterator is run to its end here, on the clock."""
    values: list[Any] = []
    errors: dict[int, BaseException] = {}
    iterators: set[int] = set()
    eager: type | None = None
    for given in inputs:
        try:
            value = function(**given) if type(given) is dict else function(*given)
            if type(value) is not eager:
                if hasattr(type(value), "__next__"):
                    value = list(value)
                    iterators.add(len(values))
                else:
                    eager = type(value)
        except BaseException as error:
            errors[len(values)], value = error, None
        values.append(value)
    return values, errors, iterators
