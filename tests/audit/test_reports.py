import gzip
import json
import tomllib
from pathlib import Path

import jsonschema
import pytest
from support import ROOT, cli

from heldapart.harnesses.audit.findings import Check, Finding
from heldapart.harnesses.audit.folder import Folder
from heldapart.harnesses.audit.registers import Registers
from heldapart.harnesses.audit.sarif import as_sarif

DASH = {"docs/a.md": "One — two.\n"}
CLASH = {"docs/a.md": "C1: Tides bound recall\n", "docs/b 🧙.md": "C1: Salt [forgets](x) — fast\n"}


def test_sarif_is_valid(audit):
    audit.has(
        CLASH | {"docs/logo.png": b"\x89PNG\0\0\0\rIHDR\xff\0"},
        "waivers: [{check: AP-STY-001, reason: A quotation.}]",
    )
    ran = audit("check", "--format", "sarif")
    schema = gzip.decompress(
        (Path(__file__).parent / "data/sarif-2.1.0-rtm.5.json.gz").read_bytes()
    )
    jsonschema.validate(sarif := json.loads(ran.out), json.loads(schema))
    (run,) = sarif["runs"]
    assert ran.code == 1
    assert len(run["tool"]["driver"]["rules"]) == 13
    assert all(r["fullDescription"] and r["help"] for r in run["tool"]["driver"]["rules"])
    (result,) = run["results"]  # GitHub would show the waived one as an open alert
    assert "A quotation." in json.dumps(run["invocations"])
    assert result["partialFingerprints"]["primaryLocationLineHash"]
    assert result["message"]["text"].endswith("Also at [b 🧙.md:1](1).")
    place = result["relatedLocations"][0]["physicalLocation"]["artifactLocation"]
    assert place["uri"] == "docs/b%20%F0%9F%A7%99.md"
    assert "logo.png" in json.dumps(run["invocations"])


def test_sarif_keeps_within_githubs_limits():
    rule = Check("MY-1", "minor", "Long. " * 300, lambda suite: [])
    (run,) = as_sarif([Finding("docs", "a.md", 0, r"\[a](1)")] * 25_002, [rule])["runs"]
    assert len(run["results"]) == 25_000
    assert "last 2 findings" in json.dumps(run["invocations"])
    assert len(run["tool"]["driver"]["rules"][0]["fullDescription"]["text"]) == 1000
    assert run["results"][0]["message"]["text"] == r"\\\[a\](1)"


def test_fingerprints_outlast_moved_lines(audit):
    before = [finding["fingerprint"] for finding in audit.has(CLASH).json("check")["findings"]]
    audit.has({name: f"# Title\n\n{text}" for name, text in CLASH.items()})
    assert [finding["fingerprint"] for finding in audit.json("check")["findings"]] == before
    assert len(set(before)) == 2


def test_a_baseline_fails_only_on_what_is_new(audit, tmp_path):
    baseline = tmp_path / "baseline.json"
    assert audit.has(CLASH)("check", "--write-baseline", baseline).code == 0
    assert audit("check", "--baseline", baseline).code == 0
    audit.has({"docs/b 🧙.md": CLASH["docs/b 🧙.md"] + "\nOne — more.\n"})
    ran = audit("check", "--baseline", baseline, "--json")
    assert (ran.code, ran.json["known"]) == (1, 1)
    assert [finding["check"] for finding in ran.json["findings"]] == ["AP-STY-001"]


def test_exit_status_follows_severity(audit):
    assert audit.has(DASH)("check").code == 0
    assert audit("check", "--fail-on", "style").code == 1
    assert audit.has({}, "checks: {AP-STY-001: {severity: blocker}}")("check").code == 1
    assert not audit.has({}, "checks: {AP-STY-001: off}").json("check")["findings"]
    assert not audit.has({}, "checks: {AP-STY-001: {roles: narrative}}").json("check")["findings"]
    assert json.loads((audit.folder / "benchmarks/last-check.json").read_text())["format"] == 1


def test_inline_waivers_need_a_reason(audit):
    text = (
        "<!-- audit: allow AP-STY-001 a quotation -->\nOne — two.\n"
        "Three — four. <!-- audit: allow AP-STY-001 -->\n"
        "C1: Salt forgets <!-- audit: allow AP-REG-001: an old numbering -->\n"
    )
    answer = audit.has({"docs/a.md": text, "docs/b.md": "C1: Tides bound recall"}).json("check")
    assert [(f["check"], f["line"], f["count"]) for f in answer["findings"]] == [
        ("AP-STY-001", 3, 1)
    ]
    assert {waived["reason"] for waived in answer["waived"]} == {"a quotation", "an old numbering"}
    assert "gives no reason" in answer["notes"][0]


def test_checks_plug_in(audit):
    plugin = (
        "from heldapart.harnesses.audit.findings import check\n"
        "@check('MY-1', 'blocker', 'Pages have titles.', ['*.md'])\n"
        "def titled(suite):\n"
        "    return [d.finding(1, 'No title.') for d in suite.documents if d.text[0] != '#']\n"
    )
    audit.has(
        {"docs/a.md": "x\nTODO\n```\nTODO\n```", "docs/b.txt": "TODO", "audit/mine.py": plugin},
        "plugins: [mine.py]\nchecks: {NO-TODO: {forbid: TODO}}",
    )
    found = [(f["check"], f["severity"], f["line"]) for f in audit.json("check")["findings"]]
    assert found == [("MY-1", "blocker", 1), ("NO-TODO", "major", 2)]
    assert "MY-1 raised IndexError" in audit.has({"docs/empty.md": ""})("check").err


@pytest.mark.parametrize(
    ("manifest", "said"),
    [
        ("waivers: [{check: AP-STY-001}]", "line 2: `waivers.0.reason` is missing"),
        ("waivers: [{check: AP-STY-001, reason: ' '}]", "should not be empty"),
        ("waivers: [{check: AP-STY-01, reason: x}]", "Did you mean `AP-STY-001`"),
        ("checks: {AP-STY-9: off}", "there is no check"),
        ("licenses: {}", "Did you mean `licences`"),
        ("claims: {pattern: '('}", "not a regular expression"),
        ("claims: {pattern: '(?i)c1'}", "not a regular expression"),
        ("version: 2\nnovelty: 1", "Upgrade heldapart"),
        ("targets: [{id: ../up, path: .}]", "an id is made of"),
        ("targets: [{id: a, path: .}, {id: A, path: .}]", "two targets"),
        ("targets: [{id: a, path: ., mirrors_from: b}]", "not another target"),
        ("targets: [{id: a, kind: pin, cid: bafkreiabc}]", "a whole `cid`"),
        ("targets: []", "is empty"),
    ],
)
def test_a_wrong_manifest_gets_one_clear_message(audit, manifest, said):
    ran = audit.has(DASH, manifest)("check")
    assert ran.code == 2
    assert said in ran.err
    assert "manifest.yaml, line" in ran.err


def test_documents_cannot_drive_the_terminal(audit):
    ran = audit.has({"docs/a.md": "C1: Tides \x1b[2Jbound", "docs/\x1b[1mb.md": "C1: Salt"})(
        "check"
    )
    assert "AP-REG-001" in ran.out
    assert "\x1b" not in ran.out


def test_init_audits_the_folder_that_it_is_in(audit, monkeypatch):
    audit.has({"docs/adr.md": "# ADR-1: Use Kafka\n", "docs/sub/b.md": "ADR-1: Drop the cache\n"})
    monkeypatch.chdir(audit.root / "docs")
    assert cli("audit", "init").code == 0
    assert cli("audit", "init").code == 2
    monkeypatch.chdir("sub")
    first = cli("audit", "check", "--json").json
    cli("audit", "cycle")
    assert len(first["findings"]) == 1
    assert cli("audit", "check", "--json").json["findings"] == first["findings"]


def test_the_known_suite_is_not_checked_before_a_sync(tmp_path):
    cli("audit", "init", "--suite", "agentprivacy", "-C", tmp_path / "suite")
    ran = cli("audit", "check", "--offline", "--json", "-C", tmp_path / "suite")
    assert ran.code == 4
    assert sum(not gap["path"] and not gap["check"] for gap in ran.json["not_checked"]) == 13
    assert {check["state"] for check in ran.json["checks"]} == {"not-checked"}


def test_this_projects_register_holds_its_version():
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert Registers.read(Folder(ROOT)).lineages["heldapart"].current == version
