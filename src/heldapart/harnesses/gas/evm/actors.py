"""The other contracts of the test chain. They are Python, which py-evm runs in place of code."""

from collections.abc import Callable
from typing import Any

from eth.exceptions import Revert, WriteProtection
from eth.precompiles import ecrecover
from eth_hash.auto import keccak

from .accounts import ADDRESSES, CONTRACT, TOKENS

ECRECOVER = (1).to_bytes(20)
SIGNED = bytes(keccak(b"signed"))
"""A signature with this `r` is valid for any digest, and its `s` is the signer's address."""
TOKEN_FUNDS = 10**30

_RECEIVING_GAS = 5000  # more than the 2,300 that `send` and `transfer` forward
_TOKEN_GAS = 2600
_TOKEN_FUNCTIONS = {
    bytes(keccak(signature.encode()))[:4]: signature.partition("(")[0]
    for signature in (
        "transfer(address,uint256)",
        "transferFrom(address,address,uint256)",
        "approve(address,uint256)",
        "allowance(address,address)",
        "balanceOf(address)",
        "totalSupply()",
        "decimals()",
    )
}


def _wallet(computation: Any) -> None:
    """It accepts ether, and answers a hook such as onERC721Received with the hook's selector."""
    computation.consume_gas(_RECEIVING_GAS, reason="receiving")
    if data := computation.msg.data_as_bytes:
        computation.output = data[:4].ljust(32, b"\0")


def _refuser(computation: Any) -> None:
    computation.output = b"refused"
    raise Revert(computation.output)


def _reenterer(computation: Any) -> None:
    """A wallet that calls back, once a transaction, and goes on if that fails."""
    _wallet(computation)
    state, back = computation.state, computation.state.step.back
    if not back or state.has_called_back:
        return
    state.has_called_back = not computation.msg.is_static
    if state.has_called_back:
        gas = computation.get_gas_remaining() * 63 // 64
        computation.consume_gas(gas, reason="calling back")
        code = state.get_code(CONTRACT)
        message = computation.prepare_child_message(gas, CONTRACT, 0, back.data, code)
        computation.return_gas(computation.apply_child_computation(message).get_gas_remaining())


def _token(computation: Any) -> None:
    """An ERC-20 token whose holders have all approved the contract."""
    computation.consume_gas(_TOKEN_GAS, reason="a token's work")
    message, state = computation.msg, computation.state
    data, token = message.data_as_bytes, message.code_address
    first, second, third = (int.from_bytes(data[at : at + 32]) for at in (4, 36, 68))
    name = _TOKEN_FUNCTIONS.get(data[:4])
    if not name or message.value:
        raise Revert(b"")
    answers = {"approve": 1, "allowance": (1 << 256) - 1, "totalSupply": 10 * TOKEN_FUNDS}
    answers |= {"decimals": 18, "balanceOf": state.get_storage(token, first)}
    if name not in answers:
        if message.is_static:
            raise WriteProtection("a transfer in a static call")
        caller = int.from_bytes(message.sender)
        source, to, amount = (
            (caller, first, second) if name == "transfer" else (first, second, third)
        )
        if state.get_storage(token, source) < amount:
            raise Revert(b"")
        answers[name] = int(not state.step.tokens_fail)
        if answers[name]:
            state.set_storage(token, source, state.get_storage(token, source) - amount)
            state.set_storage(token, to, state.get_storage(token, to) + amount)
    computation.output = answers[name].to_bytes(32)


def _ecrecover(computation: Any) -> None:
    data = computation.msg.data_as_bytes
    if is_test_signature(data):
        computation.consume_gas(3000, reason="ecrecover")
        computation.output = data[96:128]
    else:
        ecrecover(computation)


def is_test_signature(data: bytes) -> bool:
    """Of the input to `ecrecover`."""
    return data[32:108] == (27).to_bytes(32) + SIGNED + bytes(12) and len(data) >= 128


ACTORS: dict[bytes, Callable[[Any], None]] = {
    ADDRESSES["wallet"]: _wallet,
    ADDRESSES["refuser"]: _refuser,
    ADDRESSES["reenterer"]: _reenterer,
    ECRECOVER: _ecrecover,
} | {ADDRESSES[name]: _token for name in TOKENS}
