"""Real audits of real folders: the integration and governance checks, and the review."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support import cli, write
from support.model_server import ModelServer

ESSAY = "The same thirty words are kept in two places, and one of them will drift. " * 3


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def meta(*words):
    return cli("audit", "meta", *words, "--at", "2026-03-18", "--json")


def found(files):
    findings = meta("report", write(Path("d"), files)).json["findings"]
    assert all(f["advice"].startswith(("Change reality: ", "Change the rule: ")) for f in findings)
    return sorted((f["check"], f["path"], f["subject"]) for f in findings)


def test_a_hard_coded_home_path_is_inverse_from_two_real_runs(tmp_path, monkeypatch):
    alice = write(tmp_path / "home/alice", {"notes/rules.md": "Water at dusk."})
    write(tmp_path / "gardener", {"AGENTS.md": f"Follow {alice}/notes/rules.md.\n"})
    for system in ("laptop", "workstation-lg"):
        monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / system))
        assert meta("report", "gardener", "--system", system).code == 0
        shutil.rmtree(alice, ignore_errors=True)
    answer = meta("build", "--aggregation", "cross-system-rater").json["metas"][0]
    ((row),) = answer["findings"]
    assert (row["class"], row["direction"]) == ("inverse", "rule")
    assert row["stances"] == {"laptop": "confirmed", "workstation-lg": "found"}
    assert len({one["signer"] for one in answer["inputs"]}) == 2


def test_what_git_ignores_need_not_exist_and_one_missing_file_is_listed_once():
    page = "See `out/report.json` and `out/guide.md`.\n"
    files = {".gitignore": "*.json\n", "out/keep.txt": "x", "a.md": page, "b.md": f"Now. {page}"}
    subprocess.run(["git", "init", "-q", "d"], check=True)
    assert found(files) == [("I2", "a.md", "out/guide.md"), ("I2", "b.md", "out/guide.md")]
    assert "is not there. Also at b.md:1." in cli("audit", "meta", "report", "d").out


def test_a_windows_home_path_on_a_mounted_disk(tmp_path):
    write(
        tmp_path,
        {"d/AGENTS.md": r"See `C:\Users\alice\My Notes\a.md`.", "c/Users/alice/My Notes/a.md": ""},
    )
    assert meta("report", "d", "--disk", "c").json["findings"] == []
    assert meta("report", "d").json["findings"][0]["check"] == "I2"


def test_i1_contracts():
    files = {
        "pyproject.toml": '[project.scripts]\na = "pkg.cli:main"\nb = "pkg.cli:gone"\nc = "nope:x"',
        "src/pkg/cli.py": "def main(): ...",
        "package.json": '{"main": "index.js", "bin": {"x": "bin/x.js"}}',
        "index.js": "",
        "bundles/web.yaml": "members: [search, mailer]\nparts: [{path: missing.txt}]",
        "search/SKILL.md": "---\nname: search\nrequires: ghost, Web\n---\nSearch.",
    }
    assert [subject for _, _, subject in found(files)] == [
        *("mailer", "missing.txt", "bin/x.js", "nope:x", "pkg.cli:gone", "ghost")
    ]


def test_i2_references():
    text = """\
[ok](docs/a%20b.md#两个-words) [again](docs/a%20b.md#两个-words-1) [self](#top) [web](https://example.org/home/x)
[file](gone.md) [anchor](docs/a%20b.md#nowhere) ![picture][p] `docs/old.md` `example/path.py`
`[in code](x.md)` /home/<user>/x ~/.cache/absent <!-- [hidden](y.md) -->

```
[fenced](z.md)
```

[p]: pic.png
"""
    files = {"README.md": text, "docs/a b.md": "# 两个 *Words*\n\n# 两个 Words\n"}
    expected = ["docs/a b.md#nowhere", "docs/old.md", "gone.md", "pic.png"]
    assert [subject for _, _, subject in found(files)] == expected


def test_i2_in_chinese_and_in_html_but_not_in_placeholders():
    text = '见/home/wang/配置.md，然后继续。<a href="gone.md">x</a>\n\n<p>\n<img src="a%20b.png">\n'
    text += '<!-- <img src="old.png"> -->\n</p>\n\nIt writes /tmp/out.log and /Users/yourname/x.'
    findings = meta("report", write(Path("d"), {"README.md": text})).json["findings"]
    assert sorted((f["line"], f["subject"]) for f in findings) == [
        *((1, "/home/wang/配置.md"), (1, "gone.md"), (4, "a b.png"))
    ]


def test_i6_duplicates():
    files = {
        "a.md": ESSAY,
        "b.md": ESSAY.replace(" ", "\r\n"),
        "LICENSE": ESSAY,
        "x/LICENSE": ESSAY,
    }
    files |= {f"{n}.md": f"---\nname: twin\n---\n{n}" for n in "cd"}
    assert found(files) == [("I6", "b.md", "a.md"), ("I6", "d.md", "c.md")]


def test_i7_dead_declarations():
    files = {
        "README.md": "Set UNREAD_KEY. Uses mail-out.\n\n[unused]: https://example.org\n",
        ".env.example": "READ_KEY=1\nUNREAD_KEY=2\n",
        "app.py": "os.environ['READ_KEY']",
        "manifest.json": '{"provides": ["mail-out", "fax-out"]}',
    }
    assert [subject for _, _, subject in found(files)] == ["UNREAD_KEY", "unused", "fax-out"]


@pytest.mark.parametrize(
    "register",
    [
        {
            "INDEX.md": "| a | v |\n|-|-|\n| `s/a.md` | 1.10 |\n"
            "| [b](s/b.md) | 1.0 |\n| [c](s/c.md) | |"
        },
        {
            "registry.yaml": "all:\n- {path: s/a.md, version: '1.10'}\n"
            "- {path: s/b.md, version: 1.0}\n- path: s/c.md"
        },
    ],
)
def test_k3_registers(register):
    files = {
        "s/a.md": "---\nversion: 1.10\n---\n",
        "s/b.md": "---\nversion: 2.0\n---\n",
        "s/d.md": "d",
    }
    subjects = [subject for check, _, subject in found(files | register) if check == "K3"]
    assert subjects == ["s/b.md", "s/c.md", "s/d.md"]


def test_a_file_that_cannot_be_parsed_is_not_covered():
    result = meta("report", write(Path("d"), {"package.json": "{", "a.md": "x"})).json
    assert result["covered"]["I1"] == ["a.md"]
    assert "package.json" in [gap["path"] for gap in result["not_checked"]]


def test_a_suites_own_checks_join_the_report():
    files = {"manifest.yaml": "targets: [{id: docs, path: text}]", "text/a.md": "One — two."}
    result = meta("report", write(Path("d"), files)).json
    (finding,) = result["findings"]
    assert finding["path"] in result["covered"][finding["check"]]
    assert finding["advice"].startswith("Change reality: ")


def test_what_a_suite_excludes_is_left_out():
    manifest = "targets: [{id: docs, path: ., exclude: [sample/]}]"
    assert found({"manifest.yaml": manifest, "sample/a.md": "[a](gone.md)"}) == []


def test_another_tools_manifest_does_not_stop_the_report():
    files = {"manifest.yaml": "targets: {linux: {arch: x86}}", "a.md": "[a](gone.md)"}
    result = meta("report", write(Path("d"), files)).json
    assert [f["check"] for f in result["findings"]] == ["I2"]
    assert result["not_checked"][-1]["path"] == "manifest.yaml"


def test_discover_finds_rules_here_and_above(tmp_path):
    write(
        tmp_path, dict.fromkeys(["AGENTS.md", "d/CLAUDE.md", "d/docs/adr/1.md", "d/notes.md"], "x")
    )
    rules = meta("discover", "--domain-path", "d").json["rules"]
    assert [tuple(rule.values()) for rule in rules][:3] == [
        *(("control", "CLAUDE.md"), ("decision", "docs/adr/1.md"), ("inherited", "../AGENTS.md"))
    ]


def reply(*critiques):
    rows = [
        {"claim": "They disagree.", "severity": "major", "kind": kind, "confidence": 0.9}
        | {"evidence": [{"file": f"domain/{file}", "line": 1, "quote": q} for file, q in quotes]}
        | {"body": "One must go. Change the rule: keep the second."}
        for kind, *quotes in critiques
    ]
    return json.dumps({"critiques": rows})


def test_two_reviewers_are_compared_on_what_they_really_quoted(monkeypatch):
    rules = {
        "AGENTS.md": "Always use tabs.",
        "CLAUDE.md": "Never use tabs.",
        "z.md": "Test by hand.",
    }
    write(Path("d"), rules | {".env": "TOKEN=hush-hush", "secrets.json": '"hush-hush"'})
    first = reply(
        ("K1", ("AGENTS.md", "Always use tabs"), ("CLAUDE.md", "Never use")),
        ("I4", ("z.md", "Test by hand")),
        ("K2", ("z.md", "words that are not there")),
    )
    with ModelServer([first]) as server:
        server.seat(monkeypatch)
        result = meta("report", "d", "--model", "openai:test").json
    assert all(name in server.requests[0].text for name in ("I3", "I4", "I5", "K1", "K2", "K4"))
    assert "hush-hush" not in server.requests[0].text
    assert [(f["check"], f["source"], f["direction"]) for f in result["findings"]] == [
        *(("I4", "review", "rule"), ("K1", "review", "rule"))
    ]
    assert any("set aside" in gap["reason"] for gap in result["not_checked"])

    Path("r").write_text(reply(("K1", ("CLAUDE.md", "Never use tabs."), ("AGENTS.md", "use tabs"))))
    assert meta("report", "d", "--reply", "r", "--auditor", "other").code == 0
    answer = meta("build", "--aggregation", "interrater").json["metas"][0]
    assert answer["raters_on_reviews"]["jaccard"][0]["value"] == 0.5

    meta("report", "d")
    assert (
        meta("build", "--aggregation", "interrater").json["metas"][0]["classes"]["unverifiable"]
        == 2
    )
    for unusable in ("Looks fine to me!", reply(("contradiction", ("z.md", "Test by hand")))):
        Path("r").write_text(unusable)
        assert meta("report", "d", "--reply", "r", "--auditor", "lazy").code == 2


def test_the_sample():
    assert meta("sample").json["metas"][0]["classes"] == {
        "systemwide": 1,
        "host_specific": 2,
        "inverse": 1,
        "divergent": 2,
        "unverifiable": 1,
    }


def test_the_other_auditors_report_into_the_same_folder():
    for auditor, name in (("agent", "agents"), ("coverage", "coverage-sample")):
        for system in "ab":
            words = ("--reports", "reports", "--system", system, "--at", "2026-03-18")
            cli("audit", auditor, "--sample", *words)
        metas = meta("build", "--aggregation", "cross-system").json["metas"]
        (own,) = (one for one in metas if one["fixed"]["domain"] == name)
        assert own["classes"]["systemwide"] == len(own["findings"]) > 0


def test_history_examples_and_placeholders_are_no_broken_references():
    index = (
        "1. Copy `docs/adr/first.md` to `docs/adr/NNNN-title.md`.\n2. Edit `notes.md`.\n"
        "3. Name it well, e.g. `docs/adr/use-redis.md`.\n\n- `docs/adr/first.md` is the first\n\n"
        "Read `docs/gone.md`.\n\n## Version history\n\nIt was `docs/old.md`.\n"
    )
    files = {
        "CHANGELOG.md": "- Moved `docs/old.md`; see [it](docs/old.md).",
        "docs/index.md": index,
    }
    assert found(files | {"docs/adr/first.md": "# A"}) == [("I2", "docs/index.md", "docs/gone.md")]
