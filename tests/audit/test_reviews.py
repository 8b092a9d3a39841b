import json
import re

import pytest
import yaml
from support import cli, write
from support.model_server import ModelServer, Say

from heldapart.kit import Ledger, check_signature

PAGE = (
    "# Guide\n\nThe club has 12 members, who meet weekly.\n\nOther text.\n\nMore text.\n\n"
    "All 15 members vote on the budget each spring.\n"
)
FERRY = "The ferry number {} is moored at the north pier all winter."
ONE = ("--prompt", "full-suite-review")


def critique(claim="The count of members differs", line=9, quote="All 15 members", **more):
    evidence = [{"file": "docs/a.md", "line": line, "quote": quote}]
    fields = {"claim": claim, "severity": "major", "kind": "figures", "confidence": 0.9}
    return fields | {"evidence": evidence, "body": "Wrong — it is 12."} | more


def reply(*critiques):
    return json.dumps({"critiques": critiques})


@pytest.fixture
def model(monkeypatch):
    with ModelServer([reply()]) as server:
        yield server.seat(monkeypatch)


def outcomes(audit, spec="openai:a"):
    (review,) = audit.json("review", "--model", spec, *ONE)["reviews"]
    return [one["outcome"] for one in review["outcomes"]], review["invalid"]


def test_two_cycles_take_a_critique_from_open_to_resolved(audit, model):
    edit = "Agree.\n\n<<<<<<< SEARCH\nAll 15 members vote on the budget each spring.\n=======\n"
    edit += "All 12 members vote on the budget each spring.\n>>>>>>> REPLACE\n"
    model.answers = lambda seen: reply(critique()) if "material to review" in seen.text else edit
    before = audit.has({"docs/a.md": PAGE}).commit("docs").snapshot("docs")

    first = audit.json("cycle", "--with-review", "--model", "anthropic:test")
    assert (first["critiques"]["open"], first["health"], first["change"]) == (1, 0.97, None)
    assert len({review["prompt"] for review in first["reviews"]}) == len(model.requests) == 5
    assert audit("triage", "--accept", "1").code == 0
    (patched,) = audit.json("apply", "--mage", "openai:test", "--approve", "all")["critiques"]
    second = audit.json("cycle", "--with-review", "--model", "anthropic:test")

    assert second["critiques"] == {"open": 0, "accepted": 0, "resolved": 1, "rejected": 0}
    assert (second["cycle"], second["health"], second["change"]) == (2, 1.0, 0.03)
    assert second["reviewers"][0]["gain"] == 1
    assert audit.snapshot("docs") == before
    (branch,) = patched["branches"]
    assert "All 12" in audit.git(f"audit/{branch['clone']}", "show", f"{branch['branch']}:a.md")
    proof = second["verified"][0]["kappa"]
    assert proof in audit.critiques("resolved")[0].read_text()
    assert cli("verify", proof, "--replay").code == 0
    assert cli("verify", second["chronicle"]["kappa"], "--json").json["chain"] == 2
    assert check_signature(second["chronicle"])
    chronicles = [path.read_text() for path in sorted((audit.folder / "chronicles").iterdir())]
    assert len(chronicles) == 2
    assert all(text.endswith("(⚔️⊥⿻⊥🧙)😊\n") and "—" not in text for text in chronicles)
    assert "up 0.03 from cycle 1" in chronicles[1]
    assert audit("status").code == cli("fsck").code == 0


def test_mirages_duplicates_and_malformed_critiques(audit, model):
    model.answers = [
        reply(
            critique(quote="all 15"),
            critique(line=8, quote="All  **15** members"),
            critique("Members are counted differently"),
            critique("Elsewhere", line=3, kind="other"),
            critique("No evidence", evidence=[]),
            critique(severity="fatal"),
        )
    ]
    found, invalid = outcomes(audit.has({"docs/a.md": PAGE}))
    assert found == ["mirage", "new", "merged", "mirage", "mirage"]
    assert "critique 6, `severity`" in invalid[0]
    assert any("It is at line 9" in one["mirage"] for one in audit.json("triage")["open"])
    assert model.requests[0].body["response_format"]["type"] == "json_schema"


def test_a_misquoted_repeat_is_not_filed_again(audit, model):
    model.answers = [reply(critique(), critique(quote="All 16 members"))]
    seat = f"seats: {{local: {{mage: 'openai:a', base_url: '{model.url}/v1'}}}}"
    assert outcomes(audit.has({"docs/a.md": PAGE}, seat), "local")[0] == ["new", "mirage"]
    assert len(audit.critiques("open")) == 1


def test_gain_and_noise(audit, model):
    audit.has({"docs/a.md": PAGE})
    taste = critique("Weekly is too often", 3, "meet weekly", kind="taste")
    model.answers = [reply(taste), reply(taste, critique())]
    outcomes(audit)
    audit("triage", "--reject", "1", "--reason", "No fault.")
    assert outcomes(audit, "openai:b")[0] == ["repeats-rejected", "new"]
    audit("triage", "--accept", "2")
    scores = [(s["model"], s["gain"], s["noise"]) for s in audit.json("status")["reviewers"]]
    assert scores == [("openai:a", 0, 0), ("openai:b", 1, 1)]


def test_a_reply_of_another_shape_is_sent_back_once(audit, model):
    audit.has({"docs/a.md": PAGE})
    model.answers = ["Looks fine!", f"Here:\n```json\n{reply(critique())}\n```"]
    assert outcomes(audit)[0] == outcomes(audit)[0] == ["new"]
    assert len(model.requests) == 2
    model.answers = [Say(reply(critique()), stop="length")]
    ran = audit("review", "--model", "openai:b", *ONE)
    assert (ran.code, "truncated" in ran.out) == (4, True)


def test_a_budget_stops_a_review_and_keeps_what_was_paid_for(audit, model):
    model.answers = [reply(critique())]
    assert (
        audit.has({"docs/a.md": PAGE}, "budget: {calls: 2}")("review", "--model", "openai:a").code
        == 4
    )
    assert audit.has({}, "budget: {calls: 3}")("review", "--model", "openai:a").code == 0
    assert (len(model.requests), len(audit.critiques("open"))) == (5, 1)


def test_a_pack_never_truncates_silently(audit, model):
    files = {f"docs/{n}.md": f"Page {n}. " + "word " * 300 for n in range(6)}
    audit.has(files, "review: {tokens: 1500, files: {full-suite-review: [4.md, '*.md']}}")
    ran = audit("review", "--model", "openai:a", *ONE)
    shown = re.findall(r"=== (docs/\d.md)", model.requests[0].user)
    meta = yaml.safe_load((audit.folder / "reviews/cycle-0001/meta.yaml").read_text())
    assert shown[0] == "docs/4.md"
    assert sorted([*shown, *meta["reviews"][0]["left_out"][1:]]) == sorted(files)
    assert "Left out for lack of room" in model.requests[0].user
    assert "left out" in ran.err


def test_a_manual_reviewer_with_the_folders_own_prompt(audit):
    audit.has(
        {"docs/a.md": PAGE, "audit/prompts/counts.md": "---\nversion: '2.0'\n---\nCount heads."}
    )
    words = ("--with-review", "--model", "manual:chat", "--prompt", "counts")
    assert audit("cycle", *words).code == audit("cycle", *words).code == 3
    place = audit.folder / "reviews/cycle-0001"
    assert "Count heads." in (place / "manual-chat_counts.prompt.md").read_text()
    write(place, {"manual-chat_counts.md": "Sorry."})
    assert audit("cycle", *words).code == 2
    write(place, {"manual-chat_counts.md": f"\ufeffSure!\r\n{reply(critique())}"})
    assert audit.json("cycle", *words)["cycle"] == 1
    assert "prompt: counts@2.0" in audit.critiques("open")[0].read_text()


def test_planted_defects_give_each_model_a_recall(audit, model):
    lines = [FERRY.format(n) for n in range(100, 999, 30)]
    before = audit.has({"docs/a.md": "\n\n".join(lines)}).snapshot("docs")

    def answer(seen):
        shown = re.findall(r"(?m)^(\d+)\|(.*?winter\.) ?(.*)$", seen.user)
        if seen.body["model"] == "shotgun":
            return reply(*(critique(line=int(n), quote=old) for n, old, _ in shown))
        added = [critique(line=int(n), quote=new) for n, _, new in shown if new]
        return reply(*added[: 4 if seen.body["model"] == "half" else None])

    model.answers = answer
    models = [
        word for name in ("keen", "half", "shotgun") for word in ("--model", f"openai:{name}")
    ]
    reviews = audit.json("review", *models, *ONE, "--planted", "8")["reviews"]
    assert [review["recall"]["found"] for review in reviews] == [8, 4, 0]
    assert reviews[1]["recall"]["interval"] == [0.157, 0.843]
    assert {miss.split()[0] for miss in reviews[2]["planted"]["missed"]} == {
        "figure",
        "denial",
        "sum",
    }
    assert (audit.critiques("open"), audit.snapshot("docs")) == ([], before)
    with Ledger() as ledger:
        kinds = [event.kind for event in ledger.events(reviews[0]["run"])]
    assert (kinds[:3], kinds[-1]) == (["opened", "attempt", "call"], "closed")
    audit("review", *models[:2], *ONE, "--planted", "8")
    assert model.requests[0].user == model.requests[1].user != model.requests[3].user
    assert audit.json("status")["reviewers"][0]["recall"]["planted"] == 16


def test_no_planted_sentence_is_one_that_the_suite_has_already(audit, model):
    lines = [FERRY.format(n) for n in range(1, 61)]
    audit.has({"docs/a.md": "\n\n".join(lines)})
    audit("review", "--model", "openai:a", *ONE, "--planted", "40")
    planted = set(re.findall(r"(?m)^\d+\|.*?winter\. (.+)$", model.requests[0].user))
    assert len(planted) == 40
    assert not planted & set(lines)


def test_reviews_rotate_drop_copies_and_put_what_changed_first(audit, model):
    pages = {
        f"docs/{n}.md": "".join(FERRY.format(f"{n}.{line}") + "\n" for line in range(30))
        for n in range(6)
    }
    audit.has(pages | {"docs/copy/0.md": pages["docs/0.md"]}, "review: {tokens: 1600}")

    def cycle():
        share = audit.json("cycle", "--with-review", "--model", "openai:a", *ONE)["share_read"]
        return re.findall(r"=== docs/(\S+)\.md", model.requests[-1].text), share

    packs, shares = zip(*(cycle() for _ in range(3)), strict=True)
    assert sorted(name for pack in packs for name in pack) == list("012345")
    assert shares == (0.3333, 0.6667, 1)
    audit.has({"docs/5.md": pages["docs/5.md"].replace("north", "south")})
    assert cycle() == (["5", packs[0][0]], 1)
