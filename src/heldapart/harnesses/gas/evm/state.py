"""The world state that py-evm executes on, in dictionaries, so that a copy costs almost nothing.

py-evm's own state keeps tries and journals of encoded accounts, which take most of its time.
"""

from typing import Any

from eth.vm.execution_context import ExecutionContext
from eth.vm.forks.prague.state import PragueState
from eth_hash.auto import keccak

from .accounts import ADDRESSES, START_BLOCK, START_TIME, block_at
from .steps import Step

Key = tuple[str, bytes, int]
"""What is kept, of which account, and in which slot."""
_CONTEXT = ExecutionContext(
    coinbase=ADDRESSES["coinbase"],
    timestamp=START_TIME,
    block_number=START_BLOCK,
    difficulty=0,
    mix_hash=keccak(b"prevrandao"),
    gas_limit=30_000_000,
    prev_hashes=(),
    chain_id=1,
    base_fee_per_gas=10**9,
    excess_blob_gas=0,
)


class State(PragueState):  # type: ignore[misc]
    """It serves one transaction. `values` is what the next one starts from."""

    execution_context = _CONTEXT

    def __init__(self, before: dict[Key, Any], time: int, step: Step) -> None:
        self.before, self.values, self.time, self.step = before, dict(before), time, step
        self.has_called_back = False
        self.comparisons: list[tuple[int, int, int]] = []
        self._passing: dict[Key, Any] = {}
        self._journal: list[tuple[dict[Key, Any], Key, Any]] = []

    def changes(self) -> dict[Key, Any]:
        written = {key for table, key, _ in self._journal if table is self.values}
        now = {key: self.values.get(key, 0) for key in sorted(written)}
        return {key: value for key, value in now.items() if value != self.before.get(key, 0)}

    def _write(self, table: dict[Key, Any], key: Key, value: Any) -> None:
        self._journal.append((table, key, table.get(key)))
        table[key] = value

    def snapshot(self) -> int:
        return len(self._journal)

    def revert(self, snapshot: int) -> None:
        while len(self._journal) > snapshot:
            table, key, value = self._journal.pop()
            if value is None:
                del table[key]
            else:
                table[key] = value

    def commit(self, snapshot: int) -> None:
        """The journal stays, since an outer call may yet revert."""

    @property
    def timestamp(self) -> int:
        return self.time

    @property
    def block_number(self) -> int:
        return block_at(self.time)

    def get_ancestor_hash(self, block_number: int) -> Any:
        is_recent = 0 < self.block_number - block_number <= 256
        return keccak(block_number.to_bytes(32)) if is_recent else b""

    def get_storage(self, address: bytes, slot: int, from_journal: bool = True) -> Any:
        return (self.values if from_journal else self.before).get(("storage", address, slot), 0)

    def set_storage(self, address: bytes, slot: int, value: int) -> None:
        self._write(self.values, ("storage", address, slot), value)

    def delete_storage(self, address: bytes) -> None:
        for key in [key for key in self.values if key[:2] == ("storage", address)]:
            self._write(self.values, key, 0)

    def delete_account(self, address: bytes) -> None:
        self.delete_storage(address)
        self.set_code(address, b"")
        self.set_balance(address, 0)
        self._write(self.values, ("nonce", address, 0), 0)

    def get_balance(self, address: bytes) -> Any:
        return self.values.get(("balance", address, 0), 0)

    def set_balance(self, address: bytes, balance: int) -> None:
        self._write(self.values, ("balance", address, 0), balance)

    def get_nonce(self, address: bytes) -> Any:
        return self.values.get(("nonce", address, 0), 0)

    def increment_nonce(self, address: bytes) -> None:
        self._write(self.values, ("nonce", address, 0), self.get_nonce(address) + 1)

    def get_code(self, address: bytes) -> Any:
        return self.values.get(("code", address, 0), b"")

    def set_code(self, address: bytes, code: bytes) -> None:
        self._write(self.values, ("code", address, 0), code)

    def get_code_hash(self, address: bytes) -> Any:
        return keccak(self.get_code(address))

    def has_code_or_nonce(self, address: bytes) -> bool:
        return bool(self.get_nonce(address) or self.get_code(address))

    def account_exists(self, address: bytes) -> bool:
        return self.has_code_or_nonce(address) or bool(self.get_balance(address))

    def account_is_empty(self, address: bytes) -> bool:
        return not self.account_exists(address)

    def touch_account(self, address: bytes) -> None:
        """An empty account is the same as none."""

    def is_storage_warm(self, address: bytes, slot: int) -> bool:
        return ("warm slot", address, slot) in self._passing

    def mark_storage_warm(self, address: bytes, slot: int) -> None:
        self._write(self._passing, ("warm slot", address, slot), True)

    def is_address_warm(self, address: bytes) -> bool:
        is_precompile = address in self.computation_class.get_precompiles()
        return is_precompile or ("warm", address, 0) in self._passing

    def mark_address_warm(self, address: bytes) -> None:
        self._write(self._passing, ("warm", address, 0), True)

    def get_transient_storage(self, address: bytes, slot: int) -> Any:
        return self._passing.get(("transient", address, slot), b"")

    def set_transient_storage(self, address: bytes, slot: int, value: bytes) -> None:
        self._write(self._passing, ("transient", address, slot), value)
