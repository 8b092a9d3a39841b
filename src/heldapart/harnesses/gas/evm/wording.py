"""Transactions and their outcomes as a person reads them."""

from collections.abc import Sequence

from heldapart import kit

from .abi import Entry, Interface, Type, from_hex, show_number, to_hex
from .chain import EXHAUSTED, OK, Outcome
from .steps import Step

_LONGEST = 200


def show_steps(steps: Sequence[Step], interface: Interface) -> str:
    return "; ".join(_step(step, interface) for step in steps)


def show_difference(
    aspect: str, step: Step, old: Outcome, new: Outcome, interface: Interface
) -> str:
    if aspect in ("status", "output"):
        before, after = (show_result(step, outcome, interface) for outcome in (old, new))
    elif aspect == "logs":
        at = _first_unequal(old.logs, new.logs)
        before, after = (f"emits {_log(o.logs[at:], at, interface)}" for o in (old, new))
    elif aspect == "calls":
        at = _first_unequal(old.calls, new.calls)
        before, after = (_outgoing(o.calls[at:], interface) for o in (old, new))
    elif aspect == "balances":
        before, after = (f"moves wei as {o.balances}" for o in (old, new))
    else:
        slot = min(slot for slot, _ in old.storage.items() ^ new.storage.items())
        before, after = (
            f"writes {o.storage[slot]} to slot {slot}"
            if slot in o.storage
            else f"leaves slot {slot} as it was"
            for o in (old, new)
        )
    return f"the baseline {before}, and the candidate {after}"


def _step(step: Step, interface: Interface) -> str:
    text = f"{step.sender}: {_called(step, interface)}"
    if step.wait:
        text = f"after {step.wait:,} s, {text}"
    if step.value:
        text += f" with {show_number(step.value)} wei"
    if step.back:
        text += f" (reenterer calls back {_called(step.back, interface)})"
    return f"{text} (tokens return false)" if step.tokens_fail else text


def _called(step: Step, interface: Interface) -> str:
    if step.function:
        return f"{step.function.name}{step.function.inputs.show(step.arguments)}"
    if function := interface.selectors.get(step.raw[:4]):
        return f"{function.name} with the malformed arguments {_bytes(step.raw[4:])}"
    return f"calldata {_bytes(step.raw)}" if step.raw else "no calldata"


def show_result(step: Step, outcome: Outcome, interface: Interface) -> str:
    data = from_hex(outcome.output)
    if outcome.status == EXHAUSTED:
        return "runs out of gas"
    if outcome.status != OK:
        error = interface.errors.get(data[:4])
        return f"reverts with {_named(error, data) if data else 'no data'}"
    function = step.function or interface.selectors.get(step.raw[:4])
    if function and (values := function.outputs.decode(data)):
        return f"returns {function.outputs.show(values)[1:-1]}"
    return f"returns {_bytes(data)}" if data else "succeeds"


def _named(entry: Entry | None, data: bytes) -> str:
    if entry and (values := entry.inputs.decode(data[4:])) is not None:
        return kit.clip(f"{entry.name}{entry.inputs.show(values)}", _LONGEST)
    return _bytes(data)


def _log(logs: Sequence[Sequence[str]], at: int, interface: Interface) -> str:
    if not logs:
        return "no further event" if at else "no event"
    data, *topics = map(from_hex, logs[0][1:])
    event = interface.events.get(topics[0]) if topics else None
    if event and sum(event.indexed) == len(topics) - 1:
        marked = list(zip(event.inputs.parts, event.indexed, strict=True))
        rest = Type("", "tuple", None, tuple(part for part, indexed in marked if not indexed))
        if (values := rest.decode(data)) is not None:
            words = [
                _topic(part, topics.pop(1)) if indexed else part.show(values.pop(0))
                for part, indexed in marked
            ]
            return f"{event.name}({', '.join(words)})"
    return f"a log with the topics {', '.join(map(to_hex, topics))} and the data {_bytes(data)}"


def _topic(kind: Type, topic: bytes) -> str:
    is_word = kind.kind in ("address", "uint", "int")
    value = kind.from_word(int.from_bytes(topic)) if is_word else None
    return to_hex(topic) if value is None else kind.show(value)


def _outgoing(calls: Sequence[Sequence[str]], interface: Interface) -> str:
    if not calls:
        return "makes no such call"
    kind, sender, target, wei, data, result = calls[0]
    status, _, output = result.partition(" ")
    if kind == "ecrecover":
        return f"checks a signature of the digest {data}"
    if kind == "create":
        return f"creates {target} with {wei} wei and {result}"
    if target == "contract":
        called = from_hex(data)
        function = interface.selectors.get(called[:4])
        answer = show_result(Step(sender, function), Outcome(status, output), interface)
        return f"answers {sender}'s call back of {_named(function, called)}: it {answer}"
    ending = "succeeds" if status == OK else "fails"
    return f"makes a {kind} to {target} with {wei} wei and {_bytes(from_hex(data))}, which {ending}"


def _bytes(data: bytes) -> str:
    return kit.clip(to_hex(data), _LONGEST) if data else "no data"


def _first_unequal(old: Sequence[object], new: Sequence[object]) -> int:
    pairs = enumerate(zip(old, new, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(old), len(new)))
