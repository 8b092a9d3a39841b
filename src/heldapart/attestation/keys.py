"""The signing key, and its name as a did:key."""

import functools
import os
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey, Ed25519PublicKey

from heldapart.core.errors import BadInput
from heldapart.core.files import home, read_bytes

KEY_VARIABLE = "HELDAPART_KEY"

_BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"
_ED25519 = b"\xed\x01"  # the multicodec prefix of an ed25519 public key
_PREFIX = "did:key:z"


class Key:
    """An ed25519 identity."""

    def __init__(self, private: Ed25519PrivateKey) -> None:
        self._private = private
        self.did = did_of(private.public_key().public_bytes_raw())

    def sign(self, message: bytes) -> bytes:
        return self._private.sign(message)

    @classmethod
    def load(cls) -> "Key":
        """The key in the environment, else the one in the home folder, made on first use."""
        if pem := os.environ.get(KEY_VARIABLE):
            return cls._from_pem(pem.replace("\\n", "\n").encode(), KEY_VARIABLE)
        if not key_path().exists():
            _create(key_path())
        return cls.read(key_path())

    @classmethod
    def read(cls, path: Path) -> "Key":
        return cls._from_pem(read_bytes(path), str(path))

    @classmethod
    def _from_pem(cls, pem: bytes, source: str) -> "Key":
        from cryptography.exceptions import UnsupportedAlgorithm
        from cryptography.hazmat.primitives.serialization import load_pem_private_key

        try:
            private = load_pem_private_key(pem, None)
        except (ValueError, TypeError, UnsupportedAlgorithm):
            private = None
        if not isinstance(private, Ed25519PrivateKey):
            raise BadInput(
                f"{source} does not hold an ed25519 private key in unencrypted PEM form.",
                "Restore it, or remove it to sign under a new identity.",
            )
        return cls(private)


def key_path() -> Path:
    return home() / "key.pem"


def did_of(public: bytes) -> str:
    number, digits = int.from_bytes(_ED25519 + public), ""
    while number:
        number, digit = divmod(number, 58)
        digits = _BASE58[digit] + digits
    return _PREFIX + digits


@functools.lru_cache(maxsize=64)
def public_key(did: str) -> Ed25519PublicKey:
    """The key that a did:key spells out."""
    digits = did.removeprefix(_PREFIX)
    if did.startswith(_PREFIX) and len(digits) == 47 and set(digits) <= set(_BASE58):
        number = functools.reduce(lambda total, c: total * 58 + _BASE58.index(c), digits, 0)
        raw = number.to_bytes(35)
        if raw.startswith(b"\0" + _ED25519):
            return Ed25519PublicKey.from_public_bytes(raw[3:])
    raise BadInput(f"{did[:80]!r} is not an ed25519 did:key.", "One starts with did:key:z6Mk.")


def _create(path: Path) -> None:
    from cryptography.hazmat.primitives import serialization as form

    pem = Ed25519PrivateKey.generate().private_bytes(
        form.Encoding.PEM, form.PrivateFormat.PKCS8, form.NoEncryption()
    )
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    draft = path.with_name(f".key-{os.urandom(6).hex()}")
    try:
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
            file.write(pem)
            file.flush()
            os.fsync(file.fileno())
        os.link(draft, path)  # unlike a rename, never replaces a key that another process just made
    except FileExistsError:
        pass
    finally:
        draft.unlink(missing_ok=True)
