"""One round with a site: an offer, its answer, and the bilateral record of both.

An answer counts when:

1. it is a sound signed record, by the key in the site's configuration;
2. it names the κ of an offer that is still open;
3. it accepts the agreement offered, declines, or counters with one that the site lists.
"""

import hashlib
import uuid
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from heldapart import kit

from . import records
from .catalogue import REGISTRY, is_weaker
from .records import AGREED, DECLINED, NO_MATCH, OFFERED, Record
from .results import Result
from .site import MOST_JSON, Site

OFFER = "heldapart.myterms-offer/1"
ANSWER = "heldapart.myterms-answer/1"
OFFER_PATH = "/.well-known/myterms-offer"

_HEADERS = {"MRPAZ-A": "org.CuCo", "MRPAZ-V": "V1.0", "MRPAZ-T": "GEN", "MRPAZ-R": "GLOBAL"}


def offer(ledger: kit.Ledger, result: Result) -> Record:
    """The record of a result's offer, which is made once."""
    terms = result.terms
    if is_weaker(terms.agreement, terms.weakest):
        raise kit.CandidateFault(
            f"Not offered: {terms.agreement} is weaker than your intent allows ({terms.weakest}).",
            "Run the harness further, or lower `weakest` and run it again.",
        )
    with ledger.transaction():
        if earlier := records.latest(records.chain(ledger), result):
            return earlier
        return _record(ledger, result, OFFERED, [_offer(result.site, terms.agreement)])


def send(ledger: kit.Ledger, result: Result) -> tuple[Record, str]:
    """Offer over HTTPS. Returns the record, and a note if the site's part is missing."""
    record = offer(ledger, result)
    try:
        if record["status"] == OFFERED:
            record = settle(ledger, result, _post(result.site, record["messages"][0], True))
        if is_countersigned(record):
            _post(result.site, record["messages"][-1], False)
    except (kit.Blocked, kit.BadInput, kit.NotVerified) as trouble:
        lacks = "The site lacks your signature on its counter-offer: "
        return record, lacks + trouble.message if is_countersigned(record) else trouble.message
    return record, ""


def settle(ledger: kit.Ledger, result: Result, answer: Any) -> Record:
    """Record the site's answer. One that does not count raises, and the offer stays open."""
    terms = result.terms
    with ledger.transaction():
        record = records.latest(records.chain(ledger), result)
        if record is None:
            raise kit.BadInput("These terms have not been offered, so they have no answer.")
        if answer in record["messages"][1:2]:
            return record
        if record["status"] != OFFERED:
            raise kit.NotVerified(
                f"The site has answered already: the offer is {record['status']}."
            )
        messages = [record["messages"][0], answer]
        _check(answer, messages[0], result)
        if answer["decision"] == "decline":
            return _record(ledger, result, DECLINED, messages)
        if answer["decision"] == "counter":
            counter = answer["agreement"]
            if counter not in terms.listed or is_weaker(counter, terms.weakest):
                return _record(ledger, result, NO_MATCH, messages)
            messages.append(_offer(result.site, counter, accepts=answer["kappa"]))
        return _record(ledger, result, AGREED, messages)


def is_countersigned(record: Record) -> bool:
    """Whether the last word is the person's acceptance of a counter-offer."""
    return len(record["messages"]) == 3


def _check(answer: Any, offered: Record, result: Result) -> None:
    if not isinstance(answer, dict) or answer.get("type") != ANSWER:
        raise kit.NotVerified(f"The site's reply is not a {ANSWER}.")
    kit.check_kappa(answer)
    if result.terms.did is None:
        raise kit.NotVerified("The site's configuration names no `did`, so it cannot sign.")
    if kit.check_signature(answer) != result.terms.did:
        raise kit.NotVerified("The answer is not signed by the key in the site's configuration.")
    if answer.get("offer") != offered["kappa"]:
        raise kit.NotVerified("The answer is to another offer.")
    decision, agreement = answer.get("decision"), answer.get("agreement")
    if decision not in ("accept", "counter", "decline"):
        raise kit.NotVerified("The answer's `decision` is not accept, counter or decline.")
    if decision == "accept" and agreement != offered["agreement"]["id"]:
        raise kit.NotVerified("The answer accepts an agreement that was not offered.")
    if decision == "counter" and not isinstance(agreement, str):
        raise kit.NotVerified("The answer counters with no `agreement`.")


def _offer(site: Site, agreement: str, **more: str) -> Record:
    """It holds no spell, no result and no link to the person's chain: a site sees none of those."""
    content = {
        "type": OFFER,
        "id": str(uuid.uuid4()),
        "timestamp": kit.now(),
        "site": site.origin,
        "agreement": {"id": agreement, "version": "1.0", "registry": REGISTRY.address + agreement},
    }
    return kit.sign(content | more, _key_for(site))


def _key_for(site: Site) -> kit.Key:
    """A key for this site alone, since one identity shown to every site would be a tracker."""
    secret = kit.Key.load().sign(f"heldapart.myterms-key/1 {site.origin}".encode())
    return kit.Key(Ed25519PrivateKey.from_private_bytes(hashlib.sha256(secret).digest()))


def _post(site: Site, message: Record, wants_answer: bool) -> Any:
    from .web import request

    url = site.origin + OFFER_PATH
    headers = _HEADERS | {"MTPAZ-1": message["agreement"]["id"], "Content-Type": "application/json"}
    response = request(url, MOST_JSON, kit.canonical(message), headers)
    if response.status // 100 != 2 or (wants_answer and not response.body):
        raise kit.Blocked(f"{url} gave no answer (HTTP {response.status}).")
    return kit.parse_json(response.body, url) if wants_answer else None


def _record(ledger: kit.Ledger, result: Result, status: str, messages: list[Record]) -> Record:
    ours = [message for message in messages if message["type"] == OFFER][-1]
    theirs = messages[1] if status == AGREED else None
    content = {
        "type": records.RECORD,
        "name": f"{ours['agreement']['id']} at {result.site.domain}: {status}",
        "id": messages[0]["id"],
        "status": status,
        "agreement": ours["agreement"],
        "parties": {
            "firstParty": {"identifier": ours["identity"]["did"], "signature": ours["signature"]},
            "secondParty": {
                "domain": result.site.domain,
                "identifier": result.terms.did,
                "signature": theirs and theirs["signature"],
            },
        },
        "enforcement": {"resourcesBlocked": list(result.terms.block)},
        "messages": messages,
        "result": result.kappa,
    }
    return kit.RecordLog(ledger, records.CHAIN).append(content)
