"""Commit, then draw: the run's secret and the seeds that come from it."""

import hmac
import random
import secrets

from heldapart.attestation.canonical import digest


def new_secret() -> str:
    return secrets.token_hex(32)


def commitment(secret: str) -> str:
    """What a run logs before any proposal: the hash of its secret's bytes."""
    return digest(bytes.fromhex(secret))


def seed_of(secret: str, candidate: str, attempt: int) -> str:
    """HMAC-SHA256 of `<candidate κ>:<attempt>`, in hex."""
    return hmac.digest(bytes.fromhex(secret), f"{candidate}:{attempt}".encode(), "sha256").hex()


def stream(seed: str, purpose: str) -> random.Random:
    """A random stream for one purpose. Seeing the output of one says nothing about another."""
    return random.Random(int.from_bytes(hmac.digest(seed.encode(), purpose.encode(), "sha256")))
