"""A result as an in-toto Statement about the candidate's files, in a DSSE envelope."""

import base64

from heldapart.attestation.canonical import canonical
from heldapart.attestation.keys import Key
from heldapart.ledger.store import Ledger
from heldapart.results.export import as_json

_PAYLOAD_TYPE = "application/vnd.in-toto+json"
_PREDICATE_TYPE = "urn:heldapart:result:1"


def render(ledger: Ledger, name: str) -> bytes:
    """The envelope is signed by whoever exports it; the result inside keeps its own signature."""
    files = ledger.get(ledger.result(name).candidate)["files"]
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [
            {"name": file, "digest": {"sha256": digest.removeprefix("sha256:")}}
            for file, digest in files.items()
        ],
        "predicateType": _PREDICATE_TYPE,
        "predicate": ledger.record(name),
    }
    payload, kind, key = canonical(statement), _PAYLOAD_TYPE.encode(), Key.load()
    signature = key.sign(b"DSSEv1 %d %b %d %b" % (len(kind), kind, len(payload), payload))
    return as_json(
        {
            "payloadType": _PAYLOAD_TYPE,
            "payload": base64.b64encode(payload).decode(),
            "signatures": [{"keyid": key.did, "sig": base64.b64encode(signature).decode()}],
        }
    )
