import hashlib
import os
import shutil
import subprocess

import pytest

from heldapart.harnesses.audit.targets.cids import DAG_PB, Cid, file_block
from heldapart.harnesses.audit.targets.sites import BROWSERS

DASH = "Café — naïve.\n"


def gaps(answer):
    return {gap["path"]: gap["reason"] for gap in answer["not_checked"] if not gap["idle"]}


def test_odd_files_neither_crash_nor_vanish(audit):
    readable = {
        "bom.md": DASH.encode("utf-8-sig"),
        "crlf.md": DASH.replace("\n", "\r\n").encode(),
        "utf16.md": DASH.encode("utf-16"),
        "bare16.md": DASH.encode("utf-16-le"),
        "windows.md": DASH.encode("cp1252"),
        "☀️⊥🌙 (1).MD": DASH.encode(),
        os.fsdecode(b"caf\xe9.md"): DASH.encode(),
    }
    audit.has({f"docs/{name}": data for name, data in readable.items()})
    audit.has({"docs/blob.md": bytes(range(256)), "outside.md": DASH})
    audit.has({"docs/damaged.md": "Café.".encode() + b"\xff"})
    docs = audit.root / "docs"
    (docs / "link.md").symlink_to("../outside.md")
    (docs / "loop").symlink_to(".")
    (docs / "broken").symlink_to("nowhere")
    os.mkfifo(docs / "pipe.md")
    with (docs / "huge.md").open("wb") as file:
        file.truncate(17 << 20)
    answer = audit.json("check")
    assert [finding["count"] for finding in answer["findings"]] == [1] * len(readable)
    assert set(gaps(answer)) == {"blob.md", "link.md", "loop", "broken", "pipe.md", "huge.md"}
    assert len(answer["notes"]) == 2
    assert "damaged.md is not UTF-8; it was read as windows-1252" in " ".join(answer["notes"])
    assert {c["id"]: c["state"] for c in answer["checks"]}["AP-STY-003"] == "not-checked"
    assert audit("check", "--format", "sarif").code == audit("cycle").code == 0


def test_unpushed_work_is_read_and_never_written(audit):
    audit.has({"docs/a.md": "Fine.", "docs/gone.md": DASH, "docs/.gitignore": "build/"}).commit(
        "docs"
    )
    (audit.root / "docs/gone.md").unlink()
    audit.has({"docs/a.md": DASH, "docs/new.md": DASH, "docs/build/out.md": DASH})
    before = audit.snapshot("docs")
    assert audit.places("AP-STY-001") == [("a.md", 1), ("new.md", 1)]
    audit("cycle")
    assert audit.snapshot("docs") == before


def test_excludes_read_as_gitignore_does(audit):
    files = {f"docs/{name}": DASH for name in ("a.md", "in/b.md", "in/Keep.md", "out/c.md")}
    audit.has(files, "targets: [{id: docs, path: ../docs, exclude: ['*', '!*/', '!keep.md']}]")
    assert audit.places("AP-STY-001") == [("in/Keep.md", 1)]


def test_a_git_url_is_cloned_pulled_and_missed(audit):
    url = (audit.root / "docs").as_uri()
    audit.has({"docs/a.md": "Fine."}, f"targets: [{{id: docs, url: '{url}'}}]").commit("docs")
    assert audit("check").code == 4
    assert audit("sync").code == audit("check").code == 0
    audit.has({"docs/a.md": DASH}).commit("docs")("sync")
    assert audit.places("AP-STY-001") == [("a.md", 1)]
    shutil.rmtree(audit.root / "docs")
    assert audit("sync").code == 4
    ran = audit("check", "--json")
    assert ran.code == 4
    assert {check["state"] for check in ran.json["checks"]} == {"not-checked"}


def test_somebody_elses_workspace_folder_is_left_alone(audit):
    audit.has(
        {"audit/workspace/docs/mine.txt": "mine"}, "targets: [{id: docs, url: 'file:///none'}]"
    )
    assert audit("sync").code == 2
    assert (audit.folder / "workspace/docs/mine.txt").exists()


def test_sites(audit, serve):
    html = b"<h1>T</h1><script>'\xe2\x80\x94'</script>"
    html += b"<table><tr><td>C1</td><td><p>Tides bound recall</td></table>"
    stranger = serve({"/": html})
    site = serve({"/": "/page", "/page": html, "/away": f"{stranger.url}/", "/app": b"<div></div>"})
    sites = {"site": "/", "away": "/away", "app": "/app", "lost": "/lost"}
    manifest = "targets:\n- {id: saved, kind: site, snapshot: saved.html}\n" + "".join(
        f"- {{id: {name}, kind: site, url: '{site.url}{path}'}}\n" for name, path in sites.items()
    )
    audit.has({"audit/saved.html": "<p>C1: Salt forgets</p>"}, manifest)
    states = [target["state"] for target in audit.json("sync")["targets"]]
    assert states == ["local", "synced", *["unreachable"] * 3]
    found = audit.json("check")["findings"]
    assert [(f["target"], f["related"][0]["target"]) for f in found] == [("saved", "site")]
    assert not stranger.asked


def test_a_rendered_site(audit, serve, tmp_path):
    if not (browser := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("no browser")
    # Whether this machine can run the browser is asked of the browser, not of the audit.
    words = ["--headless", "--disable-gpu", "--disable-background-networking", "--dump-dom"]
    words += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile"]
    words += ["--no-sandbox"] if os.geteuid() == 0 else []
    tried = subprocess.run([browser, *words, "about:blank"], capture_output=True, timeout=60)
    if tried.returncode and b"sandbox" in tried.stderr.lower():
        pytest.skip("the browser has no usable sandbox on this machine")
    site = serve({"/": b"<body><script>document.body.append('made \\u2014 late')</script>"})
    audit.has({}, f"targets: [{{id: app, kind: site, fetch: rendered, url: '{site.url}/'}}]")
    (synced,) = audit.json("sync")["targets"]
    assert synced["state"] == "synced", synced["detail"]
    assert [finding["evidence"] for finding in audit.findings("AP-STY-001")] == ["made — late"]


def test_content_ids_match_published_ones():
    assert str(Cid.of(b"hello")) == "bafkreibm6jg3ux5qumhcn2b3flc3tyu6dmlb4xa7u5bf44yegnrjhc4yeq"
    known = Cid.parse("QmT78zSuBmuS4z925WZfrqQ1qHaJ56DQaTfyMUF7F8ff5o")
    assert known.names(file_block(b"hello world\n"))


def test_pins_are_hashed(audit, serve):
    live, altered, dead, busy = (str(Cid.of(text)) for text in (b"1", b"2", b"3", b"4"))
    wrapped = "QmT78zSuBmuS4z925WZfrqQ1qHaJ56DQaTfyMUF7F8ff5o"
    first = serve({f"/ipfs/{altered}": b"x", f"/ipfs/{live}": b"x", f"/ipfs/{busy}": 429})
    second = serve({f"/ipfs/{live}": b"1", f"/ipfs/{wrapped}?format=raw": b"hello world\n"})
    unnamed = serve({})
    text = f"`{live}`\n{unnamed.url}/ipfs/{altered}\n{dead}\n{busy}\n{wrapped}\n"
    text += f"did:webvh:Qm{'a' * 44} bafkreiabc…wxyz"
    answer = audit.has({"docs/a.md": text}).json("check", "--check", "AP-PIN-001")
    assert (answer["findings"], len(answer["not_checked"])) == ([], 5)
    audit.has({}, f"gateways: [{first.url}/ipfs/, {second.url}]")("check", "--offline")
    assert not first.asked
    answer = audit.json("check", "--check", "AP-PIN-001")
    assert [(f["line"], f["message"].split(".")[0]) for f in answer["findings"]] == [
        (2, f"{altered} does not match its hash"),
        (3, f"{dead} is on no gateway"),
    ]
    assert [gap["reason"].split(":")[0] for gap in answer["not_checked"]] == [busy]
    assert not unnamed.asked


def test_a_pinned_folder_is_fetched_block_by_block(audit, serve):
    def node(kind, links):
        packed = [
            b"\x0a\x24\x01"
            + bytes([c.codec])
            + b"\x12\x20"
            + c.sha256
            + b"\x12"
            + bytes([len(n)])
            + n
            for n, c in links
        ]
        block = (
            b"".join(b"\x12" + bytes([len(p)]) + p for p in packed)
            + b"\x0a\x02\x08"
            + bytes([kind])
        )
        cid = Cid(DAG_PB, hashlib.sha256(block).digest())
        pages[f"/ipfs/{cid}?format=raw"] = block
        return cid

    pieces = [b"One \xe2\x80", b"\x94 two."]
    pages = {f"/ipfs/{Cid.of(piece)}": piece for piece in pieces}
    file = node(2, [(b"", Cid.of(piece)) for piece in pieces])
    manifest = f"targets: [{{id: spec, kind: pin, cid: %s, gateways: '{serve(pages).url}'}}]"
    assert audit.has({}, manifest % node(1, [(b"..", file)]))("sync").code == 4
    assert audit.has({}, manifest % node(1, [(b"a.md", file)]))("sync").code == 0
    assert audit.places("AP-STY-001") == [("a.md", 1)]
    pages[f"/ipfs/{Cid.of(pieces[1])}"] = b"other"
    assert audit("sync").code == audit("check").code == 4
