"""The vectors in docs/formats.md, by the product and by the page's own words."""

import hmac
import json
import random
import re

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from proofs import outsider
from support import ROOT

import heldapart
from heldapart import Candidate
from heldapart.attestation.canonical import body, parse_json
from heldapart.attestation.keys import Key
from heldapart.attestation.records import sign
from heldapart.gap.seeds import commitment, seed_of, stream

PAGE = (ROOT / "docs/formats.md").read_text(encoding="utf-8")
TEXT, *BLOCKS = re.findall(r"^```\w+\n(.*?)^```", PAGE, re.DOTALL | re.MULTILINE)
VECTOR, RESULT = map(json.loads, BLOCKS)


def test_canonical_json_and_kappa():
    given, canonical, kappa = TEXT.splitlines()
    value = parse_json(given.encode(), "the vector")
    assert body(value) == outsider.without(value, "kappa") == canonical.encode()
    assert heldapart.kappa(value) == outsider.sha256(canonical.encode()) == kappa


def test_the_tree_the_commitment_the_seed_and_the_draw():
    file, secret, seed = VECTOR["file"].encode(), VECTOR["secret"], VECTOR["seed"]
    listed = {"type": "heldapart.tree/1", "files": {"solution.py": outsider.sha256(file)}}
    assert Candidate({"solution.py": file}).tree == listed
    assert outsider.sha256(outsider.without(listed)) == VECTOR["candidate"]
    assert commitment(secret) == outsider.sha256(bytes.fromhex(secret)) == VECTOR["commitment"]
    message = "{candidate}:{attempt}".format(**VECTOR).encode()
    assert hmac.digest(bytes.fromhex(secret), message, "sha256").hex() == seed
    assert seed_of(secret, VECTOR["candidate"], VECTOR["attempt"]) == seed
    number = int.from_bytes(hmac.digest(seed.encode(), b"draw", "sha256"), "big")
    for rng in (stream(seed, "draw"), random.Random(number)):
        assert [rng.getrandbits(32) for _ in range(3)] == VECTOR["draws"]


def test_the_result():
    key = Key(Ed25519PrivateKey.from_private_bytes(bytes.fromhex(VECTOR["private"])))
    assert sign(json.loads(outsider.without(RESULT, "kappa", "signature")), key) == RESULT
    assert RESULT["witness"]["seed"] == VECTOR["seed"]
    outsider.check_record(RESULT)
    report = heldapart.verify(RESULT, VECTOR["did"])
    assert (report.ok, report.steps[2].status, len(report.steps)) == (True, "passed", 7)
