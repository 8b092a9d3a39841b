"""A verifier written from docs/formats.md. It shares no code with heldapart, and imports none."""

import base64
import hashlib
import hmac
import json
import zipfile
from decimal import Decimal

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PublicKey

BASE58 = "123456789ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz"


def jcs(value):
    if isinstance(value, dict):
        keys = sorted(value, key=lambda key: key.encode("utf-16-be"))
        return "{" + ",".join(f"{jcs(key)}:{jcs(value[key])}" for key in keys) + "}"
    if isinstance(value, list):
        return "[" + ",".join(map(jcs, value)) + "]"
    if isinstance(value, float):
        plain = not value or 1e-6 <= abs(value) < 1e21
        return format(Decimal(repr(value + 0)).normalize(), "f" if plain else "e")
    return json.dumps(value, ensure_ascii=False)


def sha256(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def without(record, *keys):
    return jcs({key: value for key, value in record.items() if key not in keys}).encode()


def check_record(record):
    """Raises unless the κ and the signature are right."""
    assert record["kappa"] == sha256(without(record, "kappa"))
    number = 0
    for digit in record["identity"]["did"].removeprefix("did:key:z"):
        number = 58 * number + BASE58.index(digit)
    assert number >> 256 == 0xED01
    Ed25519PublicKey.from_public_bytes(number.to_bytes(34)[2:]).verify(
        base64.urlsafe_b64decode(record["signature"] + "=="), without(record, "kappa", "signature")
    )


def check_bundle(path):
    """Returns the chain, newest first, of a bundle whose runs have closed."""
    with zipfile.ZipFile(path) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    manifest = json.loads(files.pop("bundle.json"))
    hashes = {name: sha256(data) for name, data in files.items()}
    assert manifest["kappa"] == sha256(without(manifest, "kappa"))
    assert manifest["contents"] == sha256(without(hashes))
    assert all(name[8:] == hashes[name][7:] for name in files if name.startswith("objects/"))
    chain, name = [], manifest["head"]
    while name:
        check_record(record := json.loads(files[f"objects/{name[7:]}"]) | {"kappa": name})
        trace, witness = record["trace"], record["witness"]
        check_record(log := json.loads(files[f"runs/{witness['run']}.json"]))
        secret, drawn_for = bytes.fromhex(log["secret"]), (trace["candidate"], witness["attempt"])
        assert sha256(secret) == log["commitment"] == witness["commitment"]
        message = "{}:{}".format(*drawn_for).encode()
        assert witness["seed"] == hmac.new(secret, message, "sha256").hexdigest()
        assert drawn_for in [(each["candidate"], each["number"]) for each in log["attempts"]]
        chain.append(record)
        name = record["prior"]
    return chain
