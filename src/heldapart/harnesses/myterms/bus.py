"""The extensions' five messages, answered from the harnesses of the sites that the person named.

Whatever is on the other end is a Mage: its figures are ignored, and of the held-out pages it
learns one bit a proposal.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import heldapart
from heldapart import kit

from . import negotiation, records, results
from .catalogue import SPELLS
from .gate import TermsOptions
from .site import MOST_JSON, Site, Statement
from .terms import Terms, blade_of, constellation_hash, hexagram

Message = dict[str, Any]


class Served:
    """The harness folder of one site."""

    def __init__(self, folder: Path) -> None:
        source = kit.YamlFile.read(folder / "harness.yaml")
        gate = source.data.get("gate") if isinstance(source.data, dict) else None
        if not isinstance(gate, dict) or "site" not in gate:
            raise kit.BadInput(
                f"{folder} is not a myterms harness.", "`heldapart myterms new` writes one."
            )
        options = {key: value for key, value in gate.items() if key != "class"}
        self._options = source.check(TermsOptions, options, ("gate",))
        self.folder, self.site = folder, Site.of(self._options.site)

    def terms(self, ledger: kit.Ledger) -> Terms:
        """The best validated terms; before there are any, the folder's, at the best agreement."""
        if best := results.best(ledger, self.site.origin):
            found = best.terms
            return Terms(agreement=found.agreement, spells=found.spells, block=found.block)
        statement = Statement()
        if name := self._options.configuration:
            statement = Statement.parse(kit.read_bytes(self.folder / name, MOST_JSON), name)
        terms = Terms.parse(kit.read_text(self.folder / "terms.yaml"))
        return terms.changed(agreement=statement.open[0])


class Bus:
    def __init__(self, ledger: kit.Ledger, folders: Sequence[Path]) -> None:
        self._ledger, self._sites = ledger, [Served(folder) for folder in folders]
        self._present: Served | None = None
        self._handlers: Mapping[str, Callable[[Served, Message], Message]] = {
            "SWORD_PRESENT": self._sword_present,
            "MAGE_PRESENT": self._mage_present,
            "INTELLIGENCE": self._intelligence,
            "CONSTELLATION_WAVE": self._wave,
            "CONVERGENCE_READY": self._converge,
        }

    def answer(self, message: Any) -> Message:
        """One reply to every message. An `id` comes back as it was sent."""
        if not isinstance(message, dict):
            return {"error": "A message is a JSON object with a `type`."}
        try:
            if (kind := kit.clip(str(message.get("type")), 40)) not in self._handlers:
                raise kit.unknown("type", kind, self._handlers)
            reply = self._handlers[kind](self._site(message), message)
        except kit.HeldapartError as error:
            reply = {"error": kit.clip(str(error), 1000)}
        return reply | ({"id": message["id"]} if "id" in message else {})

    def _site(self, message: Message) -> Served:
        """Only the two greetings name a domain; the other messages are about the last one."""
        if "domain" in message:
            name = kit.clip(str(message["domain"]), 300)
            matches = [served for served in self._sites if served.site.is_called(name)]
            self._present = matches[0] if len(matches) == 1 else None
            if not self._present:
                raise kit.BadInput(
                    f"The bus has {len(matches) or 'no'} harnesses for `{name}`.",
                    "It serves the sites that it was installed with.",
                )
        if not self._present:
            raise kit.BadInput("No site is present.", "Send a message with a `domain` first.")
        return self._present

    def _sword_present(self, served: Served, message: Message) -> Message:
        best = results.best(self._ledger, served.site.origin)
        return {
            "type": "MAGE_ACKNOWLEDGE",
            "domain": served.site.domain,
            "agreement": best and best.terms.agreement,
            "suggestedBlade": best and best.terms.blade,
            "suggestedSpells": [{"spell": name} for name in best.terms.spells] if best else [],
            "block": list(best.terms.block) if best else [],
        }

    def _mage_present(self, served: Served, message: Message) -> Message:
        chain, best = records.chain(self._ledger), results.best(self._ledger, served.site.origin)
        record, standing = best and records.latest(chain, best), records.standing(chain)
        return {
            "type": "SWORD_ACKNOWLEDGE",
            "domain": served.site.domain,
            "myTermsState": record and record["status"],
            "bladeLevel": standing.level,
            "layer": standing.layer,
            "hexagramState": hexagram(best.terms.spells if best else ()),
        }

    def _intelligence(self, served: Served, message: Message) -> Message:
        """A proposal, which goes through the whole gate."""
        terms = self._suggested(served, message)
        stated = terms.model_dump(include={"blade", "hash"}, exclude_none=True)
        claims = "".join(
            f"{key}: {kit.canonical(value).decode()}\n" for key, value in stated.items()
        )
        candidate = kit.Candidate({"terms.yaml": (terms.as_text() + claims).encode()})
        proved = heldapart.prove(served.folder, candidate)
        if proved.verdict == "blocked":
            raise kit.Blocked(proved.reason)
        reply: Message = {"acknowledged": True, "verdict": proved.verdict, "kappa": proved.kappa}
        if proved.verdict == "failed":  # settled on the shown pages
            return reply | {"reason": kit.clip(proved.reason, 1000)}
        return reply if proved.kappa else reply | {"verdict": "not-validated"}

    def _wave(self, served: Served, message: Message) -> Message:
        """Whether the spells make the hexagram claimed, and could be forged. Nothing is spent."""
        payload = message.get("payload")
        if not isinstance(payload, dict):
            raise kit.BadInput("A CONSTELLATION_WAVE needs a `payload` object.")
        terms = self._suggested(served, payload)
        blade, lines = blade_of(terms.spells), hexagram(terms.spells)
        name = constellation_hash(served.site, terms)
        refusal = records.standing(records.chain(self._ledger)).refusal(blade, name)
        if (
            terms.blade not in (None, blade)
            or terms.hash not in (None, name)
            or payload.get("hexagram") not in (None, lines, blade)
        ):
            refusal = f"these spells make blade {blade} with the hash {name}, not what was claimed"
        found = {"blade": blade, "hexagram": lines, "constellationHash": name}
        return {"acknowledged": True, "canForge": not refusal, "reason": refusal, **found}

    def _converge(self, served: Served, message: Message) -> Message:
        """Offer the best validated terms, and record the answer. Forging is left to the person."""
        result = results.find(self._ledger, served.site.origin)
        record, note = negotiation.send(self._ledger, result)
        return {
            "acknowledged": True,
            "status": record["status"],
            "agreement": record["agreement"]["id"],
            "record": record["kappa"],
            "reason": note or None,
        }

    def _suggested(self, served: Served, fields: Message) -> Terms:
        """The site's best terms, with what a message suggests in their place."""
        data = served.terms(self._ledger).model_dump()
        names = {"suggestedBlade": "blade", "constellationHash": "hash"}
        names |= {"agreement": "agreement", "block": "block"}
        data |= {key: fields[field] for field, key in names.items() if field in fields}
        spells = fields.get("suggestedSpells", fields.get("suggestedAssertions", data["spells"]))
        data["spells"] = list(map(_spell, spells)) if isinstance(spells, list) else spells
        try:
            return kit.YamlFile("", data).check(Terms)
        except kit.BadInput as error:
            raise kit.BadInput(error.message.partition(": ")[2]) from None


def _spell(entry: Any) -> Any:
    """A spell is named by its id or its effect, bare or as {spell} or {spell: {id}}."""
    for key in ("spell", "id"):
        entry = entry.get(key, entry) if isinstance(entry, dict) else entry
    return next((name for name, spell in SPELLS.items() if spell.effect == entry), entry)
