"""Steps 1 to 7, which run nothing."""

import base64
import contextlib
import functools
import json
import subprocess
import sys
import threading
import zipfile
import zlib
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st
from proofs import outsider
from proofs.forging import Forgery, at, changed, entries_of, path_of, places, zipped
from support import cli
from support.harnesses import BASELINE, HONEST, Script, harness, prove

import heldapart
from heldapart.attestation import png
from heldapart.attestation.keys import Key
from heldapart.attestation.records import sign
from heldapart.ledger import bundle

STEPS = ["κ", "signature", "chain", "objects", "seed", "attempts", "improvement"]
STRANGER = Key(Ed25519PrivateKey.from_private_bytes(bytes(32)))
NOTHING = "sha256:" + "0" * 64
seeded = settings(max_examples=200, derandomize=True, database=None, deadline=None)


def statuses(report):
    return {step["name"]: step["status"] for step in report["steps"]}


def is_refused(data, **options):
    try:
        return not heldapart.verify(data, **options).ok
    except heldapart.BadInput:
        return True


def other(value):
    if isinstance(value, str):
        return value[:-1] + ("2" if value.endswith("1") else "1")
    if isinstance(value, dict):
        return value | {"more": 1}
    if isinstance(value, list):
        return [*value, 1]
    return not value if value is None or isinstance(value, bool) else value + 1


def test_a_bundle_passes_each_step_in_an_empty_home_and_writes_nothing(made, home):
    report = cli("verify", made.bundle, "--json").json
    assert statuses(report) == dict.fromkeys(STEPS, "passed")
    expected = {"ok": True, "kappa": made.kappa, "signer": made.key.did, "chain": 2, "problems": []}
    assert expected.items() <= report.items()
    ran = cli("verify", made.bundle)
    assert all(f"{number} {name} " in ran.out for number, name in enumerate(STEPS, 1))
    assert "attempt 3" in ran.out
    assert "Verified, from an unknown signer." in ran.out
    assert not list(home.iterdir())


def test_a_result_is_found_by_the_start_of_its_kappa(signer):
    for name in (signer.kappa, signer.kappa[7:15], signer.kappa[7:15].upper()):
        report = cli("verify", name, "--json").json
        assert (report["kappa"], report["trust"], report["unchecked"]) == (signer.kappa, "you", [])


def test_a_lone_result_says_what_could_not_be_checked(made, check):
    report = check(json.dumps(made.record).encode(), "--json").json
    assert report["ok"]
    assert list(statuses(report).values()) == ["passed"] * 2 + ["unchecked"] * 5
    assert "5 steps could not be checked" in check(json.dumps(made.record).encode()).out


def test_a_proof_that_cannot_be_had_is_no_pass(made, check):
    ran = check(json.dumps(made.record).encode(), "--fresh", "--json")
    assert ran.code == 1
    assert "Ask for the bundle" in ran.json["problems"][0]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_result_verifies_however_it_was_saved(made, check, encoding):
    text = json.dumps(dict(reversed(made.record.items())), indent="\t").replace("\n", "\r\n")
    assert check(f"{text}\r\n\r\n".encode(encoding), "--signer", made.key.did).code == 0


def test_a_verifier_that_shares_no_code_accepts_a_result_and_a_bundle(signer):
    outsider.check_record(json.loads(cli("export", signer.kappa).out))
    chain = outsider.check_bundle(signer.bundle)
    assert [record["kappa"] for record in chain] == [signer.kappa, signer.first]


def test_changing_any_one_value_of_a_result_makes_verify_exit_1(made, check):
    paths = list(places(made.record))
    assert len(paths) > 40
    for path in paths:
        for new in (other(at(made.record, path)), ...):
            record = changed(made.record, path, new)
            assert check(json.dumps(record).encode()).code == 1, path
            with pytest.raises((AssertionError, KeyError)):
                outsider.check_record(record)
            if path not in (("kappa",), ("type",)):  # with the κ mended, the signature tells
                record["kappa"] = heldapart.kappa(record)
                assert check(json.dumps(record).encode()).code == 1, path
    record = changed(made.record, ("name",), "another")
    with pytest.raises(InvalidSignature):
        outsider.check_record(record | {"kappa": heldapart.kappa(record)})


def test_a_signature_has_one_spelling(made):
    text = made.record["signature"]
    for spelling in (text + "==", text[:-1] + chr(ord(text[-1]) + 1), f" {text}"):
        record = made.record | {"signature": spelling}
        assert is_refused(record | {"kappa": heldapart.kappa(record)})


def test_a_key_with_no_signature_is_intact_and_unsigned_and_fails_with_signer(made, check):
    key = {"name": "a city", "identity": {"did": made.key.did}}
    data = json.dumps(key | {"kappa": heldapart.kappa(key)}).encode()
    ran = check(data)
    assert (ran.code, ran.out.splitlines()[-1]) == (0, "Intact, and unsigned.")
    assert check(data, "--json").json["signer"] is None
    assert check(data, "--signer", made.key.did).code == 1
    assert check(data.replace(b"a city", b"a town")).code == 1


@pytest.mark.parametrize(
    ("kind", "pack"),
    [
        (b"tEXt", lambda text: text),
        (b"zTXt", lambda text: b"\0" + zlib.compress(text)),
        (b"iTXt", lambda text: b"\0\0\0\0" + text),
    ],
)
def test_a_key_is_read_from_each_kind_of_text_chunk(made, check, kind, pack):
    chunk = png.chunk(kind, b"cityKey\0" + pack(base64.b64encode(json.dumps(made.record).encode())))
    assert check(png.MAGIC + chunk + png.chunk(b"IEND", b""), "--json").json["ok"]


@seeded
@given(st.data())
def test_any_change_to_an_entry_of_a_bundle_is_caught(made, data):
    """Also by someone who mends the manifest, which takes no key."""
    entries = entries_of(made.bundle.read_bytes())
    name = data.draw(st.sampled_from(sorted(entries)))
    start = data.draw(st.integers(0, len(entries[name]) - 1))
    end, new = start + data.draw(st.integers(0, 3)), data.draw(st.binary(max_size=3))
    old, edited = entries[name], entries[name][:start] + new + entries[name][end:]
    with contextlib.suppress(ValueError):
        if edited == old or (name.endswith(".json") and json.loads(edited) == json.loads(old)):
            return
    entries[name] = edited
    assert is_refused(zipped(entries))
    if name != "bundle.json":
        del entries["bundle.json"]
        assert is_refused(bundle.write(made.kappa, entries))


@seeded
@given(st.data())
def test_a_flipped_bit_is_caught_or_leaves_the_content_as_it_was(made, data):
    raw = bytearray(made.bundle.read_bytes())
    raw[data.draw(st.integers(0, len(raw) - 1))] ^= 1 << data.draw(st.integers(0, 7))
    if not is_refused(bytes(raw)):  # it lay in a date, say
        assert all(content in raw for content in entries_of(made.bundle.read_bytes()).values())
        assert heldapart.verify(bytes(raw)) == heldapart.verify(made.bundle)


def test_every_removed_or_added_entry_is_caught(made):
    entries = entries_of(made.bundle.read_bytes())
    edits = [{key: data for key, data in entries.items() if key != name} for name in entries]
    edits += [entries | {path_of(outsider.sha256(b"x")): b"x"}, entries | {"runs/x.json": b"{}"}]
    for edited in edits:
        assert is_refused(zipped(edited))
        if edited.pop("bundle.json", None):
            assert is_refused(bundle.write(made.kappa, edited))


def test_a_bundle_that_was_zipped_again_still_verifies(made):
    entries = {"objects/": b"", **dict(reversed(entries_of(made.bundle.read_bytes()).items()))}
    assert heldapart.verify(zipped(entries, zipfile.ZIP_DEFLATED)) == heldapart.verify(made.bundle)


def test_a_forgery_that_changes_nothing_is_the_bundle(made):
    assert made.forgery().bundle() == made.bundle.read_bytes()


@pytest.mark.parametrize(
    ("part", "path", "new", "step", "said"),
    [
        ("head", "prior", NOTHING, "chain", "has a gap"),
        ("head", "prior", "yesterday", "chain", "is not a κ"),
        ("head", "trace.harness", NOTHING, "chain", "another harness"),
        ("head", "type", "heldapart.result/0", "chain", "only one is a result"),
        ("head", "trace.metrics", {"bytes": "few"}, "chain", "no usable `trace.metrics`"),
        ("head", "trace.mage", [], "chain", "no usable `trace.mage.seat`"),
        ("head", "trace.candidate", NOTHING, "objects", "Not at hand: a candidate"),
        ("head", "witness.seed", "ab" * 32, "seed", "does not follow"),
        ("head", "witness.attempt", 1, "seed", "does not follow"),
        ("head", "witness.commitment", NOTHING, "seed", "different commitments"),
        ("log", "secret", "ab" * 32, "seed", "had not committed to"),
        ("head", "witness.bound", 0.0001, "attempts", "do not support"),
        ("head", "witness.counted", 10**6, "attempts", "do not support"),
        ("head", "witness.level", 0.5, "attempts", "all of α is 0.05"),
        ("head", "witness.level", 0.05, "attempts", "log does not agree"),
        ("log", "attempts.2", ..., "attempts", "log does not agree"),
        ("log", "attempts.0.number", 9, "attempts", "rising order"),
        ("log", "attempts.0.level", 0.05, "attempts", "α is 0.05"),
        ("log", "attempts.0.level", -1, "objects", "is not a heldapart.runlog/1"),
        ("log", "proposals.3.result", None, "attempts", "does not list"),
        ("head", "trace.metrics.bytes", 9000, "improvement", "no improvement"),
        ("head", "trace.against.bytes", 9000, "improvement", "which has bytes"),
        ("log", "metrics.bytes", 9000, "improvement", "for the baseline"),
    ],
)
def test_a_signed_record_that_breaks_a_rule_fails_at_its_step(made, part, path, new, step, said):
    forgery = made.forgery()
    keys = [int(key) if key.isdigit() else key for key in path.split(".")]
    setattr(forgery, part, changed(getattr(forgery, part), keys, new))
    report = heldapart.verify(forgery.bundle())
    assert (report.ok, report.steps[-1].name) == (False, step)
    assert said in report.problems[0]


def test_a_log_under_another_key_is_not_taken_for_the_signers(made):
    data = made.forgery().bundle(log_key=STRANGER)
    assert f"signed by {STRANGER.did}" in heldapart.verify(data).unchecked[0]
    assert is_refused(data, signer=made.key.did)


def test_a_record_that_is_no_result_is_said_to_rest_on_its_signer():
    report = heldapart.verify(sign({"type": "heldapart.result/0", "prior": None}, STRANGER))
    assert report.ok
    assert "It is no result" in report.steps[-1].detail


def test_an_open_run_keeps_its_secret_and_its_seeds_are_unchecked(tmp_path):
    def approve(pending):
        if pending.id != "1.1":
            raise KeyboardInterrupt
        return True

    with pytest.raises(KeyboardInterrupt):
        heldapart.run(harness(tmp_path), Script(BASELINE, HONEST), approve)
    data = heldapart.export(heldapart.status()[0].run, "bundle")
    assert Forgery(data, STRANGER).log["secret"] is None
    (unchecked,) = heldapart.verify(data).unchecked
    assert "has not closed" in unchecked


def test_plain_verify_and_import_start_nothing_and_reach_nothing(made):
    script = (
        "import sys, heldapart\n"
        "seen = set()\n"
        "sys.addaudithook(lambda event, _: seen.add(event))\n"
        "assert heldapart.verify(sys.argv[1]).ok and heldapart.import_bundle(sys.argv[1]).added\n"
        "print(*seen, *sys.modules)"
    )
    seen = subprocess.check_output([sys.executable, "-c", script, made.bundle], text=True).split()
    assert "sqlite3.connect" in seen
    starts = ("subprocess.", "socket.", "os.exec", "os.fork", "os.posix_spawn", "os.system")
    loaders = ("heldapart.registry", "heldapart.seats", "heldapart.sandbox")
    assert not [name for name in seen if name.startswith(starts + loaders)]


def test_signers_are_named_trusted_and_forgotten(made, home):
    def trust(*flags):
        return cli("verify", made.bundle, "--json", *flags).json["trust"]

    did = made.key.did
    assert (trust(), trust("--signer", STRANGER.did, "--signer", did)) == ("unknown", "expected")
    assert cli("key", "trust", did, "--name", "Ada \udcff").code == 0
    assert cli("key", "trust", "--json").json["trusted"] == [{"did": did, "name": "Ada ?"}]
    assert trust() == "trusted"
    assert "Ada ?" in cli("verify", made.bundle).out
    assert cli("verify", made.bundle, "--signer", STRANGER.did).code == 1
    assert cli("key", "untrust", did).code == 0
    assert trust() == "unknown"
    assert not (home / "key.pem").exists()


def test_a_signer_that_is_no_key_is_refused(made):
    for words in (["key", "trust"], ["key", "untrust"], ["verify", made.bundle, "--signer"]):
        assert cli(*words, made.key.did[:-1]).code == 2
    assert cli("verify", made.bundle, "--signer", "").code == 2
    with pytest.raises(heldapart.BadInput, match="empty list"):
        heldapart.verify(made.bundle, [])


def test_the_key_is_made_once_and_for_its_owner_alone(home):
    assert cli("key").out == cli("key").out == Key.load().did + "\n"
    assert (home / "key.pem").stat().st_mode & 0o777 == 0o600


def test_a_key_from_the_environment_signs_and_is_not_stored(made, home, tmp_path, monkeypatch):
    pem = (made.home / "key.pem").read_text()
    for spelling in (pem.replace("\n", "\\n"), pem.replace("\n", "\r\n"), pem.strip()):
        monkeypatch.setenv("HELDAPART_KEY", spelling)
        assert cli("key").out.strip() == made.key.did
    assert heldapart.verify(prove(harness(tmp_path), HONEST).kappa, made.key.did).ok
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert pem.splitlines()[1].encode() not in stored
    monkeypatch.setenv("HELDAPART_KEY", "hunter2")
    ran = cli("key")
    assert ran.code == 2
    assert "HELDAPART_KEY" in ran.err
    assert "hunter2" not in ran.err


class Quiet(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        if not self.path.startswith(("/moved", "/down")):
            return super().do_GET()
        self.send_response(302 if self.path.startswith("/moved") else 503)
        self.send_header("Location", self.path.replace("moved", "site"))
        return self.end_headers()


@pytest.fixture
def url(tmp_path):
    handler = functools.partial(Quiet, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def test_a_kappa_is_resolved_from_a_folder_or_a_web_server(signer, tmp_path, move, url):
    site = tmp_path / "site"
    for name in (signer.first, signer.kappa):
        assert cli("export", name, "--format", "folder", "-o", site).code == 0
    home = move()
    for source in (site, f"{url}/site", signer.bundle):
        for name, length in ((signer.first, 1), (signer.kappa, 2)):
            report = cli("verify", name, "--from", source, "--json").json
            assert (report["ok"], report["chain"], report["unchecked"]) == (True, length, [])
        assert cli("verify", NOTHING, "--from", source).code == 2
    assert cli("verify", signer.kappa[7:15], "--from", site).code == 0
    assert "all 64 digits" in cli("verify", signer.kappa[7:15], "--from", f"{url}/site").err
    assert cli("verify", signer.kappa, "--from", f"{url}/site", "--replay").code == 0
    assert "redirects" in cli("verify", signer.kappa, "--from", f"{url}/moved").err
    assert cli("verify", signer.kappa, "--from", f"{url}/down").code == 4
    (site / path_of(outsider.sha256(HONEST.encode()))).write_text(BASELINE)
    for source in (site, f"{url}/site"):
        assert "was altered" in heldapart.verify(signer.kappa, source=source).problems[0]
    assert not list(home.iterdir())
