"""The bilateral record, against a site on loopback."""

import json

import pytest
from myterms.sites import Shop, harness, new_key, prove
from support import cli, write

from heldapart import kit


@pytest.fixture
def shop():
    with Shop() as shop:
        yield shop


@pytest.fixture
def result(shop, tmp_path):
    return prove(harness(tmp_path / "shop", *shop.addresses), spells=["keyword_dns"]).kappa


def offer(result, *words):
    return cli("myterms", "offer", result, "--json", *words)


@pytest.mark.parametrize(
    ("decision", "status", "agreement"),
    [
        ("accept", "agreed", "SD-BASE"),
        ("SD-BASE-A", "agreed", "SD-BASE-A"),
        ("SD-BASE-AT", "no-match", "SD-BASE"),
        ("SD-BASE-MINE", "no-match", "SD-BASE"),
        ("decline", "declined", "SD-BASE"),
    ],
)
def test_one_round(shop, result, decision, status, agreement):
    shop.decision = decision
    sent = offer(result, "--send")
    record = sent.json["record"]
    assert (sent.code, record["status"]) == (int(status != "agreed"), status)
    assert record["agreement"]["id"] == agreement
    assert record["messages"] == shop.kept
    assert shop.headers[0]["MTPAZ-1"] == "SD-BASE"
    site = record["parties"]["secondParty"]
    assert site["signature"] == (shop.kept[1]["signature"] if status == "agreed" else None)
    assert not [word for word in ("keyword_dns", kit.Key.load().did) if word in str(shop.kept)]
    assert cli("myterms", "forge", result).code == sent.code
    assert cli("verify", record["kappa"], "--json").json["chain"] == 2


def test_silence_is_recorded_as_offered_and_can_be_answered_later(shop, result):
    unoffered = cli("myterms", "forge", result)
    assert (unoffered.code, "no bilateral record" in unoffered.err) == (1, True)
    shop.decision = None
    first = offer(result, "--send").json
    assert (first["status"], "HTTP 404" in first["note"]) == ("offered", True)
    assert first["record"]["parties"]["secondParty"]["signature"] is None
    shop.decision = "accept"
    second = offer(result, "--send").json
    assert (second["status"], second["record"]["prior"]) == ("agreed", first["record"]["kappa"])
    assert offer(result, "--send").json == second
    assert len(shop.kept) == 2
    assert [o["status"] for o in cli("myterms", "status", "--json").json["offers"]] == ["agreed"]


def test_only_the_sites_own_answer_to_this_offer_counts(shop, result, tmp_path):
    def answer(content):
        write(tmp_path, {"answer.json": json.dumps(content)})
        return offer(result, "--answer", tmp_path / "answer.json")

    offer(result, "-o", tmp_path / "offer.json")
    offered = json.loads((tmp_path / "offer.json").read_text())
    altered = shop.answer(offered, decision="decline") | {"decision": "accept"}
    for content, why in [
        (shop.answer(offered, new_key()), "not signed by the key"),
        (shop.answer(offered, offer=kit.digest(b"")), "another offer"),
        (shop.answer(offered, agreement="SD-BASE-AT"), "was not offered"),
        (altered, "does not match its κ"),
        (altered | {"kappa": kit.kappa(altered)}, "signature"),
        ([], "is not a heldapart.myterms-answer/1"),
    ]:
        refused = answer(content)
        assert (refused.code, why in refused.err) == (1, True), refused.err
    assert offer(result).json["status"] == "offered"
    assert answer(shop.answer(offered)).json["status"] == "agreed"
    assert "answered already" in answer(shop.answer(offered, decision="decline")).err
    assert shop.kept == []


def test_terms_weaker_than_the_intent_are_not_offered(shop, tmp_path):
    result = prove(harness(tmp_path / "shop", *shop.addresses), "SD-BASE-AT").kappa
    refused = offer(result, "--send")
    assert (refused.code, "weaker than your intent" in refused.err, shop.kept) == (1, True, [])
