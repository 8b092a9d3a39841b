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


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ("[0, -0, -0.0, 1.0, 1.50, 100e-2, 12e3]", "[0,0,0,1,1.5,1,12000]"),
        ("[1e20, 1e21, 1.5e21, 1e15]", "[100000000000000000000,1e+21,1.5e+21,1000000000000000]"),
        ("[1e-4, 1e-5, 1e-6, 9.5e-7, 1e-10]", "[0.0001,0.00001,0.000001,9.5e-7,1e-10]"),
        ("[5e-324, 1.7976931348623157e308]", "[5e-324,1.7976931348623157e+308]"),
        ("[0.30000000000000004, 0.10000000000000001]", "[0.30000000000000004,0.1]"),
        ("[9007199254740991, -9007199254740991]", "[9007199254740991,-9007199254740991]"),
        (r'"\u0008\u0009\u000a\u000c\u000d\u0000\u001F"', r'"\b\t\n\f\r\u0000\u001f"'),
        (r'"\u0022\u005c\/\u007f\u2028\u00e9"', '"\\"\\\\/\x7f\u2028é"'),
        (r'["e\u0301", "\u00e9"]', '["e\u0301","\u00e9"]'),
        ('{"b": 1, "B": 2, "10": 3, "9": 4, "": 5}', '{"":5,"10":3,"9":4,"B":2,"b":1}'),
        # By UTF-16 code units, a character beyond U+FFFF sorts before U+FF21.
        (r'{"\uff21": 1, "\ud83c\udf19": 2, "z": 3}', '{"z":3,"🌙":2,"\uff21":1}'),
        ('{"b": [{"y": null, "x": true}, []], "a": {}}', '{"a":{},"b":[{"x":true,"y":null},[]]}'),
    ],
)
def test_each_rule_of_rfc_8785(given, expected):
    assert canonical(parse_json(given.encode(), "given")) == expected.encode()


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
