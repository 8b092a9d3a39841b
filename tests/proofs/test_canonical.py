import json

import pytest
import rfc8785
from hypothesis import given, settings
from hypothesis import strategies as st
from proofs import outsider
from support import SHARED, cli, needs_shared

from heldapart.attestation.canonical import MAX_INTEGER, canonical, parse_json

values = st.recursive(
    st.none()
    | st.booleans()
    | st.text()
    | st.integers(-MAX_INTEGER, MAX_INTEGER)
    | st.floats(allow_nan=False, allow_infinity=False),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
    max_leaves=10,
)


@needs_shared
@pytest.mark.parametrize("name", ["arrays", "french", "structures", "unicode", "values", "weird"])
def test_the_vectors_of_rfc_8785(name):
    given, expected = (
        (SHARED / f"vectors/jcs/{side}/{name}.json").read_bytes() for side in ("input", "output")
    )
    assert canonical(parse_json(given, name)) == expected
    assert outsider.jcs(json.loads(given)).encode() == expected


@needs_shared
def test_a_key_made_by_star_has_its_kappa_and_is_intact():
    path = SHARED / "vectors/city-key.json"
    assert cli("kappa", path).out.strip() == json.loads(path.read_bytes())["kappa"]
    assert cli("verify", path).out.endswith("Intact, and unsigned.\n")


def test_numbers_of_every_size_are_written_as_rfc_8785_says():
    for exponent in range(-323, 308):
        for number in (float(f"1e{exponent}"), float(f"-9.87654321e{exponent}")):
            assert canonical(number) == rfc8785.dumps(number)


def test_a_hundred_levels_and_a_pair_of_surrogates_are_read():
    value = parse_json(b"[" * 99 + b'[], {"\\ud83d\\ude00": 1}' + b"]" * 99, "deep")
    assert canonical(value) == b"[" * 99 + '[],{"😀":1}'.encode() + b"]" * 99


@settings(max_examples=150, derandomize=True, database=None, deadline=None)
@given(values)
def test_two_writers_of_canonical_json_agree(value):
    assert canonical(value) == outsider.jcs(value).encode()
