"""Where a draw's randomness comes from: the public hash of the circuit, or a secret seed."""

import hashlib
import struct
import sys
from collections.abc import Callable

import numpy as np
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from numpy.typing import NDArray

Stream = Callable[[int], bytes]
"""Gives the next so many bytes."""

_DOMAIN = b"quantum_ecc-fiat-shamir-v2"


class CircuitHash:
    """The official Fiat-Shamir hash. Whoever wrote the circuit can compute it, and so grind it."""

    def __init__(self, ops: int) -> None:
        # hashlib cannot give a stream piece by piece, and a large circuit needs gigabytes of it.
        self._shake = hashes.XOFHash(hashes.SHAKE256(digest_size=sys.maxsize))
        self._shake.update(_DOMAIN + struct.pack("<Q", ops))

    def absorb(self, records: NDArray[np.uint8]) -> None:
        self._shake.update(records.reshape(-1).data)

    def stream(self) -> Stream:
        return self._shake.copy().squeeze


def secret_stream(seed: bytes) -> Stream:
    """AES in counter mode: as unpredictable as SHAKE, and many times faster."""
    key = hashlib.sha256(b"heldapart.pqc.draw/1" + seed).digest()
    cipher = Cipher(algorithms.AES(key), modes.CTR(bytes(16))).encryptor()
    return lambda size: cipher.update(bytes(size))
