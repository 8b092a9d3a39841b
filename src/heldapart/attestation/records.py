"""Signed records. A record is sound when:

1. `kappa` is the κ of all the rest;
2. `signature` is ed25519, by the key in `identity.did`, over the canonical JSON of the record
   without `signature` and `kappa`, written as base64url without padding;
3. `prior` is null or the κ of a sound record.
"""

import base64
from typing import Any

from cryptography.exceptions import InvalidSignature

from heldapart.attestation.canonical import canonical, kappa
from heldapart.attestation.keys import Key, public_key
from heldapart.core.errors import BadInput, NotVerified

RESULT = "heldapart.result/1"

Record = dict[str, Any]


class WrongKappa(NotVerified):
    """The content is not what the κ names."""


class WrongSignature(NotVerified):
    """The signature is missing, malformed or not the named signer's."""


def sign(content: Record, key: Key) -> Record:
    """`content` with an identity, a signature and a κ."""
    record = {**content, "identity": {**content.get("identity", {}), "did": key.did}}
    record["signature"] = _base64url(key.sign(_signed_part(record)))
    record["kappa"] = kappa(record)
    return record


def check_kappa(record: Record) -> str:
    """Rule 1. Returns the κ."""
    actual = kappa(record)
    if record.get("kappa") != actual:
        raise WrongKappa(f"The content does not match its κ: it hashes to {actual}.")
    return actual


def check_signature(record: Record) -> str:
    """Rule 2. Returns the signer."""
    identity, text = record.get("identity"), record.get("signature")
    did = identity.get("did") if isinstance(identity, dict) else None
    if not isinstance(did, str) or not isinstance(text, str):
        raise WrongSignature("The record has no signature, or names no signer.")
    try:
        signature = base64.urlsafe_b64decode(text + "==")
        if _base64url(signature) != text:  # one signature has one spelling, so one κ
            raise ValueError
        public_key(did).verify(signature, _signed_part(record))
    except (ValueError, InvalidSignature, BadInput):
        raise WrongSignature("The signature is not the named signer's over this content.") from None
    return did


def _signed_part(record: Record) -> bytes:
    return canonical({k: v for k, v in record.items() if k not in ("signature", "kappa")})


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
