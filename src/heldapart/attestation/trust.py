"""The signers whom the user trusts: a list in the home folder, beside the key."""

import fcntl
import json
import os
from collections.abc import Callable
from pathlib import Path

from heldapart.attestation.canonical import parse_json
from heldapart.attestation.keys import KEY_VARIABLE, Key, key_path, public_key
from heldapart.core.errors import BadInput
from heldapart.core.files import home, read_bytes, write_atomic

TRUST = "heldapart.trust/1"


def trust_path() -> Path:
    return home() / "trusted.json"


def trusted() -> dict[str, str]:
    """Each trusted signer's did, with the user's name for it."""
    if not (path := trust_path()).exists():
        return {}
    found = parse_json(read_bytes(path), path)
    signers = found.get("signers") if isinstance(found, dict) else None
    if not isinstance(signers, dict) or found.get("type") != TRUST:
        raise BadInput(
            f"{path} is not a list of signers in the format {TRUST}.",
            "Upgrade heldapart, or remove the file and run `heldapart key trust` again.",
        )
    return {did: str(name) for did, name in signers.items()}


def trust(did: str, name: str = "") -> None:
    public_key(did)
    name = name.encode(errors="replace").decode()  # a shell may pass bytes that are no UTF-8
    _change(lambda signers: signers | {did: name or signers.get(did, "")})


def distrust(did: str) -> None:
    if did not in trusted():
        raise BadInput(f"{did[:80]} is not among your trusted signers.", "See `heldapart key`.")
    _change(lambda signers: {d: name for d, name in signers.items() if d != did})


def own_did() -> str | None:
    """The user's identity, if there is one. Asking never makes a key."""
    try:
        return Key.load().did if os.environ.get(KEY_VARIABLE) or key_path().exists() else None
    except BadInput:
        return None


def _change(edit: Callable[[dict[str, str]], dict[str, str]]) -> None:
    home().mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = os.open(home(), os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        listing = {"type": TRUST, "signers": dict(sorted(edit(trusted()).items()))}
        write_atomic(trust_path(), json.dumps(listing, indent=2).encode() + b"\n")
    finally:
        os.close(folder)
