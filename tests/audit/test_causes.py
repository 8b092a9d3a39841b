"""One finding for one cause, and ids and versions as other projects write them."""

import json

import pytest
from support import cli

ADRS = "claims: {pattern: '(?:ADR|RFC)[- ]#?\\d{1,4}|C\\d{1,4}'}"
REGISTER = "audit/registry/conjectures.yaml"


def messages(audit, check):
    return [finding["message"] for finding in audit.findings(check)]


def test_a_range_is_one_finding_with_its_places(audit):
    files = {"docs/a.md": "C1: Tides bound recall\n\nC20: Salt forgets", "docs/b.md": "C18-C37."}
    audit.has(files | {"docs/c.md": "See C18–37, and C50."})("intake")
    assert messages(audit, "AP-REG-003") == ["C18, C19, C21-C37, C50 are not in the register."]
    assert "Also at docs/c.md:1" in audit("check").out


@pytest.mark.parametrize(
    ("held", "register", "expected"),
    [
        ([1, 2, 4], "", [("minor", "ADR-3,")]),
        ([1, 17, 92], "", [("minor", "ADR-3,")]),
        ([], "", [("minor", "ADR-3,")]),
        ([], "entries: [{id: ADR-1, title: Tides}]", [("major", "ADR-3"), ("major", "ADR-40")]),
    ],
)
def test_an_id_that_may_be_defined_elsewhere_is_minor(audit, held, register, expected):
    files = {f"docs/adr/{n:04}-choice.md": "# Choice" for n in held}
    audit.has(files | {"docs/a.md": "See ADR 3 and ADR 40.", REGISTER: register}, ADRS)
    found = audit.findings("AP-REG-003")
    assert [(f["severity"], f["message"].split()[0]) for f in found] == expected


@pytest.mark.parametrize(
    ("name", "text", "collides"),
    [
        ("0002-use-redis/README.md", "# Use Redis", True),
        ("0002-review-every-change.md", "# Review every change", True),
        ("0002-implementation-plan.md", "# Steps", False),
        ("0002-amendment-on-retries.md", "# Retries", False),
        ("0002.1-retries.md", "# Retries", False),
        ("0002-old-name.md", "Moved to [here](0002-use-a-queue.md).", False),
        ("0000-draft-b.md", "# Another draft", False),
        ("0003.md", "No title.", False),
    ],
)
def test_a_companion_of_a_numbered_file_is_no_collision(audit, name, text, collides):
    files = {"docs/adr/0002-use-a-queue.md": "# Use a queue", "docs/adr/0000-a.md": "# A draft"}
    audit.has(files | {f"docs/adr/{name}": text}, ADRS).json("intake")
    assert bool(audit.findings("AP-REG-001")) == collides


def test_the_internets_rfcs_and_a_reserved_number_are_no_fault(audit):
    files = {f"docs/rfcs/{n:04}-choice.md": "# Choice" for n in (1, 3)}
    files |= {"docs/a.md": "- RFC 9110: Status codes\n\nRFC 2 is reserved. Dates follow RFC 3339."}
    audit.has(files | {"docs/b.md": "- RFC 9110: Retry headers"}, ADRS)("intake")
    found = audit.json("check")["findings"]
    assert [(f["severity"], f["message"].split()[0]) for f in found] == [("minor", "RFC-2")]


def test_the_templates_number_is_no_citation(audit):
    files = {
        "docs/rfcs/0001-choice.md": "# Choice",
        "docs/a.md": "Start from RFC-0000, as RFC 1 did.",
    }
    audit.has(files, ADRS)("intake")
    assert not audit.json("check")["findings"]


def test_a_title_gives_a_numbered_file_its_letters(audit):
    files = {"docs/old/RFCD-0010_Layout.md": "# RFC-0010/Layout", "docs/a.md": "See RFC 10."}
    assert audit.has(files, ADRS).json("intake")["entered"] == ["RFC-0010"]
    assert not audit.json("check")["findings"]


@pytest.mark.parametrize(("label", "blockers"), [("", 0), ("Conjecture ", 2)])
def test_init_leaves_out_ids_that_each_page_numbers_for_itself(audit, label, blockers):
    pages = {"a": ("Tides bound recall", "Salt forgets"), "b": ("Login service", "Billing page")}
    for name, (one, two) in pages.items():
        audit.has({f"docs/{name}.md": f"## {label}C1: {one}\n\n## {label}C2: {two}\n"})
    folder = ("-C", audit.root / "docs")
    assert ("leaves out C1" in cli("audit", "init", *folder).out) == (not blockers)
    assert cli("audit", "check", "--json", *folder).json["counts"]["blocker"] == blockers


@pytest.mark.parametrize(
    "band",
    [
        "| Id | Claim |\n|-|-|\n| C2-C20 | The harbour family |",
        "## C2–C20: The harbour family",
        "- **C2 to C20:** The harbour family",
    ],
)
def test_intake_enters_a_band(audit, band):
    audit.has({"docs/a.md": band, "docs/b.md": "All of C2–C20.\n\nC5: Salt forgets"})
    assert audit.json("intake")["entered"] == ["C5", "C2-C20"]
    assert "title: The harbour family" in (audit.root / REGISTER).read_text()
    assert not audit.json("check")["findings"]


def test_a_band_can_be_retired(audit):
    audit.has({"docs/a.md": "C5: Salt forgets", REGISTER: "retired: [C4-C6]"})
    assert audit.places("AP-REG-002") == [("a.md", 1)]


def test_one_wrong_figure_is_one_critique_that_needs_every_place_mended(audit, tmp_path):
    wrong = "The fill ratio of the harbour, 38/63, is within 2% of 1/φ.\n"
    audit.has({f"docs/{n}.md": wrong for n in range(23)})
    (finding,) = audit.findings("AP-STY-003")
    assert (finding["count"], len(finding["related"])) == (23, 22)
    (baseline := tmp_path / "earlier.json").write_text(json.dumps(audit.json("check")))
    assert audit("check", "--baseline", baseline).code == 0
    assert len(audit.json("intake", "--check", "AP-STY-003")["critiques"]) == 1
    audit("triage", "--accept", "1")
    audit.has({f"docs/{n}.md": wrong.replace("2%", "3%") for n in range(21)})
    assert audit.findings("AP-STY-003")[0]["fingerprint"] == finding["fingerprint"]
    assert audit("verify").code == 1
    audit.has({f"docs/{n}.md": wrong.replace("2%", "3%") for n in (21, 22)})
    assert audit("verify").code == 0


def test_file_names_define_ids(audit):
    files = {
        "docs/adr/0001-use-postgres.md": "# 1. Use Postgres\n",
        "docs/adr/0001-use-postgres.fr.md": "# Utiliser Postgres\n",
        "docs/adr/0002-use-a-queue.md": "# Use a queue\n\nSee ADR 1, ADR #001 and ADR-0009.\n",
        "docs/adr/0002-use-redis.md": "# Use Redis\n\nAs RFC 2119 says, in a C3 instance.\n",
        "docs/adr/adr-template.md": "Superseded by ADR-0123.\n",
        "docs/adr/2026-01-05-notes.md": "[ADR-0044] is elsewhere.\n\n[ADR-0044]: https://a.example\n",
        "docs/billing/adr-0001-round-half-up.md": "# Round half up\n",
    }
    answer = audit.has(files, ADRS).json("intake")
    assert (answer["disputed"], answer["undefined"]) == (["ADR-0002"], ["ADR-0009"])
    assert audit.every_place("AP-REG-001") == [
        ("adr/0002-use-a-queue.md", 1),
        ("adr/0002-use-redis.md", 1),
    ]
    assert messages(audit, "AP-REG-003") == ["ADR-0009 is not in the register."]


def test_a_lineage_is_read_from_its_own_page_and_nothing_else_is_blamed(audit):
    files = {
        "docs/tide-model.md": "# Tide Model\n\n**Version:** V5.4\n\n## History\n\n"
        "| Version | Change |\n|-|-|\n| V5.3 | first |\n| V5.4 | second |\n",
        "docs/notes.md": "The Tide Model V5.4 is ours. Tide Model V5.3 came first.\n\n"
        "| `harbour-docs/whitepaper` (current V5.2) | fine |\n\nThe Business Model v5.9.\n",
        "docs/harbour-skills-v5/a.md": "# Skill\n",
        "docs/MILESTONE_V5_3.md": "# Done\n",
        "docs/adr-063-zod-v4-1.md": "# Zod\n",
        "docs/zod.md": "ADR 063 Zod v4.2 is in use.\n",
        "docs/wire_v1_2.go": "package wire\n",
    }
    assert audit.has(files).json("intake")["artifacts"] == ["tide_model"]
    assert not audit.json("check")["findings"]
    audit.has({"docs/b.md": "The Tide Model is currently at V5.3.\n\nTide Model V5.9 adds wind.\n"})
    assert audit.places("AP-VER-002") == [("b.md", 1)]
    assert audit.places("AP-VER-003") == [("b.md", 3)]


def test_intake_writes_no_empty_register(audit):
    audit.has({"docs/a.md": "Nothing to enter."})("intake")
    assert not (audit.folder / "registry").exists()


def test_namesakes_that_differ_need_no_declaration(audit):
    files = {"a/fares_v1_0.json": '{"fare": 12}', "b/data/fares_v1_0.json": '{"fare": 15}'}
    files |= {f"{t}/package.json": f'{{"name": "{t}", "version": "1.0.0"}}' for t in "ab"}
    files |= {f"{t}/guide.md": f"# Guide\n\nVersion: 2.1\n\nPier {t}.\n" for t in "ab"}
    audit.has(files, "targets: [{id: a, path: ../a}, {id: b, path: ../b}]")
    assert audit.places("AP-MIR-001") == [("fares_v1_0.json", 1), ("guide.md", 5)]


@pytest.mark.parametrize(
    ("stated", "is_flagged"),
    [
        ("## License\n\nMIT", True),
        ("Released under the GPL.", True),
        ("## Licence\n\nDocs are CC BY 4.0, and code is Apache-2.0.", False),
        ("It wraps a library from MIT.", False),
    ],
)
def test_a_readme_against_the_licence_file(audit, stated, is_flagged):
    files = {
        "docs/README.md": f"# Ferry\n\n{stated}\n",
        "docs/LICENSE": "Apache License\nVersion 2",
    }
    assert bool(audit.has(files).findings("AP-LIC-001")) == is_flagged


def test_a_pdf_is_not_text(audit):
    answer = audit.has({"docs/a.md": "x", "docs/b.pdf": "%PDF-1.4\n1 0 obj\n"}).json("check")
    assert answer["files"] == 1
    assert "A PDF is not text." in [gap["reason"] for gap in answer["not_checked"]]


def test_init_then_cycle_has_no_house_style_and_files_the_blockers(audit):
    files = {"docs/0001-a-queue.md": f"{RECORD}A queue — now", "docs/0001-redis.md": RECORD}
    audit.has(files | {"docs/chronicle.md": "Unsigned."})
    folder = ("-C", audit.root / "docs")
    cli("audit", "init", *folder)
    ran = cli("audit", "cycle", *folder)
    assert (ran.code, "Next: heldapart audit triage" in ran.out) == (1, True)
    assert "Findings: 1 blocker." in ran.out
    cli("audit", "cycle", *folder)
    (waiting,) = cli("audit", "triage", "--json", *folder).json["open"]
    assert waiting["claim"] == "ADR-0001 is bound to different claims"


def test_a_failed_git_listing_is_reported(audit):
    answer = audit.has({"docs/a.md": "x", "docs/.git": "gitdir: nowhere"}).json("check")
    assert any("git ls-files" in gap["reason"] for gap in answer["not_checked"])


RECORD = "# A choice\n\nStatus: accepted\n"


@pytest.mark.parametrize(
    ("folder", "second", "texts", "collides"),
    [
        ("adr", "use-redis", (RECORD, RECORD), True),
        ("billing", "use-redis", (RECORD, RECORD), True),
        ("billing", "use-redis", ("# A page", "# A page"), False),
        ("prompts", "use-redis", (RECORD, RECORD), False),
        ("adr/archive", "use-redis", (RECORD, RECORD), False),
        ("adr", "use-redis", (RECORD, "# How we did it"), False),
        ("adr", "followup-01-retries", (RECORD, RECORD), False),
        ("adr", "phase2a-retries", (RECORD, RECORD), False),
    ],
)
def test_only_a_record_claims_its_number(audit, folder, second, texts, collides):
    names = (f"docs/{folder}/adr-0002-{slug}.md" for slug in ("use-a-queue", second))
    audit.has(dict(zip(names, texts, strict=True)), ADRS).json("intake")
    assert bool(audit.findings("AP-REG-001")) == collides


@pytest.mark.parametrize(("page", "severity"), [("a", "blocker"), ("b", "minor")])
def test_a_record_without_a_file_surely_clashes_only_within_one_log(audit, page, severity):
    files = {"docs/a.md": "## RFC-001: Block retention\n\n", "docs/b.md": ""}
    files[f"docs/{page}.md"] += "## RFC-001: Storage engines\n"
    audit.has(files, ADRS).json("intake")
    assert [found["severity"] for found in audit.findings("AP-REG-001")] == [severity]


@pytest.mark.parametrize(
    ("page", "text"), [("a.md", "Formerly ADR 3."), ("archive/a.md", "See ADR 3.")]
)
def test_a_former_number_is_minor(audit, page, text):
    files = {f"docs/adr/{n:04}-choice.md": "# Choice" for n in (1, 2, 4)}
    audit.has(files | {f"docs/{page}": text}, ADRS).json("intake")
    assert [found["severity"] for found in audit.findings("AP-REG-003")] == ["minor"]


def test_names_of_files_prove_no_version_wrong_and_a_version_may_be_of_what_follows(audit):
    text = "Atlas v2.5 has maps.\n\n# Atlas\n\nThe current v1 shell stays.\n"
    audit.has({"docs/atlas-v2.2.md": "# Atlas", "docs/a.md": text}).json("intake")
    found = audit.json("check")["findings"]
    assert {(f["check"], f["severity"]) for f in found} == {("AP-VER-003", "minor")}


CLASH = {"docs/adr/0002-use-a-queue.md": RECORD, "docs/adr/0002-use-redis.md": RECORD}


def test_the_clashes_of_one_folder_are_one_finding_and_one_critique(audit):
    audit.has(CLASH | {"docs/adr/0003-tides.md": RECORD, "docs/adr/0003-salt.md": RECORD}, ADRS)
    (found,) = audit.findings("AP-REG-001")
    assert (found["severity"], len(found["related"])) == ("blocker", 3)
    assert "ADR-0002, ADR-0003" in found["advice"]
    assert len(audit.json("intake", "--check", "AP-REG-001")["critiques"]) == 1
    audit("triage", "--reject", "1", "--reason", "They stay.")
    assert audit("check").code == 0
    audit.has({"docs/adr/0004-wind.md": RECORD, "docs/adr/0004-rain.md": RECORD})
    assert audit("check").code == 1


@pytest.mark.parametrize(
    ("name", "text", "severity"),
    [
        ("README.md", "0002-use-a-queue.md", "blocker"),
        ("README.md", "0002-use-a-queue.md, 0002-use-redis.md", "minor"),
        ("0002-use-redis.md", RECORD + "It reviews 0002-use-a-queue.md.", "minor"),
        ("0002-use-redis.md", RECORD + "https://example.org/rfcs/pull/2", "minor"),
        ("0002-use-redis.md", RECORD + "https://example.org/rfcs/pull/0002", "minor"),
        ("0002-use-redis.md", RECORD + "https://example.org/rfcs/pull/20", "blocker"),
        ("0340-tides.md", RECORD, "minor"),
    ],
)
def test_a_clash_that_is_known_or_numbered_elsewhere_is_minor(audit, name, text, severity):
    audit.has(CLASH | {f"docs/adr/{name}": text}, ADRS)
    assert [found["severity"] for found in audit.findings("AP-REG-001")] == [severity]


@pytest.mark.parametrize("slug", ["A-retries", "003-challenger"])
def test_an_addendum_or_a_review_of_two_records_is_no_rival(audit, slug):
    audit.has({f"docs/rfc/RFC-002-{name}.md": RECORD for name in ("queue", slug)}, ADRS)
    assert not audit.findings("AP-REG-001")


def test_a_version_in_a_working_link_is_not_missing(audit):
    text = "[Atlas v2.5](old/v2.5.md)\n\n[Atlas v2.6](old/v2.6.md)\n"
    audit.has({"docs/atlas-v2.2.md": "# Atlas", "docs/a.md": text, "docs/old/v2.5.md": "x"})(
        "intake"
    )
    assert audit.places("AP-VER-003") == [("a.md", 3)]


@pytest.mark.parametrize(("folder", "collides"), [("docs", True), ("docs/prompts", False)])
def test_four_digits_make_a_record_outside_a_folder_of_work(audit, folder, collides):
    files = {f"{folder}/0002-{slug}.md": "# A choice" for slug in ("use-a-queue", "use-redis")}
    assert bool(audit.has(files, ADRS).findings("AP-REG-001")) == collides
