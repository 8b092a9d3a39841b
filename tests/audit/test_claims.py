import pytest

from heldapart.harnesses.audit.manifest import Claims
from heldapart.harnesses.audit.reading.claims import read_claims
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.likeness import Scales, wording

REGISTER = "audit/registry/conjectures.yaml"


def read(text, name="a.md"):
    return read_claims(Document("docs", name, text.encode()), Claims())


@pytest.mark.parametrize(
    "text",
    [
        "| C21 | Tides bound recall | ~40% | active | core | notes.md |",
        "| ID | Status | Claim |\n|--|--|--|\n| **C21** | fine | Tides bound recall |",
        "| C21: Tides bound recall | Conjecture | 15-25% confidence |",
        "### Tides bound recall Conjecture (C21)",
        "## Conjecture C21\n\nTides bound recall.",
        "## C21: Tides bound recall",
        "**C21:** Tides bound recall.",
        "**C21** — Tides bound recall",
        "**C21 Conjecture:** Tides bound recall. And more.",
        "3. **C21 — Tides bound recall (Tale 4):** and so on",
        "- C21 Tides bound recall (~40%) · C22 Salt forgets",
        "We propose Conjecture C21: Tides bound recall.",
    ],
)
def test_definitions(text):
    first = read(text).definitions[0]
    assert (first.id, first.title) == ("C21", "Tides bound recall")


def test_definitions_in_data():
    text = '"C21": {\n"name": "Tides", "confidence": "~40%"},\n'
    text += 'label: "C22 · Salt", conjectureId: "C22"'
    assert [(d.id, d.title) for d in read(text, "a.ts").definitions] == [
        ("C21", "Tides"),
        ("C22", "Salt"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "C21 (~40%) still holds.",
        "**C21 Status:** RESOLVED by the bound",
        "1. **C21 Validation:** Is it right?",
        "- C21 (96 vs 64) is RESOLVED",
        "C21/C22 (was C9)",
        "C21-C29 are new",
        "- C21–C29: the new batch",
        "| C21 | Resolved | see below |",
        "| ID | Change |\n|--|--|\n| C21 | Raised after the trial |",
        "C21: collision between the two registers",
    ],
)
def test_citations_bind_no_claim(text):
    reading = read(text)
    assert not reading.definitions
    assert "C21" in reading.citations


@pytest.mark.parametrize(
    "text",
    [
        "- C40 Cities network",
        "color: #C4A265 under CC0",
        "The next free is C97.",
        "We draw the C4 model in ISO C99.",
        "```\nC21: Tides bound recall\n```",
        "### C0: Groundwork\n### C1: The header\n**C2 — Update the README**",
    ],
)
def test_what_only_looks_like_an_id(text):
    reading = read(text)
    assert (reading.definitions, reading.citations) == ([], {})


@pytest.mark.parametrize("joint", ["-", "–", " to ", " through "])
def test_a_range_cites_each_id(joint):
    assert set(read(f"See C21{joint}C23.").citations) == {"C21", "C22", "C23"}


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Memory of a chain grows logarithmically", "M(t) should be logarithmic", True),
        ("Zero-knowledge proofs shrink logs", "ZKP for logs", True),
        ("潮汐限制了记忆的长度", "记忆长度受潮汐约束", True),
        ("Weights are independent", "Weights are not independent", False),
        ("Trust is additive", "Trust is multiplicative", False),
        ("Use PostgreSQL", "Use Kafka", False),
    ],
)
def test_likeness(one, other, same):
    assert Scales().alike(wording(one), wording(other)) == same


def test_other_ids_and_namespaces(audit):
    files = {"docs/a.md": "# ADR-12: Use PostgreSQL", "app/b.md": "- ADR-12: Remove the queue"}
    manifest = "claims: {pattern: 'ADR-\\d+'}\n"
    manifest += "targets:\n- {id: docs, path: ../docs}\n- {id: app, path: ../app%s}"
    assert len(audit.has(files, manifest % "").every_place("AP-REG-001")) == 2
    assert not audit.has({}, manifest % ", namespace: APP").findings("AP-REG-001")


def test_the_register_decides_who_is_wrong(audit):
    audit.has(
        {
            "docs/a.md": "C1: Tides bound recall\n\nCM-C1: Moons delegate\n\nC2: Salt forgets",
            "docs/b.md": "C1: Rivers carry reasons\n\nC2: Stones remember",
            "docs/c.md": "C1: The sea limits memory",
            REGISTER: "entries:\n"
            "- {id: C1, title: Tides bound recall, also: The sea limits memory}\n"
            "- {id: C2, title: Salt forgets, status: occupied}\n"
            "- {title: New, namespace: proposed}",
        }
    )
    assert ("b.md", 1) in (places := audit.places("AP-REG-001"))
    assert not {("a.md", 1), ("c.md", 1)} & set(places)
    assert audit.places("AP-REG-002") == [("b.md", 3)]
    assert [f["message"] for f in audit.findings("AP-REG-003")] == ["CM-C1 is not in the register."]


def test_intake_enters_what_is_plain_and_files_what_is_not(audit):
    audit.has(
        {
            "docs/a.md": "| C1 | Tides bound recall | ~40% | occupied |\n\n"
            "C2: Salt forgets\n\nSee C9.",
            "docs/b.md": "C2: Moons delegate\n\nAtlas v1.9 came first, and Atlas v4.0 is a dream.",
            "docs/atlas_v1_10.json": "{}",
        }
    )
    answer = audit.json("intake")
    assert (answer["entered"], answer["disputed"], answer["undefined"]) == (["C1"], ["C2"], ["C9"])
    register = (audit.root / REGISTER).read_text()
    assert "confidence: 0.4\n  status: occupied" in register
    assert "- id: C2\n  status: disputed" in register
    assert [f["message"] for f in audit.findings("AP-VER-003")] == [
        "v4.0 is not in the lineage of atlas."
    ]
    audit.json("intake")
    assert (audit.root / REGISTER).read_text() == register
    assert len(audit.critiques("open")) == 1


@pytest.mark.parametrize(
    "register",
    [
        "# mine\nentries:\n  - id: C7   # why\n    title: Moons\n# below\nretired: [C8]\n",
        "entries:\n- {id: C7, title: Moons}  # mine",
        "# mine\nentries: []\nretired: [C7]\n",
        "entries:\nretired: [C7] # mine\n",
        "retired: [C7] # mine",
    ],
)
def test_intake_keeps_what_a_person_wrote(audit, register):
    audit.has({"docs/a.md": "C1: Tides bound recall\n\nSee C7.", REGISTER: register}).json("intake")
    after = (audit.root / REGISTER).read_text()
    assert all(
        comment in after for comment in ("# mine", "# why", "# below") if comment in register
    )
    assert not audit.findings("AP-REG-003")
