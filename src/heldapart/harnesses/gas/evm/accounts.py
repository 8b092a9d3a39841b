"""The accounts of the test chain, which cases and messages call by name."""

import hashlib
import re

PEOPLE = ("owner", "alice", "bob", "carol")
"""Accounts without code. `owner` deploys the contract."""
CALLERS = ("wallet", "refuser", "reenterer")
TOKENS = ("token", "token2")

ADDRESSES = {
    name: hashlib.sha256(name.encode()).digest()[:20]
    for name in (*PEOPLE, *CALLERS, *TOKENS, "contract", "coinbase")
} | {"zero": bytes(20)}
NAMES = {address: name for name, address in ADDRESSES.items()}
CONTRACT = ADDRESSES["contract"]

START_TIME, START_BLOCK, BLOCK_SECONDS = 1_800_000_000, 24_000_000, 12
LONGEST_WAIT, MOST_WEI = 1 << 48, 1 << 128


def address_of(name: object) -> bytes:
    if isinstance(name, str) and name in ADDRESSES:
        return ADDRESSES[name]
    if isinstance(name, str) and re.fullmatch(r"0x[0-9a-fA-F]{40}", name):
        return bytes.fromhex(name[2:])
    raise ValueError(f"an address is 0x and 40 digits in quotes, or one of {', '.join(ADDRESSES)}")


def name_of(address: bytes) -> str:
    return NAMES.get(address) or f"0x{address.hex()}"


def block_at(time: int) -> int:
    return START_BLOCK + (time - START_TIME) // BLOCK_SECONDS
