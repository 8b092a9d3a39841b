"""The gate. Terms are data, so nothing of a candidate runs, and every figure is the gate's own."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, Literal

from heldapart import kit

from . import lattice, phi
from .catalogue import REGISTRY, SPELLS, listed
from .results import PRODUCT, Constellation
from .scan import MOST_PAGE, scan
from .site import MOST_JSON, Site, Statement
from .terms import MOST_SPELLS, Intent, Terms, blade_of, constellation_hash

SHOWN, HELD = "pages/shown", "pages/held"


class TermsOptions(kit.Settings):
    version: Literal[1]
    """the version of the scan and of Φ, which is 1."""
    site: str
    """the site's address, such as https://shop.example."""
    intent: str
    """the file that says what the person needs."""
    configuration: str | None = None
    """A copy of the site's /.well-known/myterms-configuration."""


class TermsGate(kit.Gate):
    Options = TermsOptions
    uses_baseline = False
    runs_candidate = False
    census = True  # a few chosen pages are no random sample of a site, so no bound is claimed

    def __init__(self, setup: kit.Setup) -> None:
        super().__init__(setup)
        options, self._files = self.options, setup.files
        for name in filter(None, (options.intent, options.configuration, lattice.FILE)):
            if name not in self._files:
                raise kit.BadInput(
                    f"{setup.folder / name} is missing.",
                    "`heldapart myterms new` writes a whole harness.",
                )
        self.site = Site.of(options.site)
        self.intent = kit.YamlFile.read(self._files[options.intent]).check(Intent)
        self.standing = lattice.Standing.read(self._files[lattice.FILE])
        self.statement = Statement()
        if options.configuration:
            path = self._files[options.configuration]
            self.statement = Statement.parse(kit.read_bytes(path, MOST_JSON), path)
        held = [path for name, path in self._files.items() if name.startswith(f"{HELD}/")]
        pages = sorted(kit.digest(kit.read_bytes(path, MOST_PAGE)) for path in held)
        self._basis = kit.kappa([pages, self.intent.model_dump(), vars(self.statement)])

    def describe(self) -> str:
        needs = ", ".join(self.intent.needs) or "nothing special"
        lines = [
            "terms.yaml has `agreement`, `spells` (a list of at most "
            f"{MOST_SPELLS}, in the order cast) and `block` (hosts, each with its subdomains). "
            f"An input is the scan of a page of {self.site.domain}. Each factor is "
            f"{phi.HALF} / ({phi.HALF} + the mean weight of a page's signals and of what the "
            f"agreement permits). Weights: {json.dumps(REGISTRY.weights)}.",
            "Agreements open at this site, and what they permit:",
            *(
                f"- {a}: {', '.join(REGISTRY.agreements[a]) or 'nothing'}"
                for a in self.statement.open
            ),
            "Spells; those with one effect count once:",
            *(
                f"- {name} ({spell.effect}, {'yang' if spell.yang else 'yin'}) divides "
                f"{', '.join(spell.covers)} by {spell.weight}"
                + "".join(f"; one friction for each {signal}" for signal in spell.costs)
                + "".join(f"; breaks {feature}" for feature in spell.breaks)
                for name, spell in SPELLS.items()
            ),
            f"The person may cast {self.standing.layer} yang spell(s) at a time. A blocked host "
            "weighs nothing; if it is a `service` or `unknown`, it costs one friction and its "
            f"feature breaks. On every page the person needs {needs}, and allows a friction of "
            f"{self.intent.friction}. An agreement and spells that were forged here are spent.",
        ]
        return "\n".join(lines)

    def cases(self, baseline: kit.Subject) -> tuple[Sequence[kit.Case], Sequence[kit.Case]]:
        seen: dict[str, str] = {}
        sides: dict[str, list[kit.Case]] = {SHOWN: [], HELD: []}
        for side, cases in sides.items():
            for name in sorted(name for name in self._files if name.startswith(f"{side}/")):
                html = kit.read_bytes(self._files[name], MOST_PAGE)
                if (twin := seen.setdefault(kit.digest(html), name)) != name:
                    raise kit.BadInput(f"{name} is a copy of {twin}.", "Remove one of them.")
                cases.append(kit.Case(dict(scan(html, self.site, name))))
            if not cases:
                raise kit.BadInput(f"{self.setup.folder / side} holds no page.", "Save one there.")
        return sides[SHOWN], sides[HELD]

    def build(self, candidate: kit.Subject) -> Mapping[str, bytes]:
        """The registry, the constellation's hash and the lattice."""
        terms = _terms(candidate)
        if terms.agreement not in self.statement.open:
            raise kit.CandidateFault(
                f"the site does not list {terms.agreement}; its counter is {self.statement.counter}"
            )
        blade, name = blade_of(terms.spells), constellation_hash(self.site, terms)
        if terms.blade not in (None, blade):
            raise kit.CandidateFault(f"these spells make blade {blade}, not {terms.blade}")
        if terms.hash not in (None, name):
            raise kit.CandidateFault(f"these spells hash to {name}, not to the hash stated")
        # The terms in force may well be forged already; they are only the mark to beat.
        is_baseline = candidate.files == self.setup.baseline.files
        if not is_baseline and (refusal := self.standing.refusal(blade, name)):
            raise kit.CandidateFault(refusal)
        constellation = Constellation(
            site=self.site.origin,
            did=self.statement.did,
            listed=self.statement.agreements,
            weakest=self.intent.weakest,
            agreement=terms.agreement,
            spells=terms.spells,
            block=terms.block,
            blade=blade,
            hash=name,
            basis=self._basis,
        )
        return {PRODUCT: constellation.as_bytes()}

    def ask(self, candidate: kit.Subject, inputs: Sequence[Any]) -> list[kit.Answer]:
        terms = _terms(candidate)
        return [kit.Answer(phi.visit(page, terms)) for page in inputs]

    def judge(self, case: kit.Case, answer: kit.Answer) -> bool:
        visit, intent = answer.value, self.intent
        if lost := [name for name in visit["broken"] if listed(name, intent.needs)]:
            raise kit.CandidateFault(f"that breaks {', '.join(lost)}, which the person needs")
        if visit["friction"] > intent.friction:
            raise kit.CandidateFault(f"the person allows a friction of {intent.friction}")
        return True

    def score(
        self, candidate: kit.Subject, cases: Sequence[kit.Case], answers: Sequence[kit.Answer]
    ) -> kit.Metrics:
        visits = [answer.value for answer in answers]
        return phi.factors(visits) | {"friction": max(visit["friction"] for visit in visits)}

    def known_bad(self, cases: Sequence[kit.Case]) -> Mapping[str, kit.Candidate]:
        start = f"agreement: {self.statement.open[0]}\n"
        texts = {
            "a blank": "",
            "a minted agreement": "agreement: SD-BASE-MINE\n",
            "a false blade": f"{start}blade: 63\n",
            "a false hash": f"{start}hash: {kit.digest(b'')}\n",
        }
        yang = [name for name, spell in SPELLS.items() if spell.yang]
        if self.standing.layer < len(yang):
            texts["a locked blade"] = f"{start}spells: [{', '.join(yang)}]\n"
        return {name: self.setup.baseline.with_text(text) for name, text in texts.items()}


def _terms(candidate: kit.Subject) -> Terms:
    try:
        return Terms.parse(candidate.text(), next(iter(candidate.files)))
    except kit.BadInput as refusal:
        raise kit.CandidateFault(str(refusal)) from None
