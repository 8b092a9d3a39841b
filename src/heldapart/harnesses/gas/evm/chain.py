"""Executing transactions under the rules of Prague, and what can be seen of each."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any

from eth.exceptions import OutOfGas
from eth.vm.forks.prague.computation import PragueComputation
from eth.vm.message import Message
from eth_hash.auto import keccak

from .abi import to_hex
from .accounts import ADDRESSES, CALLERS, CONTRACT, PEOPLE, START_TIME, TOKENS, address_of, name_of
from .actors import ACTORS, ECRECOVER, TOKEN_FUNDS, is_test_signature
from .state import Key, State
from .steps import Step

FORK = "prague"
OK, REVERTED, EXHAUSTED = "ok", "reverted", "out of gas"
_DEPLOYMENT_GAS = 30_000_000
_DEEPEST = 48  # calls within calls; py-evm recurses, and Python's stack is finite
_COMPARISONS = (0x03, 0x10, 0x11, 0x12, 0x13, 0x14, 0x18)  # SUB, LT, GT, SLT, SGT, EQ, XOR
_MOST_COMPARISONS = 500


@dataclass(frozen=True)
class Outcome:
    """Plain data, so that a case can keep it."""

    status: str
    output: str = "0x"
    gas: int = 0
    logs: list[list[str]] = field(default_factory=list)
    """Each is the emitter, the data, then the topics."""
    calls: list[list[str]] = field(default_factory=list)
    """Each is the kind, the sender, the target, the wei, the data and the result."""
    balances: dict[str, str] = field(default_factory=dict)
    storage: dict[str, str] = field(default_factory=dict)
    """The contract's slots that changed."""

    def without_revert_data(self) -> "Outcome":
        calls = [[*c[:-1], REVERTED] if c[-1].startswith(REVERTED) else c for c in self.calls]
        return replace(self, output=self.output if self.status == OK else "0x", calls=calls)


class _TooDeep(Exception):
    pass


class _Computation(PragueComputation):  # type: ignore[misc]
    @classmethod
    def apply_computation(
        cls, state: State, message: Any, context: Any, parent_computation: Any = None
    ) -> Any:
        if message.depth > _DEEPEST:
            raise _TooDeep
        if not (act := ACTORS.get(message.code_address)):
            return super().apply_computation(state, message, context, parent_computation)
        with cls(state, message, context) as computation:
            computation.contracts_created = parent_computation.contracts_created
            act(computation)
        return computation


def _noting_operands(opcode: Callable[..., None]) -> Callable[..., None]:
    def noted(computation: Any) -> None:
        left, right = computation.stack_pop_ints(2)
        computation.stack_push_int(right)
        computation.stack_push_int(left)
        if left != right and len(seen := computation.state.comparisons) < _MOST_COMPARISONS:
            seen.append((computation.code.program_counter, left, right))
        opcode(computation=computation)

    return noted


class _Tracing(_Computation):
    opcodes = PragueComputation.opcodes | {
        code: _noting_operands(PragueComputation.opcodes[code]) for code in _COMPARISONS
    }


def _genesis() -> dict[Key, Any]:
    values: dict[Key, Any] = {}
    for name in (*CALLERS, *TOKENS):
        values["code", ADDRESSES[name], 0] = b"\xfe"
    for holder in (ADDRESSES[name] for name in (*PEOPLE, *CALLERS)):
        values["balance", holder, 0] = 10**27
        for token in TOKENS:
            values["storage", ADDRESSES[token], int.from_bytes(holder)] = TOKEN_FUNDS
    return values


@dataclass(frozen=True)
class Chain:
    """The chain at one moment. A transaction gives a new one, so any moment can be returned to."""

    bytecode: bytes
    gas_limit: int
    values: dict[Key, Any] = field(default_factory=_genesis)
    time: int = START_TIME
    comparisons: list[tuple[int, int, int]] = field(default_factory=list)
    """Of the last transaction, if it was traced: the place in the code, and both operands."""

    @property
    def code(self) -> bytes:
        return bytes(self.values.get(("code", CONTRACT, 0), b""))

    def send(self, step: Step, trace: bool = False) -> tuple["Chain", Outcome]:
        values, sender = _genesis() if step.deploys else self.values, address_of(step.sender)
        if values.get(("balance", sender, 0), 0) < step.value:  # a sender can afford any value
            values = values | {("balance", sender, 0): step.value}
        state = State(values, self.time + step.wait, step)
        origin = ADDRESSES["owner"] if state.get_code(sender) else sender
        for address in (origin, sender, CONTRACT, state.coinbase):
            state.mark_address_warm(address)
        data = self.bytecode + step.data if step.deploys else step.data
        tokens = 4 * len(data) - 3 * data.count(0)
        limit = _DEPLOYMENT_GAS if step.deploys else self.gas_limit
        gas = max(0, limit - (53_000 if step.deploys else 21_000) - 4 * tokens)
        context = state.get_transaction_context_class()(gas_price=state.base_fee, origin=origin)
        kind = _Tracing if trace else _Computation
        try:
            if step.deploys:
                message = Message(gas, b"", sender, step.value, b"", data, create_address=CONTRACT)
                done = kind.apply_create_message(state, message, context)
            else:
                message = Message(gas, CONTRACT, sender, step.value, data, self.code)
                done = kind.apply_message(state, message, context)
        except _TooDeep:
            return self, Outcome(EXHAUSTED)
        for address in done.get_accounts_for_deletion():
            state.delete_account(address)
        used = limit - done.get_gas_remaining()
        used = max(used - min(done.get_gas_refund(), used // 5), 21_000 + 10 * tokens)
        after = Chain(self.bytecode, self.gas_limit, state.values, state.time, state.comparisons)
        return after, _outcome(done, state, used)


def _outcome(done: Any, state: State, gas: int) -> Outcome:
    if done.is_error:
        status = EXHAUSTED if isinstance(done.error, OutOfGas) else REVERTED
        return Outcome(status, to_hex(done.output), gas)
    balances, storage = {}, {}
    for (kind, address, slot), value in state.changes().items():
        if kind == "balance":
            balances[name_of(address)] = f"{value - state.before.get((kind, address, 0), 0):+}"
        elif kind == "storage" and address == CONTRACT:
            storage[hex(slot)] = hex(value)
    logs = [
        [name_of(address), to_hex(data), *(to_hex(topic.to_bytes(32)) for topic in topics)]
        for address, topics, data in done.get_log_entries()
    ]
    output = b"" if done.msg.is_create else done.output
    return Outcome(OK, to_hex(output), gas, logs, list(_calls(done)), balances, storage)


def _calls(computation: Any) -> Iterator[list[str]]:
    """Those that can change something. A static call may be saved, unless it checks a signature."""
    for child in computation.children:
        message = child.msg
        data, target = message.data_as_bytes, message.code_address
        result = f"{OK if child.is_success else REVERTED} {to_hex(child.output)}"
        parties = [name_of(message.sender), name_of(target), str(message.value)]
        if message.is_create:
            parties[1] = name_of(message.storage_address)
            yield ["create", *parties, "0x", f"code with the hash {to_hex(keccak(child.output))}"]
        elif target == ECRECOVER and is_test_signature(data):
            yield ["ecrecover", *parties, to_hex(data[:32]), result]
        elif message.is_static or (target in child.precompiles and not message.value):
            continue
        elif not target == computation.msg.storage_address == CONTRACT:
            kind = "call" if message.storage_address == target else "delegatecall"
            yield [kind, *parties, to_hex(data), result]
        if child.is_success:
            yield from _calls(child)
