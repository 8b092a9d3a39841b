"""Every critique can be closed: by a rename, a new file, the register, or a person's word."""

import pytest

APPLY = ("apply", "--approve", "all", "--rounds", "1", "--mage")
TIDES = '{\n"version": "2.1.0",\n"note": "The ratio 38/63 is within 2% of 1/φ."\n}\n'
RENAME = """diff --git a/tides_v2_0_0.json b/tides_v2_1_0.json
similarity index 100%
rename from tides_v2_0_0.json
rename to tides_v2_1_0.json
"""
PLAN = "# Plan\n\nC1: Tides bound recall.\n\nThe id C1 is occupied. See fares.md for prices.\n"


def quoting(quote):
    return [{"target": "docs", "path": "plan.md", "line": 5, "quote": quote}]


@pytest.fixture
def misnamed(audit):
    audit.has({"docs/tides_v2_0_0.json": TIDES, "fix.patch": RENAME})
    audit("intake", "--check", "AP-VER-001")
    audit("triage", "--accept", "1")
    return audit


def test_a_patch_may_rename_a_file_that_has_other_findings(misnamed):
    assert misnamed("verify", "--patch", misnamed.root / "fix.patch").code == 0


def test_what_could_not_be_checked_before_a_rename_does_not_hold_it_up(audit):
    cid = "bafkreibm6jg3ux5qumhcn2b3flc3tyu6dmlb4xa7u5bf44yegnrjhc4yeq"
    audit.has({"docs/tides_v2_0_0.json": f'{{"version": "2.1.0", "pin": "{cid}"}}'})
    audit("intake", "--check", "AP-VER-001")
    audit("triage", "--accept", "1")
    (audit.root / "docs/tides_v2_0_0.json").rename(audit.root / "docs/tides_v2_1_0.json")
    assert audit("verify").code == 0


def test_a_seat_may_rename_a_file(misnamed):
    seat = "cmd:mv docs/tides_v2_0_0.json docs/tides_v2_1_0.json"
    (outcome,) = misnamed.json(*APPLY, seat)["critiques"]
    assert outcome["state"] == "patched", outcome
    misnamed.git("docs", "apply", misnamed.folder / outcome["patches"][0])
    assert [path.name for path in (misnamed.root / "docs").iterdir()] == ["tides_v2_1_0.json"]
    assert misnamed("verify").code == 0


def test_a_decision_record_is_renumbered_in_place(audit):
    text = "# 2. Use Redis\n\nWe keep sessions in Redis, since they are small and short-lived.\n"
    files = {"docs/0002-a-queue.md": "# 2. A queue\n", "docs/0002-use-redis.md": text}
    audit.has(files, "claims: {pattern: 'ADR-\\d+'}")("intake")
    audit("triage", "--accept", "1")
    (audit.root / "docs/0002-use-redis.md").unlink()
    assert "deleted" in audit("verify").out
    assert audit.has({"docs/0003-use-redis.md": text.replace("2.", "3.")})("verify").code == 0


def test_a_rename_hides_no_other_fault(audit):
    audit.has({"docs/a.md": "One — two.\n"})("intake", "--check", "AP-STY-001")
    audit("triage", "--accept", "1")
    (audit.root / "docs/a.md").rename(audit.root / "docs/b.md")
    assert audit("verify").code == 1


def test_a_finding_of_a_missing_file_is_no_mirage(audit):
    audit.has({"docs/a.md": "x"}, "targets: [{id: docs, path: ../docs, role: implementation}]")
    audit("intake", "--check", "AP-LIC-001")
    assert [critique["mirage"] for critique in audit.json("triage")["open"]] == [""]
    assert audit("triage", "--accept", "1").code == 0
    assert audit.has({"docs/LICENSE": "Apache License 2.0"})("verify").code == 0


@pytest.mark.parametrize("evidence", [quoting("See fares.md"), []])
def test_the_file_that_a_critique_asks_for_closes_it(audit, evidence):
    audit.has({"docs/plan.md": PLAN})
    audit.critique(claim="There is no fares.md", scope="docs", evidence=evidence)
    audit("triage", "--accept", "1")
    assert audit.has({"docs/other.md": "Other work.\n"})("verify").code == 1
    assert audit.has({"docs/fares.md": "# Fares\n\n12 crowns.\n"})("verify").code == 0


def test_an_edit_to_the_entry_that_a_critique_names_closes_it(audit):
    def register(*entries):
        return audit.has({"audit/registry/conjectures.yaml": f"entries: [{', '.join(entries)}]"})

    register("{id: C1, title: Tides bound recall}").has({"docs/plan.md": PLAN})
    audit.critique(claim="The register does not mark C1 so", evidence=quoting("C1 is occupied"))
    audit.critique(2, claim="C1 is false", evidence=quoting("The id C1"))
    audit("triage", "--accept", "1", "--accept", "2")
    assert register("{id: C1, title: Tides bound recall}", "{id: C2}")("verify", "1").code == 1
    outcomes = register("{id: C1, title: Tides bound recall, status: occupied}").json("verify")
    assert [one["state"] for one in outcomes["critiques"]] == ["resolved", "not-resolved"]
    assert audit("status").code == 0


def test_an_accepted_critique_can_be_withdrawn(misnamed):
    assert "--reject ID" in misnamed("verify").out
    ran = misnamed("triage", "--withdraw", "1", "--reason", "The name is in a contract.")
    assert "`waivers`" in ran.out
    assert misnamed.json("status")["critiques"]["rejected"] == 1
    assert misnamed("status").code == 0


def test_a_rejected_collision_stops_blocking_but_a_new_claim_does_not(audit):
    audit.has({"docs/a.md": "C1: Tides bound recall", "docs/b.md": "C1: The sea limits memory"})
    audit("intake")
    assert audit("check").code == 1
    audit("triage", "--reject", "1", "--reason", "One claim.")
    ran = audit("check", "--json")
    assert (ran.code, ran.json["waived"][0]["reason"][-10:]) == (0, "One claim.")
    assert audit.has({"docs/b.md": "C1: Fares rise with distance"})("cycle").code == 1
    assert len(audit.critiques("open")) == 1


def test_an_unsealed_rejection_clears_nothing(audit):
    audit.has({"docs/a.md": "C1: Tides bound recall", "docs/b.md": "C1: Salt forgets"})("intake")
    (path,) = audit.critiques("open")
    audit.has({"audit/critiques/rejected/1.md": path.read_text().replace(": open", ": rejected")})
    path.unlink()
    assert audit("check").code == 1


def test_every_accept_counts_and_each_fix_lowers_the_backlog(audit):
    audit.has({f"docs/{name}.md": "Dawn — or noon, or so.\n" for name in "abc"})
    audit("intake", "--check", "AP-STY-001")
    assert len(audit.json("triage", "--accept", "1", "2", "--accept", "3")["decided"]) == 3
    first = audit.json("cycle")
    second = audit.has({"docs/a.md": "Dawn, or noon, or so.\n"}).json("cycle")
    assert (first["backlog"], second["backlog"], second["change"]) == (6, 4, 0)
    assert "The backlog is 4, down 2" in audit("status").out


def test_a_branch_that_git_could_not_make_is_reported(audit):
    audit.has({"docs/a.md": "Dawn.\n"}).commit("docs").has({"docs/a.md": "Dawn — or noon.\n"})
    audit("intake", "--check", "AP-STY-001")
    audit("triage", "--accept", "1")
    ran = audit(*APPLY, "cmd:sed -i 's/ —/,/' docs/a.md")
    assert (ran.code, "No branch was made in docs: git apply" in ran.out) == (0, True)
