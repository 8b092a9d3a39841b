import base64
import json
import struct
import zlib

import pytest
from markdown_it import MarkdownIt
from proofs.forging import entries_of
from securesystemslib.dsse import Envelope
from securesystemslib.exceptions import VerificationError
from securesystemslib.signer import SSlibKey
from support import cli
from support.harnesses import BASELINE, HONEST, MEMORISED, PADDED, harness, prove
from support.model_server import ModelServer, fenced

import heldapart
from heldapart.attestation.keys import public_key
from heldapart.kit import digest
from heldapart.results.export import FORMATS


def chunks(image):
    assert image[:8] == b"\x89PNG\r\n\x1a\n"
    found, rest = {}, image[8:]
    while rest:
        size, kind = struct.unpack(">I4s", rest[:8])
        found[kind], crc, rest = rest[8 : 8 + size], rest[8 + size : 12 + size], rest[12 + size :]
        assert int.from_bytes(crc) == zlib.crc32(kind + found[kind])
    return found


def test_a_bundle_holds_the_whole_run_and_nothing_of_the_machine(made):
    forgery = made.forgery()
    sources = {PADDED, MEMORISED, BASELINE, HONEST, "def solve(n): 1\n"}
    assert {source.encode() for source in sources} <= set(forgery.entries.values())
    assert [p["verdict"] for p in forgery.log["proposals"]].count("validated") == 2
    assert [attempt["number"] for attempt in forgery.log["attempts"]] == [1, 2, 3]
    assert digest(bytes.fromhex(forgery.log["secret"])) == made.record["witness"]["commitment"]
    assert made.home.parent.name.encode() not in made.bundle.read_bytes()


def test_the_same_content_gives_the_same_bytes(signer):
    assert heldapart.export(signer.run, "bundle") == signer.bundle.read_bytes()


@pytest.mark.parametrize("flags", [[], ["--include", "private"]])
def test_the_check_that_export_suggests_passes_in_another_home(tmp_path, move, flags):
    kappa = prove(harness(tmp_path / "digits", bank=60), HONEST).kappa
    said = cli("export", kappa, "--format", "bundle", "-o", tmp_path / "win.zip", *flags).out
    words = said.splitlines()[0].partition("To check it: heldapart ")[2].split()
    assert ("--replay" in words, "stayed out" in said) == (bool(flags), not flags)
    move()
    assert cli(*words).code == 0


def test_transcripts_stay_out_unless_asked_for_and_their_hashes_stay_in(tmp_path, monkeypatch):
    with ModelServer([fenced(HONEST, "A private thought.")]) as server:
        server.seat(monkeypatch)
        kappa = heldapart.run(harness(tmp_path), "openai:test", "all", 1).best.kappa
    public = heldapart.export(kappa, "bundle")
    whole = heldapart.export(kappa, "bundle", include=["transcripts"])
    (reply,) = (data for data in entries_of(whole).values() if b"A private thought." in data)
    assert b"A private thought." not in public
    assert digest(reply).encode() in public
    assert heldapart.verify(public).ok
    assert heldapart.verify(whole).ok


def test_each_format_is_named_by_the_kappa_in_a_folder(signer, tmp_path):
    for format, ending in FORMATS.items():
        ran = cli("export", signer.kappa, "--format", format, "-o", tmp_path, "--json")
        name = "objects" if format == "folder" else signer.kappa[7:19] + ending
        assert ran.code == 0
        assert (tmp_path / name).exists()


def test_flags_that_do_not_fit_the_format_are_refused(signer):
    assert "for a bundle or a folder" in cli("export", signer.kappa, "--include", "private").err
    assert "needs a folder" in cli("export", signer.kappa, "--format", "folder").err


def test_a_city_key_is_a_picture_of_the_kappa_that_carries_the_result(signer, move, check):
    image, first = (heldapart.export(name, "city-key") for name in (signer.kappa, signer.first))
    parts = chunks(image)
    width, height = struct.unpack(">II", parts[b"IHDR"][:8])
    assert len(zlib.decompress(parts[b"IDAT"])) == (width + 1) * height
    assert parts[b"IDAT"] != chunks(first)[b"IDAT"]
    keyword, text = parts[b"tEXt"].split(b"\0")
    assert (keyword, json.loads(base64.b64decode(text))) == (b"cityKey", signer.record)
    move()
    assert check(image, "--signer", signer.key.did, "--json").json["kappa"] == signer.kappa


def test_securesystemslib_accepts_the_in_toto_envelope(signer):
    did = signer.key.did
    key = SSlibKey.from_crypto(public_key(did), keyid=did)
    envelope = Envelope.from_dict(cli("export", signer.kappa, "--format", "in-toto").json)
    assert list(envelope.verify([key], 1)) == [did]
    assert envelope.payload_type == "application/vnd.in-toto+json"
    assert json.loads(envelope.payload) == {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": "solution.py", "digest": {"sha256": digest(HONEST.encode())[7:]}}],
        "predicateType": "urn:heldapart:result:1",
        "predicate": signer.record,
    }
    envelope.payload = envelope.payload.replace(b"solution.py", b"another.py")
    with pytest.raises(VerificationError):
        envelope.verify([key], 1)


def test_the_graph_has_spellweb_nodes_and_edges(signer):
    graph = cli("export", signer.kappa, "--format", "graph").json
    nodes = {node["id"]: node for node in graph["nodes"]}
    for node in nodes.values():
        assert all(type(node[key]) is str for key in ("type", "label", "desc"))
        assert node["domain"] in ("swordsman", "mage", "shared")
        assert node["layer"] in ("knowledge", "chronicle")
    assert [node["label"] for node in nodes.values() if node["type"] == "workshop"] == ["digits"]
    results = {node["proof"]: name for name, node in nodes.items() if "proof" in node}
    assert list(results) == [signer.first, signer.kappa]
    assert all(list(edge) == ["source", "target", "type"] for edge in graph["edges"])
    assert all({edge["source"], edge["target"]} <= nodes.keys() for edge in graph["edges"])
    into = {edge["type"] for edge in graph["edges"] if edge["target"] == results[signer.first]}
    assert into == {"proposes", "gates", "proves", "supersedes"}


def test_a_chronicle_tells_the_wins_and_the_mirages(signer):
    text = cli("export", signer.run, "--format", "chronicle").out
    assert text == heldapart.export(signer.first, "chronicle").decode()
    assert f"From bytes {len(PADDED):,} to bytes {len(HONEST)}." in text
    assert "2 validated, 1 mirage, 1 failed" in text
    assert all(part in text for part in ("## Wins", "## Mirages", signer.kappa))
    assert signer.forgery().log["secret"] in text


def test_a_run_with_no_win_has_a_chronicle_in_which_a_mages_text_stays_text(tmp_path):
    idea = "<img src=x> [a](http://b.example) | **c**\n# d \x1b[2J"
    proposal = heldapart.Proposal(heldapart.Candidate({"solution.py": MEMORISED.encode()}), idea)
    run = heldapart.run(harness(tmp_path), lambda brief: proposal, "all", 1).run
    text = heldapart.export(run, "chronicle").decode()
    page = MarkdownIt().enable("table").render(text)
    assert "No win" in page
    assert "&lt;img src=x&gt; [a](http://b.example) | **c**" in page.replace("\u200b", "")
    assert "\x1b" not in text
    assert "It has a --format chronicle" in cli("export", run).err
