import difflib

import pytest
from support import cli, write
from support.model_server import ModelServer

FIRST = "The ferry leaves at dawn — or when the tide allows it to leave.\n"
REST = "\nTickets are sold on board by the mate, who takes coins and notes.\n"
PAGE = f"# Ferry\n\n{FIRST}{REST}"
MENDED = PAGE.replace(" —", ",")
APPLY = ("apply", "--approve", "all")


@pytest.fixture
def accepted(audit):
    audit.has({"docs/a.md": PAGE, "docs/b.md": "C1: Tides bound recall\n"})
    audit("intake", "--check", "AP-STY-001")
    assert audit("triage", "--accept", "1").code == 0
    return audit


def verify(audit, after, before=PAGE, name="a.md"):
    diff = difflib.unified_diff(
        before.splitlines(True), after.splitlines(True), f"a/{name}", f"b/{name}"
    )
    write(audit.root, {"fix.patch": "".join(diff)})
    return audit.json("verify", "1", "--patch", audit.root / "fix.patch")["critiques"][0]


@pytest.mark.parametrize(
    ("after", "why"),
    [
        (PAGE + "More.\n", "AP-STY-001 still fails"),
        ("", "deleted"),
        (PAGE.replace(FIRST, ""), "line 3 lost"),
        (
            PAGE.replace(
                FIRST, "Something else stands here now in its place, as long as before.\n"
            ),
            "line 3 lost",
        ),
        (MENDED.replace(REST, ""), "outside the finding"),
        (PAGE.replace(FIRST, f"```\n{FIRST}```\n"), "line 3 lost"),
        (MENDED.replace(REST, f"<!-- {REST} -->\n"), "outside the finding"),
        (PAGE.replace("—", "`—`"), "backticks"),
        (PAGE.replace("—", "&mdash;"), "still fails"),
        ("<!-- audit: allow-file AP-STY-001 because -->\n" + PAGE, "still fails"),
        (MENDED + "\nC1: Salt forgets\n", "AP-REG-001 got worse"),
    ],
)
def test_what_is_no_fix(accepted, after, why):
    outcome = verify(accepted, after)
    assert outcome["state"] == "not-resolved"
    assert why in outcome["reason"]
    assert not accepted.critiques("resolved")


def test_a_patch_of_ones_own(accepted):
    assert "does not apply" in verify(accepted, MENDED, "Other text.\n")["reason"]
    assert "does not apply" in verify(accepted, MENDED, "", "../up.md")["reason"]
    assert verify(accepted, MENDED.replace("on board ", "on board\n"))["state"] == "resolved"
    assert (accepted.root / "docs/a.md").read_text() == PAGE


def test_a_branch_from_the_plan(accepted):
    (step,) = accepted.commit("docs").json("plan")["steps"]
    assert step["branch"].startswith("audit/0001/CRIT-2026-0001-")
    accepted.git("docs", "checkout", "-qb", step["branch"])
    accepted.has({"docs/a.md": MENDED}).commit("docs").git("docs", "checkout", "-q", "main")
    assert accepted("verify").code == 0


def test_a_fix_in_place(accepted):
    assert "no patch" in accepted("verify").out
    (accepted.root / "docs/a.md").unlink()
    assert "deleted" in accepted("verify").out
    assert accepted.has({"docs/a.md": MENDED}, "checks: {AP-STY-001: off}")("verify").code == 1
    assert accepted.has({}, "suite: on")("verify").code == 0


def test_an_agent_patches_a_scratch_copy(accepted):
    accepted.has({"docs/a.md": PAGE.replace("\n", "\r\n")})
    ran = accepted(*APPLY, "--mage", "cmd:sed -i /—/d docs/a.md", "--rounds", "1")
    assert (ran.code, "line 3 lost" in ran.out) == (1, True)
    (outcome,) = accepted.json(*APPLY, "--mage", "cmd:sed -i 's/ —/,/' docs/a.md")["critiques"]
    assert (outcome["state"], outcome["verdicts"]) == ("patched", {"validated": 1})
    accepted.git("docs", "apply", accepted.folder / outcome["patches"][0])
    assert (accepted.root / "docs/a.md").read_bytes() == MENDED.replace("\n", "\r\n").encode()
    assert "in place" in accepted("verify").out


def test_one_critique_too_large_for_the_seat_does_not_stop_the_others(accepted):
    accepted.has({"docs/big.md": "word " * 9000 + "—"})("intake", "--check", "AP-STY-001")
    accepted("triage", "--accept", "2")
    with ModelServer("Idle.") as server:
        seat = f"mage: 'openai:a', base_url: '{server.url}/v1', context_tokens: 4000"
        accepted.has({}, f"seats: {{small: {{{seat}}}}}")
        ran = accepted(*APPLY, "2", "1", "--mage", "small", "--rounds", "1", "--json")
    assert ran.code == 2
    assert [one["state"] for one in ran.json["critiques"]] == ["refused", "not-patched"]


def test_a_manual_seat_pauses_and_carries_on(accepted, home):
    assert accepted(*APPLY, "--mage", "manual").code == 3
    (answer,) = home.rglob("*.reply.md")
    answer.write_text(f"A comma.\n\n```markdown\n{MENDED}```\n")
    assert accepted(*APPLY, "--mage", "manual").code == accepted("verify").code == 0


def test_a_collision_is_resolved_by_renumbering_to_a_registered_id(audit):
    page = "# B\n\nC1: Salt forgets\n\nAs C1 says, and C1 again.\n"
    audit.has({"docs/a.md": "C1: Tides bound recall\n", "docs/b.md": page})("intake")
    audit("triage", "--accept", "1")
    assert (
        "dropped" in verify(audit, page.replace("C1: Salt forgets\n", ""), page, "b.md")["reason"]
    )
    assert "AP-REG-003 got worse" in verify(audit, page.replace("C1", "C2"), page, "b.md")["reason"]
    register = "entries: [{id: C1, title: Tides bound recall}, {id: C2, title: Salt forgets}]"
    audit.has({"audit/registry/conjectures.yaml": register})
    assert verify(audit, page.replace("C1", "C2"), page, "b.md")["state"] == "resolved"


def test_a_fix_in_the_register_alone(audit):
    audit.has({"docs/a.md": "See C1.\n", "audit/registry/conjectures.yaml": "entries: []"})
    audit("intake", "--check", "AP-REG-003")
    audit("triage", "--accept", "1")
    assert audit("verify").code == 1
    (audit.folder / "registry/conjectures.yaml").unlink()
    assert "could not check" in audit("verify").out
    assert audit.has({"audit/registry/conjectures.yaml": "entries: [{id: C1}]"})("verify").code == 0


def test_a_missing_file_is_added(audit):
    audit.has(
        {"docs/a.md": "Text.\n"}, "targets: [{id: docs, path: ../docs, role: implementation}]"
    )
    audit("intake", "--check", "AP-LIC-001")
    audit("triage", "--accept", "1")
    assert audit(*APPLY, "--mage", "cmd:echo Apache License 2.0 > docs/LICENSE").code == 0
    assert audit("verify").code == 0


def test_breaking_a_file_does_not_mend_it(audit):
    before = '{"version": "1.1", "a": 2}\n'
    audit.has({"docs/x_v1_0.json": before})("intake", "--check", "AP-VER-001")
    audit("triage", "--accept", "1")
    assert (
        "could not check" in verify(audit, before.replace("}", ""), before, "x_v1_0.json")["reason"]
    )


def test_a_proposal_waits_unless_the_person_says_otherwise(accepted):
    words = ("apply", "--mage", "cmd:sed -i 's/ —/,/' docs/a.md")
    ran = accepted(*words)
    assert (ran.code, "heldapart review" in ran.out) == (3, True)
    assert cli("review", "--accept-all").code == accepted(*words).code == 0


def test_a_file_may_take_the_name_of_its_version(audit):
    audit.has({"docs/x_v1_0.json": '{"version": "1.1"}'})("intake", "--check", "AP-VER-001")
    audit("triage", "--accept", "1")
    path = (audit.root / "docs/x_v1_0.json").rename(audit.root / "docs/x.json")
    assert "deleted" in audit("verify").out
    path.rename(audit.root / "docs/x_v1_1.json")
    assert audit("verify").code == 0


@pytest.mark.parametrize(
    "rule",
    [
        "waivers: [{check: AP-STY-001, reason: Never mind.}]",
        "checks: {AP-STY-001: {scope: [b.md]}}",
        "style: {banned: [delve]}",
    ],
)
def test_loosening_the_rules_is_no_fix(accepted, rule):
    assert "only the rules" in accepted.has({}, rule)("verify").out
    assert accepted.has({"docs/a.md": MENDED})("verify").code == 0


def test_pointing_an_accepted_critique_elsewhere_is_no_fix(accepted):
    (path,) = accepted.critiques("accepted")
    path.write_text(path.read_text().replace("path: a.md", "path: b.md"))
    assert "edited after it was accepted" in accepted("verify").out


def test_other_work_near_a_quotation_does_not_resolve_it(audit):
    page = "It seats 40 — or so. It leaves at dawn.\n"
    evidence = {"target": "docs", "path": "a.md", "line": 1, "quote": "seats 40 — or"}
    audit.has({"docs/a.md": page}).critique(claim="It seats 30", evidence=[evidence])
    audit("triage", "--accept", "1")
    assert "unchanged" in verify(audit, page.replace(" —", ","), page)["reason"]
    for nearby in (page.replace(" —", ","), page.replace("dawn", "noon")):
        assert "unchanged" in audit.has({"docs/a.md": nearby})("verify").out
    assert audit.has({"docs/a.md": page.replace("40", "30")})("verify").code == 0


def test_a_critique_may_name_its_places_in_prose(audit):
    audit.has({"docs/a.md": PAGE}).critique(claim="It leaves at noon", source="review")
    (path,) = audit.critiques("open")
    path.write_text(path.read_text() + "See `a.md:3`, not gone.md:1 or a.md line 90.\n")
    (decided,) = audit.json("triage", "--accept", "1")["decided"]
    assert [(e["path"], e["line"]) for e in decided["evidence"]] == [("a.md", 3)]
    assert verify(audit, PAGE.replace("dawn", "noon"))["state"] == "resolved"
    audit.critique(2, claim="It is dull")("triage", "--accept", "2")
    assert "add `evidence`" in audit("verify").out


def test_a_fault_that_comes_back_is_filed_again(accepted):
    verify(accepted, MENDED)
    assert "Is its patch merged?" in accepted("intake", "--check", "AP-STY-001").out
    accepted.has({"docs/a.md": MENDED + "\nA new — dash.\n"})("intake", "--check", "AP-STY-001")
    assert len(accepted.critiques("open")) == 1
