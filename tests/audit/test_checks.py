import json

import pytest
from support import SHARED, needs_shared

from heldapart.harnesses.audit.targets.cids import Cid

SIGNATURE = "(⚔️⊥⿻⊥🧙)😊"
VERSIONS = "audit/registry/versions.yaml"


@needs_shared
def test_the_real_corpus(audit):
    audit.has({}, f"targets: [{{id: corpus, url: {json.dumps(str(SHARED / 'corpus'))}}}]")
    ran = audit("check", "--json")
    by_check = {}
    for finding in ran.json["findings"]:
        by_check.setdefault(finding["check"], []).append(finding)
    assert ran.code == 1
    assert len(by_check["AP-STY-001"]) == 42
    assert [(f["path"], f["line"]) for f in by_check["AP-VER-001"]] == [
        ("blades/privacymage_grimoire_v10_2_0.json", 2)
    ]
    assert {f["message"].split()[0] for f in by_check["AP-REG-001"]} == {"C8", "C14"}
    assert all("2.4" in finding["message"] for finding in by_check["AP-STY-003"])
    entered = audit.json("intake")
    assert entered["disputed"] == ["C8", "C14"]
    assert {"C2", "C5"} < set(entered["entered"])
    assert len(audit.findings("AP-REG-001")) == 2
    (figure,) = by_check["AP-STY-003"]
    assert len(figure["related"]) == 4
    (orphans,) = audit.findings("AP-REG-003")
    assert orphans["message"] == "C17, C22-C55 are not in the register."
    assert not audit.findings("AP-VER-003")


def test_the_four_known_findings_need_no_registry(audit):
    audit.has(
        {
            "docs/notes.md": "One — two — three.\n\n**C40:** Existence-Leak\n",
            "docs/city/README.md": "| C40 | Zcash dual-ledger preserves Eight Properties | 70% |\n",
            "docs/privacymage_grimoire_v10_2_0.json": '{"a":{"version":"1"},\n"version":"10.2.1"}',
            "docs/tomes/ALL_THE_TOMES_LIST.md": "# All the tomes\n\nCurrent head: **v1.2.4**\n",
            "docs/tomes/v1.7.1/act.md": "An act.\n",
        }
    )
    found = {
        (f["check"], f["path"], f["line"], f["count"]) for f in audit.json("check")["findings"]
    }
    assert found == {
        ("AP-STY-001", "notes.md", 1, 2),
        ("AP-REG-001", "city/README.md", 1, 2),
        ("AP-VER-001", "privacymage_grimoire_v10_2_0.json", 2, 1),
        ("AP-VER-002", "tomes/ALL_THE_TOMES_LIST.md", 3, 1),
    }


def test_every_check_fires_once(audit, serve):
    old, lost = str(Cid.of(b"old")), str(Cid.of(b"lost"))
    gateway = serve({f"/ipfs/{old}": b"old"})
    audit.has(
        {
            "docs/a.md": "A — b.\n\n38/63 is within 2% of 1/φ.\n\nC1: Salt forgets\n\n"
            "C2: Moons delegate\n\nSee C3.\n\nAtlas is currently at v1.0.\n\n"
            "Atlas v1.5 adds maps.\n\n"
            f"Pinned at ipfs://{lost}\n",
            "docs/chronicle.md": "Unsigned.\n",
            "docs/atlas_v2_0.json": '{"version": "2.1"}',
            "docs/act.md": "The act.\n",
            "site/copy/act.md": "The other act.\n",
            "audit/registry/conjectures.yaml": "entries:\n- {id: C1, title: Tides bound recall}\n"
            "retired: [C2]\n",
            VERSIONS: f"atlas: {{current: 2.0, lineage: [1.0], pinned_cid: {old}, "
            "pinned_version: 1.0}",
        },
        f"gateways: {gateway.url}\ntargets:\n- {{id: docs, path: ../docs}}\n"
        "- {id: site, path: ../site, role: implementation, mirrors_from: [docs]}\n",
    )
    answer = audit.json("check")
    assert len(answer["checks"]) == 13
    assert sorted(f["check"] for f in answer["findings"]) == sorted(
        c["id"] for c in answer["checks"]
    )


def test_a_check_with_nothing_to_compare_says_so_and_does_not_pass(audit):
    ran = audit.has({"docs/a.md": "Nothing to see.\n"})("check", "--json")
    assert ran.code == 0
    assert [c["id"] for c in ran.json["checks"] if c["state"] == "pass"] == ["AP-STY-001"]
    reasons = {gap["check"]: gap["reason"] for gap in ran.json["not_checked"]}
    assert len(reasons) == 12
    assert all(reason.startswith("Nothing to compare: ") for reason in reasons.values())


def test_em_dashes_count_in_prose_only(audit):
    text = (
        "```\na — b\n~~~\n—\n```\n`—` and\n| — | x |\n> ~~~\n> —\n> ~~~\nreal — one &mdash; two\n"
    )
    (finding,) = audit.has({"docs/a.md": text, "docs/a.py": "# —"}).findings("AP-STY-001")
    assert (finding["line"], finding["count"]) == (11, 2)


def test_house_style_is_configuration(audit):
    audit.has({"docs/a.md": "Simply — put.\nSimplyfied.\n"}, "style: {banned: [simply]}")
    assert [f["message"] for f in audit.findings("AP-STY-001")] == ['1 × "simply" in prose.']


def test_signatures(audit):
    endings = {
        "bare": SIGNATURE,
        "dressed": "**( ⚔ ⊥ ⿻ ⊥ 🧙 ) 😊**\n\n---\nCC BY-SA 4.0 · someone",
        "fenced": f"```\n{SIGNATURE}\n```",
        "x-face": "(⚔️⊥⿻⊥🧙)🙂",
        "x-early": f"{SIGNATURE}\n\nMore text.",
    }
    files = {f"docs/chronicles/{name}.md": f"Text.\n\n{end}\n" for name, end in endings.items()}
    audit.has(files | {"docs/x-bound.md": "---\nsignature: none\n---\nText.", "docs/free.md": "x"})
    assert [(f["path"], f["message"]) for f in audit.findings("AP-STY-002")] == [
        ("chronicles/x-early.md", "It does not end with the signature."),
        ("chronicles/x-face.md", "The signature is altered."),
        ("x-bound.md", "It does not end with the signature."),
    ]


def test_within_is_recomputed(audit):
    lines = [
        "21/34 ≈ 0.618 sits within ~2% of 1/φ.",
        "b/63 is within 2% of 1/φ.",
        "On 3/4 we came within 5% of our target.",
        "22/7 is within 0.1% of π.",
        "The share is 38/63, which is\nwithin 2% of phi.",
        "3/4 is within 1% of 0.8.",
    ]
    messages = [
        f["message"] for f in audit.has({"docs/a.md": "\n\n".join(lines)}).findings("AP-STY-003")
    ]
    assert messages == [
        '38/63 is 2.4% from 1/φ, not "within 2%".',
        '3/4 is 6.25% from 0.8, not "within 1%".',
    ]


@pytest.mark.parametrize(
    ("name", "version", "is_flagged"),
    [
        ("a_v3_1_0.json", '"v3.1.0"', False),
        ("a_v3_1.json", '"3.1.4"', False),
        ("a_v1_10.json", "1.10", False),
        ("a-v3.1.0-canonical.json", '"3.1.0-canonical"', False),
        ("a_v3_1_0_some_title.json", '"3.1.1"', True),
        ("a_v3_1_2.json", '"3.1"', True),
        ("plan-v27-tests.json", '"2.1"', False),
        ("report_2026_01.json", '"7"', False),
    ],
)
def test_a_name_against_its_version(audit, name, version, is_flagged):
    audit.has({f"docs/{name}": f'\ufeff{{"version": {version}}}'})
    assert bool(audit.findings("AP-VER-001")) == is_flagged


def test_broken_json_is_not_checked(audit):
    answer = audit.has({"docs/a_v1_0.json": "{"}).json("check", "--check", "AP-VER-001")
    assert answer["checks"][0]["state"] == "not-checked"


def test_head_claims(audit):
    wrong = [
        "The atlas grimoire is currently at **v3.1.0**",
        "`atlas_grimoire_v3_1_0.json` — **current head**",
        "Grimoire JSON v3.1.0 is the canonical source",
        "**Canonical Version:** Tide Model V2.2",
        "`atlas_grimoire_v3_2_0.json` (file content is v3.1.2)",
        "Atlas v3.1.0-canonical",
        "## Current Version\n| Atlas | v3.1.0 |\n\n## Other",
    ]
    right = [
        "The grimoire is currently at v1.7.1",
        "Atlas is currently at v3.2",
        "Python is currently at v3.11",
        "`harbour_v3_0_0.json` (file content is v3.0.2)",
        "Atlas v3.1.0 was the current head",
        "Atlas v3.1.0 added maps",
        "- Atlas v3.1.0-canonical",
        "## History\nAtlas is currently at v3.1.0",
    ]
    files = {f"docs/wrong-{n}.md": text for n, text in enumerate(wrong)}
    files |= {f"docs/right-{n}.md": text for n, text in enumerate(right)}
    files["docs/2026-01-02-log.md"] = wrong[0]
    files[VERSIONS] = (
        "artifacts:\n  atlas_grimoire: {current: 3.2.0, lineage: [3.1.0]}\n"
        "  city_grimoire: {current: 1.7.1}\n  tide_model: {current: V2.10}\n"
    )
    flagged = [path for path, _ in audit.has(files).every_place("AP-VER-002")]
    assert flagged == [f"wrong-{n}.md" for n in range(len(wrong))]


def test_phantom_versions(audit):
    text = "PVM V5.4 and V5.4.\nThe V5.5 framing.\nVertex V38.\nNode v5.9 works.\nPVM V7 is next.\n"
    audit.has({"docs/a.md": text, VERSIONS: "- {id: PVM, current: V5.4, lineage: [V5]}"})
    assert audit.places("AP-VER-003") == [("a.md", 2), ("a.md", 5)]


def test_mirrors(audit):
    files = {"docs/tomes/one.md": "A b.\nC d.\n", "site/content/one.md": "A   b. C\r\nd.\n\n"}
    files |= {"docs/tomes/two.md": "A b.\nC d.\n", "site/content/two.md": "A b.\n\nC e.\n"}
    files |= {"docs/README.md": "Docs.", "site/README.md": "Site.", "docs/tomes/three.md": "x"}
    manifest = (
        "targets:\n- {id: docs, path: ../docs}\n- {id: site, path: ../site, mirrors_from: [%s]}"
    )
    assert audit.has(files, manifest % "docs").places("AP-MIR-001") == [("content/two.md", 3)]
    audit.has({}, manifest % "{target: docs, paths: {tomes: content}}")
    assert audit.places("AP-MIR-001") == [("tomes/three.md", 1), ("content/two.md", 3)]


def test_a_pin_is_stale_when_its_file_changes(audit):
    content = '{"version": "1.0"}'
    entry = f"atlas: {{current: 1.0, pinned_cid: {Cid.of(content.encode())}}}"
    assert not audit.has({"docs/atlas_v1_0.json": content, VERSIONS: entry}).findings("AP-PIN-002")
    (finding,) = audit.has({"docs/atlas_v1_0.json": content + " "}).findings("AP-PIN-002")
    assert finding["message"].startswith("Re-pin due for atlas")


def test_licences(audit):
    stated = [
        "**License:** CC BY-SA 4.0",
        '---\nlicense: "CC-BY-SA-4.0"\n---\nText',
        "Text\n\nCC BY-SA 4.0 · name · date",
        "## License\n\nCreative Commons Attribution-ShareAlike 4.0",
    ]
    files = {f"docs/{n}.md": text for n, text in enumerate(stated)}
    files |= {"docs/x-mit.md": "T\nLicense: MIT", "docs/x-none.md": "A book under CC BY-SA 4.0."}
    files |= {
        "app/LICENSE": "  Apache License\n  Version 2.0, January 2004",
        "lib/LICENSE": "MIT License",
    }
    manifest = (
        "targets:\n- {id: docs, path: ../docs, role: narrative}\n"
        "- {id: app, path: ../app, role: implementation}\n"
        "- {id: lib, path: ../lib, role: implementation}\n"
    )
    found = [(f["target"], f["path"]) for f in audit.has(files, manifest).findings("AP-LIC-001")]
    assert found == [("docs", "x-mit.md"), ("docs", "x-none.md"), ("lib", "LICENSE")]
    audit.has({}, manifest + "licences: {files: {}, repos: {implementation: MIT}}")
    assert [finding["target"] for finding in audit.findings("AP-LIC-001")] == ["app"]
