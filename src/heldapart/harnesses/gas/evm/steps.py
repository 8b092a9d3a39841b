"""One transaction of a sequence, its JSON form, and simpler versions of a sequence."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from heldapart import kit

from .abi import Entry, Interface, Type, from_hex, read_number, replaced, to_hex
from .accounts import LONGEST_WAIT, MOST_WEI, TOKENS, address_of, name_of

MOST_STEPS = 1000
_KEYS = {"from", "call", "args", "data", "deploy", "value", "wait", "back", "tokens_fail", "read"}
_FORM = 'A case is a list of steps, such as {"from": "alice", "call": "burn", "args": [5]}.'


@dataclass(frozen=True)
class Step:
    sender: str = "owner"
    function: Entry | None = None
    """The constructor, if the sequence starts with another deployment. None for `raw` calldata."""
    arguments: Sequence[Any] = field(default_factory=list)
    raw: bytes = b""
    value: int = 0
    wait: int = 0
    """Seconds that pass before it."""
    back: "Step | None" = None
    """The call that `reenterer` makes if the contract calls it."""
    tokens_fail: bool = False
    """Whether the tokens answer a transfer with false."""
    is_read: bool = False
    """A getter that only observes the state. Its gas does not count."""

    @property
    def deploys(self) -> bool:
        return bool(self.function and self.function.kind == "constructor")

    @cached_property
    def data(self) -> bytes:
        if not self.function:
            return self.raw
        encoded = self.function.inputs.encode(self.arguments)
        return encoded if self.deploys else self.function.selector + encoded

    def leaves(self) -> list[tuple[tuple[int, ...], Type, Any]]:
        return list(self.function.inputs.leaves(self.arguments)) if self.function else []

    def values_of(self, kind: str) -> list[Any]:
        return [value for _, leaf, value in self.leaves() if leaf.kind == kind]

    def as_json(self) -> dict[str, Any]:
        row: dict[str, Any] = {"from": self.sender}
        if self.deploys:
            row["deploy"] = list(self.arguments)
        elif self.function:
            row |= {"call": self.function.signature, "args": list(self.arguments)}
        else:
            row["data"] = to_hex(self.raw)
        back = self.back and self.back.as_json()
        more = {"value": self.value, "wait": self.wait, "back": back}
        more |= {"tokens_fail": self.tokens_fail, "read": self.is_read}
        return row | {key: value for key, value in more.items() if value}


def read_steps(rows: Any, interface: Interface) -> list[Step]:
    if not isinstance(rows, list) or len(rows) > MOST_STEPS:
        raise kit.BadInput(f"it is no list of at most {MOST_STEPS:,} steps.", _FORM)
    steps = []
    for number, row in enumerate(rows, 1):
        try:
            steps.append(_read_step(row, interface))
            if steps[-1].deploys and number > 1:
                raise ValueError("only the first step may deploy")
        except ValueError as error:
            raise kit.BadInput(f"step {number}: {error}.", _FORM) from None
    return steps


def _read_step(row: Any, interface: Interface, is_back: bool = False) -> Step:
    if not isinstance(row, dict) or len(row.keys() & {"call", "data", "deploy"}) != 1:
        raise ValueError("it needs one of `call`, `data` and `deploy`")
    if unknown := row.keys() - (_KEYS - {"back", "deploy"} if is_back else _KEYS):
        raise ValueError(f"{str(min(unknown))[:40]!a} is none of {', '.join(sorted(_KEYS))}")
    function = interface.constructor if "deploy" in row else None
    if "call" in row:
        function = interface.functions.get(str(row["call"])) or interface.function(row["call"])
    value, wait = read_number(row.get("value", 0)), read_number(row.get("wait", 0))
    if not (0 <= value <= MOST_WEI and 0 <= wait <= LONGEST_WAIT):
        raise ValueError("`value` must be from 0 to 2**128, and `wait` from 0 to 2**48")
    return Step(
        name_of(address_of(row.get("from", "owner"))),
        function,
        function.inputs.read(row.get("deploy", row.get("args", []))) if function else [],
        from_hex(row.get("data", "0x")),
        value,
        wait,
        _read_step(row["back"], interface, is_back=True) if "back" in row else None,
        bool(row.get("tokens_fail")),
        bool(row.get("read")),
    )


def as_json(steps: Sequence[Step]) -> list[dict[str, Any]]:
    return [step.as_json() for step in steps]


def decoded(step: Step, interface: Interface) -> Step:
    """Raw calldata as a call, if it happens to be a well-formed one."""
    function = interface.selectors.get(step.raw[:4])
    arguments = function.inputs.decode(step.raw[4:]) if function else None
    if arguments is None:
        return step
    return replace(step, function=function, arguments=arguments, raw=b"")


def simpler(steps: Sequence[Step]) -> Iterator[list[Step]]:
    """Fewer steps first, then plainer ones."""
    count = size = len(steps)
    while size > 1:
        size = (size + 1) // 2
        for start in reversed(range(0, count, size)):
            yield _without(steps, range(start, start + size))
    if 2 < count <= 8:
        yield from (_without(steps, pair) for pair in itertools.combinations(range(count), 2))
    if count <= 8 and (ones := list(map(_with_ones, steps))) != list(steps):
        yield ones  # amounts that depend on each other can only shrink together
        yield from (_without(ones, [i]) for i in range(count - 1))
    for i, step in enumerate(steps):
        for plainer in _plainer(step):
            if plainer != step:
                yield [*steps[:i], plainer, *steps[i + 1 :]]
    # With fewer accounts, the steps that passed funds among them can go too.
    named = (name for step in steps for name in (step.sender, *step.values_of("address")))
    accounts = [name for name in dict.fromkeys(named) if name not in ("zero", "contract")]
    for old, new in itertools.permutations(accounts, 2) if count <= 8 else ():
        if old not in TOKENS and new not in TOKENS:
            yield [_renamed(step, old, new) for step in steps]


def _with_ones(step: Step) -> Step:
    arguments = step.arguments
    for path, leaf, value in step.leaves():
        if leaf.kind == "uint":
            arguments = replaced(arguments, path, min(value, 1))
    return replace(step, arguments=arguments, value=min(step.value, 1))


def _renamed(step: Step, old: str, new: str) -> Step:
    arguments = step.arguments
    for path, leaf, value in step.leaves():
        if leaf.kind == "address" and value == old:
            arguments = replaced(arguments, path, new)
    return replace(step, sender=new if step.sender == old else step.sender, arguments=arguments)


def _without(steps: Sequence[Step], dropped: Sequence[int]) -> list[Step]:
    """The others keep their times."""
    kept, owed = [], 0
    for i, step in enumerate(steps):
        if i in dropped:
            owed += step.wait
        else:
            kept.append(replace(step, wait=min(step.wait + owed, LONGEST_WAIT)) if owed else step)
            owed = 0
    return kept


def _plainer(step: Step) -> Iterator[Step]:
    yield replace(step, wait=0)
    yield replace(step, back=None)
    yield replace(step, tokens_fail=False)
    yield from (replace(step, value=value) for value in (0, 1) if value < step.value)
    for path, leaf, value in step.leaves():
        if leaf.kind == "uint" and value > 1:
            bits = value.bit_length() - 1
            for smaller in (1, 1 << bits // 2, 1 << bits - 1, 1 << bits):
                yield replace(step, arguments=replaced(step.arguments, path, smaller))
