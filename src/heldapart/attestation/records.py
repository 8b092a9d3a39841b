"""Signed records. A record is sound when:

1. `kappa` is the κ of all the rest;
2. `signature` is ed25519, by the key in `identity.did`, over the canonical JSON of the record
   without `signature` and `kappa`, written as base64url without padding;
3. `prior` is null or the κ of a sound record.
"""

import base64
from typing import Any, NotRequired, TypedDict

from cryptography.exceptions import InvalidSignature

from heldapart.attestation.canonical import digest, kappa, members
from heldapart.attestation.keys import Key, public_key
from heldapart.core.errors import BadInput, NotVerified

RESULT = "heldapart.result/1"

Record = dict[str, Any]
"""JSON that may come from anyone. `Result.from_dict` checks a result's, and gives it types."""


class Signed(TypedDict):
    """A stored record. Those of harnesses and plug-ins have further members of their own."""

    kappa: str
    type: str
    identity: dict[str, str]
    signature: str
    prior: NotRequired[str | None]
    name: NotRequired[str]
    created: NotRequired[str]
    trace: NotRequired[dict[str, Any]]
    witness: NotRequired[dict[str, Any]]


class WrongKappa(NotVerified):
    """The content is not what the κ names."""


class WrongSignature(NotVerified):
    """The signature is missing, malformed or not the named signer's."""


def sign(content: Record, key: Key) -> Record:
    """`content` with an identity, a signature and a κ."""
    record = {**content, "identity": {**content.get("identity", {}), "did": key.did}}
    record["signature"] = _base64url(key.sign(_without(members(record), "signature", "kappa")))
    record["kappa"] = kappa(record)
    return record


def check_kappa(record: Record) -> str:
    """Rule 1. Returns the κ."""
    return _check_kappa(record, members(record))


def check_signature(record: Record) -> str:
    """Rule 2. Returns the signer."""
    return _check_signature(record, members(record))


def check_record(record: Record) -> str:
    """Rules 1 and 2, for the price of one. Returns the signer."""
    _check_kappa(record, parts := members(record))
    return _check_signature(record, parts)


def _check_kappa(record: Record, parts: dict[str, bytes]) -> str:
    actual = digest(_without(parts, "kappa"))
    if record.get("kappa") != actual:
        raise WrongKappa(f"The content does not match its κ: it hashes to {actual}.")
    return actual


def _check_signature(record: Record, parts: dict[str, bytes]) -> str:
    identity, text = record.get("identity"), record.get("signature")
    did = identity.get("did") if isinstance(identity, dict) else None
    if not isinstance(did, str) or not isinstance(text, str):
        raise WrongSignature("The record has no signature, or names no signer.")
    try:
        signature = base64.urlsafe_b64decode(text + "==")
        if _base64url(signature) != text:  # one signature has one spelling, so one κ
            raise ValueError
        public_key(did).verify(signature, _without(parts, "signature", "kappa"))
    except (ValueError, InvalidSignature, BadInput):
        raise WrongSignature("The signature is not the named signer's over this content.") from None
    return did


def _without(parts: dict[str, bytes], *keys: str) -> bytes:
    return b"{%b}" % b",".join(part for key, part in parts.items() if key not in keys)


def _base64url(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).rstrip(b"=").decode()
