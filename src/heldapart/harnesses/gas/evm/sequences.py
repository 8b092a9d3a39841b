"""Drawing a sequence of transactions. The baseline runs along, so amounts can follow its state."""

import itertools
import random
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from .abi import Entry, Interface, Type, from_hex, replaced, to_hex
from .accounts import CALLERS, CONTRACT, MOST_WEI, PEOPLE, TOKENS, address_of
from .actors import SIGNED
from .chain import EXHAUSTED, OK, Outcome
from .contract import Contract
from .steps import Step

_SENDERS = ("owner", "owner", *PEOPLE, *CALLERS)
_RARE_ADDRESSES = ("zero", "zero", "contract", *TOKENS)
_DAY = 86_400
_WAITS = (1, 12, 12, 60, 3600, _DAY, 7 * _DAY, 31 * _DAY, 366 * _DAY, 3660 * _DAY, 36_600 * _DAY)
_TEXTS = ("", "a", "Token", "é€😀", "x" * 31, "y" * 32, "z" * 33, "long text " * 10)
_WEI = Type("uint128", "uint", 128)
_ERROR_STRING = "0x08c379a0"
_TRIES, _MOST_READS = 5, 16


class Sequencer:
    """It makes one sequence. Each has its own mix of functions, senders and edge values."""

    def __init__(
        self, baseline: Contract, interface: Interface, constants: Sequence[int], rng: random.Random
    ) -> None:
        self._rng, self._constants = rng, constants
        self._interface, self._chain = interface, baseline.chain
        self._functions = list(self._interface.functions.values())
        self._weights = [
            rng.choice((0.1, 1, 1, 3)) * (0.15 if each.is_view else 1) for each in self._functions
        ]
        self._amounts = [g for g in self._interface.getters if g.outputs.name.startswith("(uint")]
        self._edge_rate = rng.choice((0.05, 0.2, 0.4))
        self._senders = ["owner", *rng.sample(_SENDERS, rng.choice((2, 3, 5)))]
        self._words: list[int] = []
        self._succeeded: list[Step] = []
        self._parties: list[str] = []
        self._near: list[int] = []
        self._costly: set[Entry | None] = set()
        self._is_costly = False
        self._refusals: set[object] = set()
        self.steps: list[Step] = []
        self.outcomes: list[Outcome] = []

    def make(self, length: int, deployment: Step, varies_deployment: bool) -> None:
        rng = self._rng
        self._words += deployment.values_of("uint")
        if varies_deployment and (leaves := deployment.leaves()) and rng.random() < 0.2:
            path, leaf, given = rng.choice(leaves)
            is_token = leaf.kind == "address" and given in TOKENS
            value = rng.choice(TOKENS) if is_token else self._value(leaf)
            other = replace(deployment, arguments=replaced(deployment.arguments, path, value))
            self._try(other, must_succeed=rng.random() < 0.7)
        if self.outcomes and self.outcomes[0].status != OK:
            return
        for _ in range(length):
            self._add_step()
        involved = [deployment, *self._succeeded]
        reads = {r.data: r for step in involved for r in reads_after(step, self._interface)}
        plain = [read for read in reads.values() if not read.arguments]
        others = [read for read in reads.values() if read.arguments]
        for group in (plain, others):
            for read in rng.sample(group, min(len(group), _MOST_READS)):
                self._try(read, must_succeed=False)

    def _add_step(self) -> None:
        """Most steps are drawn again until they succeed, or little state would ever be reached."""
        rng = self._rng
        wait = rng.choice(_WAITS[: rng.choice((5, 9, 11))]) if rng.random() < 0.25 else 0
        if not self._functions or rng.random() < (0.08 if self._interface.has_fallback else 0.02):
            raw = rng.choice((b"", b"", rng.randbytes(rng.choice((1, 4, 36)))))
            value = rng.choice((0, self._number(_WEI), self._number(_WEI)))
            self._try(Step(rng.choice(self._senders), raw=raw, value=value, wait=wait), False)
            return
        (function,) = rng.choices(self._functions, self._weights)
        for left in reversed(range(_TRIES if rng.random() < 0.8 else 1)):
            step = replace(self._call(function), wait=wait)
            if self._try(self._disturbed(step), must_succeed=left > 0):
                return

    def _try(self, step: Step, must_succeed: bool) -> bool:
        chain, outcome = self._chain.send(step)
        if outcome.status == EXHAUSTED:
            self._costly.add(step.function)
            return False
        if outcome.status != OK:
            # An attempt that failed stays only if it shows a refusal that is new in the sequence.
            refusal = (step.function, step.sender in CALLERS, outcome.output[:10], _text(outcome))
            if must_succeed and (step.deploys or refusal in self._refusals):
                return False
            self._refusals.add(refusal)
        self._chain = chain
        self.steps.append(step)
        self.outcomes.append(outcome)
        if outcome.status == OK and step.function and not step.function.is_view:
            self._succeeded.append(step)
            said = [outcome.output, *(part for log in outcome.logs for part in log[1:2] + log[3:])]
            self._words += (int(text[:66], 16) for text in said if len(text) >= 66)
            self._words += (int(value, 16) for value in outcome.storage.values())
            self._words += (leaf.to_word(value) or 0 for _, leaf, value in step.leaves())
        return outcome.status == OK

    def _call(self, function: Entry, sender: str | None = None) -> Step:
        """Often it answers an earlier step: whoever was named there calls, and names its sender."""
        rng, answered = self._rng, None
        self._near, self._is_costly = [], function in self._costly
        if self._succeeded and rng.random() < 0.55:
            earlier = rng.choice(self._succeeded)
            named = [name for name in earlier.values_of("address") if name in _SENDERS]
            self._near = [*earlier.values_of("uint"), *filter(None, [earlier.value])]
            if named and rng.random() < 0.7:
                sender, answered = sender or rng.choice(named), earlier.sender
            sender = sender or earlier.sender
        sender = sender or rng.choice(self._senders)
        self._parties, arguments = [sender], list[Any]()
        for part in function.inputs.parts:
            if part.kind == "address" and answered and rng.random() < 0.8:
                self._parties.append(answered)
                arguments.append(answered)
                answered = None
            else:
                arguments.append(self._value(part, arguments))
        if rng.random() < 0.8:
            arguments = _signed(function, arguments, rng.choice(self._parties[1:2] or _SENDERS))
        value = self._number(_WEI) if function.is_payable or rng.random() < 0.02 else 0
        return Step(sender, function, arguments, value=min(value, MOST_WEI))

    def _disturbed(self, step: Step) -> Step:
        rng = self._rng
        if rng.random() < 0.06:
            return replace(step, function=None, arguments=[], raw=_malformed(step.data, rng))
        if step.function and "reenterer" in (*self._senders, *step.values_of("address")):
            other = self._call(rng.choice(self._functions), "reenterer")
            back = replace(step, sender="reenterer") if rng.random() < 0.4 else other
            if "reenterer" in (step.sender, *step.values_of("address")) or rng.random() < 0.2:
                step = replace(step, back=replace(back, value=0, wait=0))
        return replace(step, tokens_fail=True) if rng.random() < 0.05 else step

    def _value(self, kind: Type, before: Sequence[Any] = ()) -> Any:
        rng = self._rng
        if kind.kind in ("array", "tuple"):
            lengths = [len(each) for each in before if isinstance(each, list)]
            length = rng.choice((0, 1, 1, 2, 2, 3, 5, 9))
            if lengths and rng.random() < 0.85:  # parallel arrays must be equally long
                length = lengths[-1]
            items: list[Any] = []
            for i in range(length if kind.size is None else kind.size):
                items.append(self._value(kind.part(i), items))
            return items
        if kind.kind == "address":
            pool = _RARE_ADDRESSES if rng.random() < 0.12 else rng.choice((self._senders, _SENDERS))
            self._parties.append(rng.choice(pool))
            return self._parties[-1]
        if kind.kind == "bool":
            return rng.random() < 0.5
        if kind.kind == "string":
            return rng.choice(_TEXTS)
        if kind.kind == "bytes":
            size = kind.size or rng.choice((0, 0, 1, 4, 31, 32, 33, 100))
            known = [kind.from_word(self._live()), kind.from_word(self._constant())]
            fresh = [to_hex(bytes(size)), to_hex(rng.randbytes(size))]
            return rng.choice([*filter(None, known if kind.size else ()), *fresh])
        return self._number(kind)

    def _number(self, kind: Type) -> int:
        rng, (low, high) = self._rng, kind.bounds
        if self._is_costly:
            return rng.randrange(20)
        if rng.random() < self._edge_rate:
            power = 1 << rng.choice((8, 16, 32, 64, 96, 112, 128, 160, 192, 255))
            edges = (0, 0, 1, high, high, high, high - 1, high // 2 + 1, low, power, power - 1)
            number = rng.choice((*edges, rng.getrandbits(rng.randint(1, 256))))
        elif (luck := rng.random()) < 0.5 and (known := self._known_number()):
            near = (known, known, known, known + 1, known - 1, known // 2, rng.randint(0, known))
            number = rng.choice(near)
        elif luck > 0.92:
            number = self._chain.time + rng.choice((-1, 0, *_WAITS))
        else:
            number = rng.randint(1, rng.choice((4, 4, 100, 10**6, 10**18, 10**21)))
        if low and rng.random() < 0.4:
            number = -number
        return number if low <= number <= high else number % (high + 1)

    def _known_number(self) -> int:
        rng, luck = self._rng, self._rng.random()
        if self._near and luck < 0.4:
            return rng.choice(self._near)
        return self._constant() if luck > 0.92 else self._live()

    def _constant(self) -> int:
        return self._rng.choice(self._constants or [0])

    def _live(self) -> int:
        """What a getter says of this step's parties, or else a word that the state has held."""
        rng = self._rng
        if self._amounts and rng.random() < 0.7:
            reads = [r for g in self._amounts for r in _reads(g, self._parties[:3], self._near)]
            for read in rng.sample(reads, min(2, len(reads))):
                _, outcome = self._chain.send(read)
                if outcome.status == OK and (word := int.from_bytes(from_hex(outcome.output)[:32])):
                    return word
        return int(rng.choice([*self._words, self._chain.values.get(("balance", CONTRACT, 0), 0)]))


def reads_after(step: Step, interface: Interface) -> Iterator[Step]:
    """The getters, on the addresses and other values that a step involved."""
    parties = [step.sender, *step.values_of("address")]
    words = [leaf.to_word(value) for _, leaf, value in step.leaves() if leaf.kind != "address"]
    for getter in interface.getters:
        yield from _reads(getter, parties, [word for word in words if word is not None])


def _reads(getter: Entry, parties: Sequence[str], words: Sequence[int]) -> Iterator[Step]:
    choices: list[Sequence[Any]] = []
    for part in getter.inputs.parts:
        if part.kind == "address":
            choices.append(list(dict.fromkeys(parties))[:3])
        elif part.kind in ("uint", "int") or (part.kind == "bytes" and part.size):
            fitting = map(part.from_word, dict.fromkeys([*words[:2], 0, 1]))
            choices.append([value for value in fitting if value is not None])
        else:
            return
    for arguments in itertools.islice(itertools.product(*choices), 9):
        yield Step("alice", getter, list(arguments), is_read=True)


def _text(outcome: Outcome) -> str:
    """The encoded message of a `require`. A custom error's arguments tell no two refusals apart."""
    return outcome.output if outcome.output.startswith(_ERROR_STRING) else ""


def _signed(function: Entry, arguments: list[Any], signer: str) -> list[Any]:
    """With a test signature in the place of `v, r, s`, or of bytes that are named like one."""
    names, s = [part.name for part in function.inputs.parts], address_of(signer).rjust(32, b"\0")
    signed = list(arguments)
    for i, name in enumerate(names):
        if names[i : i + 3] == ["uint8", "bytes32", "bytes32"]:
            signed[i : i + 3] = [27, to_hex(SIGNED), to_hex(s)]
        elif name == "bytes" and "sig" in function.parameters[i].lower():
            signed[i] = to_hex(SIGNED + s + bytes([27]))
    return signed


def _malformed(data: bytes, rng: random.Random) -> bytes:
    """Cut short, too long, or with a word whose unused bits are set."""
    luck = rng.random()
    if len(data) > 4 and luck < 0.6:
        at = rng.randrange(4, len(data), 32) + rng.choice((0, 0, 11, 30, 31))
        return data[:at] + bytes([data[at] ^ rng.choice((2, 0x80, 0xFF))]) + data[at + 1 :]
    if luck < 0.85:
        return data[: rng.choice((len(data) - 1, rng.randrange(len(data))))]
    return data + rng.randbytes(rng.choice((1, 32)))
