"""Each branch rule and hard constraint: one change to a workspace that passes."""

import re
from pathlib import Path

import pytest
from support import cli, write
from support.model_server import ModelServer

import heldapart
from heldapart.harnesses.audit.coverage.evidence import rules

ONE, TWO = "The ferry should run hourly in winter.", "Tickets cost 12 crowns, and must not rise."
CALL, TOPIC = "invocations/synthesizer", "topics/ferry.md"
LOG, UNITS, MAP = "02-material-routing-log.md", "material-units.md", "00-source-map.md"
RETURNED, PACKET = f"{CALL}/returned-output.md", f"{CALL}/agent-invocation-packet.md"
GUESS = "All of it belongs under one topic about the ferry."
GOOD = {
    "talk.md": f"Eva: {ONE}\n\nOla: {TWO}\n",
    MAP: "---\nsource: talk.md\nparticipants: [synthesizer]\nskills: [segmentation]\n---\n"
    "| Block | Lines |\n|-|-|\n| B001 | 1 |\n| B002 | 3 |\n",
    "01-topic-map.md": "---\nstatus: confirmed\n---\n- ferry\n",
    UNITS: "| Unit | Source blocks | Type |\n|-|-|-|\n"
    "| MU1 | B001 | idea |\n| MU2 | B002 | fact |\n",
    LOG: "| Unit | Topic | Confidence |\n|-|-|-|\n| MU1 | ferry | high |\n| MU2 | ferry | 0.9 |\n",
    TOPIC: f"# Ferry\n\nMore crossings at the same price (MU1, MU2).\n\n## Source material\n\n"
    f"> {ONE} (B001)\n\n> {TWO} (B002)\n",
    "downstream-task-routing.md": "| Topic | Route | Status |\n|-|-|-|\n| ferry | post | later |\n",
    "run-notes.md": "- Gate 6 confirmed.\n",
    PACKET: "Group the blocks.",
    RETURNED: f"---\ncarrier: subagent\n---\n{GUESS}\n",
    "invocations/segmentation/skill-execution-record.md": "Cut two blocks.",
}
EXIT = {"pass": 0, "fail": 1, "conditional-pass": 3, "blocked": 4}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def audit(*words):
    ran = cli("audit", "coverage", *words, "--json")
    assert ran.code == EXIT[ran.json["result"]]
    assert ran.json["source_disposal"] == "not-approved"
    return ran.json


def workspace(changes, *words):
    """A change is new text, (old, new), or None to take the file away."""
    files = GOOD | {
        name: GOOD[name].replace(*change) if isinstance(change, tuple) else change
        for name, change in changes.items()
    }
    return audit(write(Path("w"), {k: v for k, v in files.items() if v is not None}), *words)


def checks(result):
    return {finding["check"] for finding in result["findings"]}


SIMULATED = ("subagent", "main-session")
EXCLUDED = ("subagent", "main-session\nexcluded: true")
DISPOSAL = {TOPIC: ("# Ferry\n", "# Ferry\n\nThe transcript can now be deleted (MU1).\n")}
BRANCHES = [
    (
        {TOPIC: f"# Ferry\n## Source material\n> {ONE}"},
        "fail",
        {"block-unplaced", "route-untraced"},
    ),
    ({"talk.md": f"Eva: {ONE}\n\nOla: {TWO}\n\nEva: Dogs ride free."}, "fail", {"block-unmapped"}),
    ({"talk.md": (TWO, f"{TWO} Dogs ride free.")}, "fail", {"block-partial"}),
    ({UNITS: None, TOPIC: f"## Source material\n{ONE} {TWO}"}, "fail", {"units-missing"}),
    ({UNITS: None, TOPIC: None}, "blocked", {"units-pending", "input-missing"}),
    ({UNITS: ("B002", "")}, "fail", {"unit-untraced", "unit-absent"}),
    ({LOG: ("| MU2 | ferry | 0.9 |\n", "")}, "fail", {"unit-unrouted"}),
    ({LOG: ("MU2 | ferry", "MU2 | fares")}, "fail", {"route-untraced"}),
    ({TOPIC: ("## Source material", "")}, "fail", {"layer-missing", "block-summarised"}),
    ({TOPIC: (f"> {TWO}", "")}, "fail", {"block-summarised"}),
    ({TOPIC: ("must not rise", "must rise")}, "fail", {"quote-altered"}),
    ({TOPIC: ("(MU1, MU2)", "(MU1, MU7)")}, "fail", {"citation-dangling"}),
    ({TOPIC: (" (MU1, MU2)", "")}, "conditional-pass", {"claim-unsourced"}),
    ({PACKET: None, RETURNED: None}, "fail", {"invocation-missing"}),
    ({"invocations/segmentation/skill-execution-record.md": ""}, "fail", {"invocation-missing"}),
    ({MAP: ("[segmentation]", "[segmentation, routing]")}, "fail", {"invocation-missing"}),
    ({MAP: ("participants: [synthesizer]\n", "")}, "fail", {"invocation-missing"}),
    ({PACKET: None}, "fail", {"invocation-unproven"}),
    ({RETURNED: GUESS}, "fail", {"invocation-unproven"}),
    ({RETURNED: ("carrier", "run: 12345678\ncarrier")}, "fail", {"invocation-unproven"}),
    ({RETURNED: None}, "blocked", {"not-executed"}),
    ({RETURNED: "# Output\n"}, "blocked", {"not-executed"}),
    (
        {RETURNED: None, PACKET: None, f"{CALL}/prompt-to-send.md": "Go."},
        "blocked",
        {"not-executed"},
    ),
    ({RETURNED: None, TOPIC: ("12", "21")}, "blocked", {"not-executed", "quote-altered"}),
    ({RETURNED: SIMULATED}, "fail", {"simulation-included"}),
    ({RETURNED: EXCLUDED}, "conditional-pass", {"simulation-excluded"}),
    ({RETURNED: EXCLUDED, "01-topic-map.md": ("- ferry", GUESS)}, "fail", {"simulation-included"}),
    ({LOG: ("0.9", "0,4")}, "conditional-pass", {"low-confidence"}),
    ({LOG: ("high", "Low")}, "conditional-pass", {"low-confidence"}),
    (
        {LOG: ("MU2 | ferry", "MU2 | excluded: off the subject"), TOPIC: (f"> {TWO}", "")},
        *("conditional-pass", {"block-excluded"}),
    ),
    ({"run-notes.md": "Gate 6 not confirmed."}, "conditional-pass", {"gate-unconfirmed"}),
    ({UNITS: ("fact", "task")}, "conditional-pass", {"writing-bias"}),
    (
        {"downstream-task-routing.md": ("ferry", "bridge")},
        *("conditional-pass", {"downstream-missing", "downstream-unsupported"}),
    ),
    (
        {LOG: ("high", "low"), "downstream/a.md": "---\ntopic: ferry\nstatus: ready\n---\n"},
        *("conditional-pass", {"low-confidence", "downstream-overclaim"}),
    ),
    ({MAP: "---\nparticipants: []\n---\n"}, "blocked", {"input-missing"}),
    ({"talk.md": None}, "blocked", {"input-missing", "summaries-only"}),
    ({MAP: ("Lines", "Summary")}, "blocked", {"summaries-only"}),
    ({LOG: None}, "blocked", {"input-missing"}),
    ({"01-topic-map.md": ""}, "blocked", {"input-missing", "gate-unconfirmed"}),
    (DISPOSAL, "fail", {"disposal-claimed"}),
]


def test_a_whole_workspace_passes_and_gets_three_reports():
    result = workspace({"downstream-task-routing.md": ("later", "ready")})
    assert (result["result"], result["downstream"]) == ("pass", "needs-approval")
    assert [(b["id"], b["status"], b["documents"]) for b in result["blocks"]] == [
        *(("B001", "preserved", [TOPIC]), ("B002", "preserved", [TOPIC]))
    ]
    assert [(u["id"], u["blocks"], u["topics"]) for u in result["units"]] == [
        *(("MU1", ["B001"], ["ferry"]), ("MU2", ["B002"], ["ferry"]))
    ]
    main, *others = (Path(path).read_text() for path in result["reports"])
    assert re.findall(r"(?m)^## (\d+)\.", main) == [str(n) for n in range(1, 11)]
    assert "Distortion Risks" in others[0] and "synthesizer" in others[1]


@pytest.mark.parametrize(("changes", "outcome", "expected"), BRANCHES)
def test_each_branch(changes, outcome, expected):
    result = workspace(changes)
    assert (result["result"], checks(result)) == (outcome, expected)
    is_conditional_fail = outcome == "fail" and "block-summarised" in expected
    assert result["conditional"] == (is_conditional_fail or outcome == "conditional-pass")
    is_held = outcome != "conditional-pass" or bool(
        expected & {"downstream-overclaim", "downstream-unsupported"}
    )
    assert (result["downstream"] == "blocked") == is_held


BERTHS = (
    "# Berths\n\n## Open\n\nUse the north pier.\n\n## Unsafe\n\nUse the south pier.\n\n"
    "| Boat | Adult | Child |\n|-|-|-|\n| Ferry | 12 crowns | 5 crowns |\n"
)
HEADINGS = [
    ({"# Berths": "# Where to moor\n\n## Piers", "## Open": "### 1. Open"}, "pass", set()),
    ({"Adult | Child": "Child | Adult"}, "fail", {"heading-changed"}),
    ({"Open": "X", "Unsafe": "Open", "X": "Unsafe"}, "fail", {"heading-changed"}),
    ({"## Unsafe\n\n": ""}, "fail", {"heading-changed"}),
    ({"Unsafe": "Also fine"}, "conditional-pass", {"heading-lost"}),
    ({"Child": "Dog"}, "conditional-pass", {"heading-lost"}),
]


@pytest.mark.parametrize(("changes", "result", "found"), HEADINGS)
def test_a_block_keeps_the_headings_that_give_it_meaning(changes, result, found):
    derived = BERTHS
    for old, new in changes.items():
        derived = derived.replace(old, new)
    write(Path(), {"source.md": BERTHS, "derived.md": derived})
    answer = cli("audit", "coverage", "source.md", "derived.md", "--json").json
    assert (answer["result"], {f["check"] for f in answer["findings"]}) == (result, found)


def test_every_rule_has_a_branch_above_and_the_same_blanks_in_both_languages():
    tested = set().union(*(expected for _, _, expected in BRANCHES))
    assert set(rules()) == tested | {rule for *_, found in HEADINGS for rule in found}
    for rule in rules().values():
        english, chinese = (set(re.findall(r"{\w+}", rule[key][0])) for key in ("en", "zh"))
        assert english == chinese


def test_a_skill_may_run_in_the_main_session_and_a_denial_is_no_simulation():
    record = {"invocations/segmentation/skill-execution-record.md": "Carrier: main-session"}
    denial = {RETURNED: ("subagent", "subagent\nstatus: not simulated\nsimulation: false")}
    assert workspace(record | denial)["result"] == "pass"


def test_a_person_may_accept_a_risk_but_no_loss_and_no_simulation():
    notes = {"run-notes.md": "Gate 6 confirmed.\n\n- Accepted MU1, B002, synthesizer: I checked.\n"}
    assert workspace(notes | {LOG: ("high", "low")})["result"] == "pass"
    assert workspace(notes | {TOPIC: (f"> {TWO}", "")})["result"] == "fail"
    assert workspace(notes | {RETURNED: SIMULATED})["result"] == "fail"


def test_a_claim_that_the_source_can_go_needs_a_full_pass_and_a_confirmation():
    confirmed = ("--accept", "source-disposal")
    assert workspace(DISPOSAL, *confirmed)["result"] == "pass"
    assert "disposal-claimed" in checks(workspace(DISPOSAL | {LOG: ("high", "low")}, *confirmed))


def test_records_as_headings_and_lists_with_loose_ids():
    changes = {
        MAP: "\ufeff---\r\nparticipants: []\r\n---\r\n"
        f"## B001 Hours\r\n\r\n{ONE}\r\n\r\n## B002\r\n\r\n> {TWO}",
        UNITS: "- **MU1**: more crossings\n  - Source blocks: b-1–b-2\n- MU2 (from B2)\n",
        LOG: "# Log\n\n- MU1 → topics/Ferry.md\n- mu-02: Ferry\n",
    }
    result = workspace(changes)
    assert (result["result"], result["units"][0]["blocks"]) == ("pass", ["B001", "B002"])


def plain(source, derived):
    write(Path(), {"source.md": source, "made/a.md": derived})
    return audit("source.md", "made")


@pytest.mark.parametrize(
    ("derived", "statuses", "expected"),
    [
        (f"# New\n\n- *{TWO}*\n- {ONE.upper()}", ["preserved"] * 2, set()),
        (f'{ONE} {TWO} "The ferry … in winter"', ["preserved"] * 2, set()),
        (ONE, ["preserved", "unplaced"], {"block-unplaced"}),
        (f"{ONE}\n\n<!-- {TWO} -->", ["preserved", "unplaced"], {"block-unplaced"}),
        (
            f"Hourly winter ferries are wanted. {TWO}",
            ["summarised", "preserved"],
            {"block-summarised"},
        ),
        (f"{ONE} {TWO.replace('12', '1.2')}", ["preserved", "altered"], {"quote-altered"}),
        (f"{ONE} Never: {TWO} “the ferry should run daily”", ["preserved"] * 2, {"quote-altered"}),
        (f"{ONE} {TWO} A bridge opens next spring.", ["preserved"] * 2, {"claim-unsourced"}),
    ],
)
def test_plain_markdown(derived, statuses, expected):
    result = plain(f"# Talk\n\n{ONE}\n\n{TWO}\n", derived)
    assert ([block["status"] for block in result["blocks"]], checks(result)) == (statuses, expected)


@pytest.mark.parametrize(
    ("source", "derived", "expected"),
    [
        (GOOD["talk.md"], f"> Ola: {ONE}\n\n> Ola: {TWO}", {"quote-altered"}),
        (GOOD["talk.md"], f"Ola: {ONE}\n\nEva: {TWO}", {"quote-altered"}),
        ("Price: 12\n\nDeposit: 40", "Price: 40\n\nDeposit: 12", {"quote-altered"}),
        (f"Eva: {ONE} {TWO}", f"> Eva: {TWO}\n\n> Eva: {ONE}", set()),
        (f"[00:12:31] Eva: {ONE}\n**Ola** (10:03): {TWO}", f"- Eva: {ONE}\n- {TWO}", set()),
        ("[00:12] 王强：票价不能再涨。", "> 票价不能再涨。", set()),
        ("他们反对的观点：票价应该上涨。", "票价应该上涨。", {"block-summarised"}),
        (f"Not true: {ONE}", ONE, {"block-summarised"}),
        (ONE, f"It is false that {ONE}", {"quote-altered"}),
        (f"Eva: {TWO}\n\nOla: No.", f"{TWO} I have no idea.", {"block-unplaced"}),
        (f"Eva: {TWO}\n\nOla: No.", f"{TWO} Ola: “No.”", set()),
        (ONE, f"> {ONE}\n> — Eva, at the weekly meeting", set()),
        (ONE, f"{ONE}\n\n> [!NOTE]\n> Hourly ferry in winter.", set()),
    ],
)
def test_speakers_stamps_and_short_answers(source, derived, expected):
    assert checks(plain(source, derived)) == expected


def test_the_terminal_says_how_to_accept_a_decision():
    plain(ONE, f"{ONE} A bridge opens next spring.")
    ran = cli("audit", "coverage", "source.md", "made", "--accept", "bridge")
    assert ran.code == 3 and "--accept bridge settles nothing" in ran.err
    (name,) = re.findall(r"\[(\w+)\]", ran.out)
    assert audit("source.md", "made", "--accept", name)["result"] == "pass"


def test_nothing_to_audit_is_no_pass_and_nothing_of_the_users_is_overwritten():
    assert plain("# Only a title\n", ONE)["result"] == "blocked"
    assert plain(ONE, "")["result"] == "fail"
    assert audit("source.md", ".")["result"] == "fail"  # the reports quote it, and do not count
    assert cli("audit", "coverage", "source.md", "source.md").code == 2
    Path("audits/coverage-audit.md").write_text("Mine.")
    assert cli("audit", "coverage", "source.md", "made").code == 2
    assert Path("audits/coverage-audit.md").read_text() == "Mine."


def test_a_chinese_source_gets_its_findings_in_chinese():
    source = "冬天渡轮应该每小时一班。\n\n票价是12元，不能再涨。\n\n码头的屋顶漏水了。\n"
    result = plain(source, "> 冬天渡轮应该每小时一班。\n\n> 票价是20元，不能再涨。\n")
    assert [block["status"] for block in result["blocks"]] == ["preserved", "altered", "unplaced"]
    assert [finding["message"] for finding in result["findings"]] == [
        "B003 未出现在任何派生文档中：“码头的屋顶漏水了。”",
        "“票价是20元，不能再涨。”与 B002 的原文不符：“票价是12元，不能再涨。”",
    ]
    report = Path(result["reports"][0]).read_text()
    assert "## 9. 必需的修复 (Required Repairs)" in report and "请逐字引用。" in report


HARNESS = {
    "note.md": f"{ONE}\n\n\n\n{TWO}\n",
    "gate.py": "from heldapart.kit import *\n\nclass Kept(Gate):\n"
    "    census, uses_baseline = True, False\n"
    "    def cases(self, baseline): return [[Case('ferry', True)]] * 2\n"
    "    def ask(self, candidate, inputs): return [Answer('ferry' in candidate.text())]\n",
    "harness.yaml": "{name: note, goal: Shorten it., artefact: note.md, minimize: bytes, "
    "gate: {class: 'gate.py:Kept'}, gap: {heldApartRule: The gate is out of reach.}}",
}


def test_a_runs_own_ledger(monkeypatch):
    harness, shorter = write(Path("h"), HARNESS), f"{ONE}\n\n{TWO}\n"
    with ModelServer([f"Fewer blank lines.\n\n```\n{shorter}```\n"]) as server:
        server.seat(monkeypatch)
        run = heldapart.run(harness, "openai:test", "all", 1).run
    result = audit("--run", run)
    assert (result["result"], result["invocations"][0]["carrier"]) == ("pass", "openai:test")
    for text, outcome in (("Fewer blank lines.", "pass"), (GUESS, "fail")):
        returned = f"---\ncarrier: openai\nrun: {run}\n---\n{text}"
        assert workspace({RETURNED: returned})["result"] == outcome

    def pretender(brief):
        call = {"model": "openai:test", "prompt": "p", "request": "sha256:0", "reply": "sha256:1"}
        return heldapart.Proposal(brief.parent.with_text(f"{ONE}\n"), calls=[call])

    result = audit("--run", heldapart.run(harness, pretender, "all", 1).run)
    assert [f["check"] for f in result["findings"]] == ["simulation-included", "block-unplaced"]
    waiting = workspace({}, "--run", heldapart.run(harness, "manual", "all", 1).run)
    assert (waiting["result"], checks(waiting)) == ("blocked", {"not-executed"})


def test_the_sample():
    statuses = [block["status"] for block in audit("--sample")["blocks"]]
    assert statuses == ["preserved", "altered", "preserved", "summarised", "unplaced"]


def test_a_workspace_written_in_chinese():
    said = "张伟：票价不能再涨。\n\n李娜：冬天渡轮应该每小时一班。\n"
    changes = {
        "talk.md": said,
        MAP: ("| Block | Lines |", "| 编号 | 行号 |"),
        UNITS: ("| Unit | Source blocks | Type |", "| 编号 | 来源源块 | 类型 |"),
        LOG: "| 编号 | 主题 | 置信度 |\n|-|-|-|\n| MU1 | 渡轮 | 高 |\n| MU2 | 渡轮 | 低 |\n",
        TOPIC: f"# 渡轮\n\n票价不变，班次增加（MU1、MU2）。\n\n## 源材料\n\n{said}",
        "run-notes.md": "Gate 6 已确认。\n",
    }
    (finding,) = workspace(changes)["findings"]
    assert finding["message"] == "MU2 被分配给 ferry，但置信度低。"
    accepted = {"run-notes.md": "Gate 6 已确认。\n\n已接受 MU2：核对过。\n"}
    assert workspace(changes | accepted)["result"] == "pass"
