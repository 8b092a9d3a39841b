"""Each gets one clear refusal, and nothing is written."""

import json
import struct
import subprocess
import sys
import zipfile
import zlib

import pytest
from proofs.forging import at, changed, entries_of, path_of, places, zipped
from support import cli

import heldapart
from heldapart.attestation import png
from heldapart.attestation.canonical import canonical, digest
from heldapart.attestation.records import sign
from heldapart.ledger import bundle

MB = 1 << 20
END = png.chunk(b"IEND", b"")


@pytest.fixture
def refused(tmp_path, home):
    def refused(data, said, code=2):
        (path := tmp_path / "given").write_bytes(data)
        for command in ("verify", "import"):
            ran = cli(command, path, "--json")
            (problem,) = ran.json["problems"]
            assert ran.code == code, problem
            assert said in problem
            assert len(problem) < 400
        assert not list(home.iterdir())
        assert list(tmp_path.iterdir()) == [path]

    return refused


BAD_JSON = {
    "duplicate key": (b'{"a": {"b": 1, "b": 2}}', "'b' is given twice"),
    "escaped duplicate": (b'{"a": 1, "\\u0061": 2}', "'a' is given twice"),
    "NaN": (b'{"a": NaN}', "not a finite number"),
    "infinity": (b'{"a": -Infinity}', "not a finite number"),
    "overflow": (b'{"a": 1e999}', "not a finite number"),
    "surrogate": (b'{"a": "\\ud800"}', "lone surrogate"),
    "surrogate in a key": (b'{"\\uDFFF": 1}', "lone surrogate"),
    "raw surrogate": (b'{"a": "\xed\xa0\x80"}', "lone surrogate"),
    "surrogate in UTF-16": ('{"a": "\ud800"}'.encode("utf-16", "surrogatepass"), "lone surrogate"),
    "Windows-1252": (b'{\n"a": "caf\xe9"}', "line 2: this is not UTF-8"),
    "2^53": (b'{"a": 9007199254740992}', "past 2^53"),
    "long integer": (b'{"a": -' + b"9" * 100_000 + b"}", "past 2^53"),
    "101 levels": (b'{"a":' * 101 + b"1" + b"}" * 101, "nested deeper"),
    "500,000 levels": (b"[" * 500_000, "nested deeper"),
    "cut short": (b'{\n"a": "b', "line 2, column 6"),
    "empty": (b"", "not valid JSON"),
}


@pytest.mark.parametrize("name", BAD_JSON)
def test_json_with_no_single_meaning(refused, tmp_path, name):
    data, said = BAD_JSON[name]
    refused(data, said)
    ran = cli("kappa", tmp_path / "given")
    assert ran.code == 2
    assert ran.err.startswith(f"heldapart: {tmp_path / 'given'}")
    refused(bundle.write(digest(data), {path_of(digest(data)): data}), said)
    refused(png.MAGIC + png.key_chunk(data) + END, said)


@pytest.mark.parametrize(
    ("data", "said"),
    [
        (b"[1]", "no JSON object"),
        (b"<!doctype html>", "web page"),
        (b'{"payloadType": "", "signatures": []}', "DSSE envelope"),
        (png.MAGIC + END, "no City Key"),
        (png.MAGIC + png.key_chunk(b"{}") * 2 + END, "more than one"),
        (png.MAGIC + png.key_chunk(b"{}")[:-5], "cut short"),
        (png.MAGIC + png.chunk(b"tEXt", b"cityKey\0*") + END, "not base64"),
        (zipped({"notes.txt": b""}), "has no bundle.json"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_files_of_another_kind(refused, data, said):
    refused(data, said)


def test_names_that_lead_nowhere(tmp_path, home):
    for words, said in (
        (["verify", tmp_path / "absent"], "no such file"),
        (["verify", tmp_path], "is a folder"),
        (["verify", "abcdef"], "not in this ledger"),
        (["verify", "abcdef", "--from", tmp_path / "absent"], "no folder, bundle or http(s) URL"),
        (["import", tmp_path / "absent"], "no such file"),
        (["export", "abcdef"], "not in this ledger"),
    ):
        ran = cli(*words)
        assert ran.code == 2
        assert said in ran.err
    assert not list(home.iterdir())


def test_a_truncated_archive(made, refused):
    data = made.bundle.read_bytes()
    for size in (2, 30, *range(500, len(data), 1500), len(data) - 1):
        refused(data[:size], "cut short or damaged")


@pytest.mark.parametrize("name", ["../up", "/top", "objects/../../up", "runs/..\\x.json", "C:x"])
def test_an_entry_that_points_outside(made, refused, name):
    refused(zipped(entries_of(made.bundle.read_bytes()) | {name: b"x"}), "points outside")


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_entries_that_readers_could_take_differently(made, refused):
    entries = list(entries_of(made.bundle.read_bytes()).items())
    link = zipfile.ZipInfo(entries[-1][0])
    link.external_attr = 0o120777 << 16
    refused(zipped([*entries[:-1], (link, b"../up")]), "points outside")
    refused(zipped([*entries, entries[-1]]), "is there twice")


def test_a_signed_file_name_that_points_outside(made, refused):
    forgery = made.forgery()
    files = {"../up.py": forgery.put(b"")}
    forgery.head["trace"]["product"] = forgery.put({"type": "heldapart.tree/1", "files": files})
    refused(forgery.bundle(), "points outside", 1)


def test_a_gap_in_the_chain(made, refused):
    forgery = made.forgery()
    forgery.take(made.first)
    refused(forgery.bundle(), "has a gap", 1)


def test_a_loop_in_the_chain(made, refused):
    """A κ covers `prior`, so the record that closes a loop has to lie under a false name."""
    forgery = made.forgery()
    first = sign(forgery.take(made.first) | {"prior": made.kappa}, made.key)
    forgery.entries[path_of(made.first)] = canonical(first)
    refused(forgery.bundle(), "was altered", 1)


@pytest.mark.parametrize("kind", ["result", "runlog", "tree", "bundle"])
def test_a_newer_format(made, refused, kind):
    forgery, newer = made.forgery(), {"type": f"heldapart.{kind}/9"}
    if kind == "tree":
        forgery.head["trace"]["product"] = forgery.put(newer)
    elif kind != "bundle":
        (forgery.head if kind == "result" else forgery.log).update(newer)
    data = zipped({"bundle.json": json.dumps(newer), "new/layout": ""})
    refused(data if kind == "bundle" else forgery.bundle(), "Upgrade heldapart")


def test_a_newer_list_of_signers_is_refused_and_kept(made, home):
    (path := home / "trusted.json").write_text(text := '{"type": "heldapart.trust/2"}')
    assert "Upgrade heldapart" in cli("key", "trust", made.key.did).err
    assert path.read_text() == text


def test_whatever_a_signer_leaves_out_is_refused_or_can_be_shown(made, tmp_path):
    """One malformed record in a ledger would break `log` for good."""
    head, taken = made.forgery().head, 0
    edits = [
        changed(head, path, new)
        for path in places(head)
        if path[0] != "identity"
        for new in (..., [[]] if isinstance(at(head, path), dict) else {"a": []})
    ]
    for edited in edits:
        forgery = made.forgery()
        forgery.head = edited
        if heldapart.verify(data := forgery.bundle()):
            taken += heldapart.import_bundle(data).added > 0
            assert cli("show", forgery.kappa).code == 0
    odd = sign({"trace": 1}, made.key)
    heldapart.import_bundle(bundle.write(name := odd.pop("kappa"), {path_of(name): canonical(odd)}))
    assert cli("log").code == cli("show", name).code == 0
    assert 0 < taken < len(edits) / 2


def test_what_is_oversized_is_refused_under_a_memory_cap(made, tmp_path, home):
    entries, zeros = entries_of(made.bundle.read_bytes()), bytes(40 * MB)
    listing = b"PK\5\6" + struct.pack("<4H2LH", 0, 0, 1, 1, 300 * MB, 0, 0)
    cases = [  # a start, the size of the hole after it, an end
        (b"PK\3\4", 1100 * MB, b"", "larger than the limit of 1,024 MB"),
        (b"PK\3\4", 300 * MB, listing, "more than the limit of 100,000 files"),
        (b"{", 500 * MB, b"}", "larger than the limit of 8 MB"),
        ('["😀'.encode() + b"x" * 7 * MB, 0, b'\\ud800"]\r\n', "lone surrogate"),
        (b"[" + b"{}," * 2 * MB, 0, b"{}]", "more than the limit of 1,000,000 values"),
        (zipped(entries | {"runs/x.json": zeros}, zipfile.ZIP_DEFLATED), 0, b"", "unpacks past"),
        (png.MAGIC + png.chunk(b"zTXt", b"cityKey\0\0" + zlib.compress(zeros)), 0, END, "8 MB"),
    ]
    for number, (start, hole, end, _) in enumerate(cases):
        with (tmp_path / str(number)).open("wb") as file:
            file.write(start)
            file.truncate(file.seek(hole, 1))
            file.write(end)
    script = (
        "import resource, sys\n"
        f"resource.setrlimit(resource.RLIMIT_AS, ({200 * MB},) * 2)\n"
        "from heldapart.cli.main import main\n"
        "print(*{main([verb, path]) for path in sys.argv[1:] for verb in ('verify', 'import')})"
    )
    paths = [tmp_path / str(number) for number in range(len(cases))]
    done = subprocess.run([sys.executable, "-c", script, *paths], capture_output=True, text=True)
    assert done.stdout == "2\n", done.stderr
    for line, case in zip(done.stderr.splitlines()[::2], cases, strict=True):
        assert case[-1] in line
    assert not list(home.iterdir())
