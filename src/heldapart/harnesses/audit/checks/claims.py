"""The register of claims: one id, one claim; no reuse; nothing cited that is not entered."""

from collections.abc import Iterator, Sequence

from heldapart.harnesses.audit.findings import Finding, NotChecked, check, where
from heldapart.harnesses.audit.reading.claims import Definition, Reading, read_claims, split_id
from heldapart.harnesses.audit.reading.documents import Document, quoted
from heldapart.harnesses.audit.reading.globs import DATA, PROSE
from heldapart.harnesses.audit.reading.likeness import Scales, Wording, wording
from heldapart.harnesses.audit.registers import CONJECTURES, REGISTRY, Entry
from heldapart.harnesses.audit.suite import Suite

SCOPE = (*PROSE, *DATA, "!*.min.js")
_MAX_MEANINGS = 20
_WORDINGS_COMPARED = 12
_MAX_RELATED = 20


class Bindings:
    """What the suite says that each id means."""

    def __init__(self, suite: Suite) -> None:
        self.entries = suite.registers.claims
        self.definitions: dict[str, list[Definition]] = {}
        for _, reading in readings(suite):
            for definition in reading.definitions:
                self.definitions.setdefault(definition.id, []).append(definition)
        self.scales = Scales({k: {d.title for d in v} for k, v in self.definitions.items()})

    def meanings(self, name: str) -> list[list[Definition]]:
        """An id's definitions, in one group for each claim that they state."""
        worded: dict[Wording, list[Definition]] = {}
        for definition in self.definitions[name]:
            worded.setdefault(wording(definition.title, definition.detail), []).append(definition)
        groups: list[list[Wording]] = []
        for one in worded:
            akin = [
                group
                for group in groups
                if any(self.scales.alike(one, other) for other in group[:_WORDINGS_COMPARED])
            ] or groups[_MAX_MEANINGS - 1 :]
            if not akin:
                groups.append([one])
                continue
            akin[0].append(one)
            for group in akin[1:]:
                akin[0] += group
                groups = [other for other in groups if other is not group]
        return [[d for one in group for d in worded[one]] for group in groups]

    def is_entered(self, meaning: Sequence[Definition], entry: Entry) -> bool:
        """Whether this is the claim that the register gives the id to."""
        titles = [wording(title) for title in (entry.title, *entry.also) if title]
        if not titles:
            return any(f"{d.document.target}/{d.document.path}" == entry.home for d in meaning)
        return any(
            self.scales.alike(wording(d.title, d.detail), title)
            for d in meaning
            for title in titles
        )


def readings(suite: Suite) -> Iterator[tuple[Document, Reading]]:
    namespaces = {target.id: target.namespace for target in suite.manifest.targets}
    for document in suite.documents:
        yield document, read_claims(document, suite.manifest.claims, namespaces[document.target])


@check("AP-REG-001", "blocker", "One id names one claim, everywhere.", SCOPE)
def collisions(suite: Suite) -> Iterator[Finding]:
    bindings = Bindings(suite)
    for name in bindings.definitions:
        meanings, entry = bindings.meanings(name), bindings.entries.get(name)
        if entry and entry.title and not entry.is_closed:
            rightful = [meaning for meaning in meanings if bindings.is_entered(meaning, entry)]
            for meaning in meanings:
                if meaning not in rightful:
                    rival = f"the register has {quoted(entry.title)}"
                    for definition in _one_for_each_file(meaning):
                        yield _collision(definition, rival, rightful)
        elif len(meanings) > 1:
            for meaning in meanings:
                others = [other for other in meanings if other is not meaning]
                first = others[0][0]
                at = where(first.document.target, first.document.path, first.line)
                yield _collision(meaning[0], f"{quoted(first.claim)} at {at}", others)


def _collision(here: Definition, rival: str, others: list[list[Definition]]) -> Finding:
    places = (
        d.document.place(d.line, d.evidence) for group in others for d in group[:_MAX_RELATED]
    )
    return here.document.finding(
        here.line,
        f"{here.id} is {quoted(here.claim)} here, but {rival}.",
        here.evidence,
        key=here.id,
        related=tuple(places)[:_MAX_RELATED],
    )


@check("AP-REG-002", "blocker", "A retired or occupied id is never given to another claim.", SCOPE)
def reuse(suite: Suite) -> Iterator[Finding | NotChecked]:
    bindings = Bindings(suite)
    if bindings.definitions and CONJECTURES not in suite.registers.files:
        yield _no_register()
    for name in bindings.definitions:
        if not (entry := bindings.entries.get(name)) or not entry.is_closed:
            continue
        advice = "" if entry.title else "If this is its first claim, enter that as its `title`."
        for meaning in bindings.meanings(name):
            for d in [] if bindings.is_entered(meaning, entry) else _one_for_each_file(meaning):
                message = f"{name} is {entry.status}, but is given to {quoted(d.claim)} here."
                yield d.document.finding(d.line, message, d.evidence, key=name, advice=advice)


@check("AP-REG-003", "major", "Every id that is cited is in the register.", SCOPE)
def orphans(suite: Suite) -> Iterator[Finding | NotChecked]:
    cited: dict[str, list[tuple[Document, int, str]]] = {}
    for document, reading in readings(suite):
        for name, (line, text) in reading.citations.items():
            if name not in suite.registers.claims:
                cited.setdefault(name, []).append((document, line, text))
    if cited and CONJECTURES not in suite.registers.files:
        yield _no_register()
        return
    for name in sorted(cited, key=split_id):
        for document, line, text in cited[name]:
            yield document.finding(line, f"{name} is not in the register.", text, key=name)


def _one_for_each_file(meaning: Sequence[Definition]) -> list[Definition]:
    return list({id(d.document): d for d in reversed(meaning)}.values())


def _no_register() -> NotChecked:
    return NotChecked(REGISTRY, CONJECTURES, "There is none yet: run `heldapart audit intake`.")
