"""The register of claims: one id, one claim; no reuse; nothing cited that is not entered."""

import re
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import replace

from heldapart.harnesses.audit.findings import Finding, NotChecked, check, nothing_to_compare, where
from heldapart.harnesses.audit.reading.claims import Definition, Reading, read_claims
from heldapart.harnesses.audit.reading.documents import Document, quoted
from heldapart.harnesses.audit.reading.globs import DATA, PROSE
from heldapart.harnesses.audit.reading.ids import split_id
from heldapart.harnesses.audit.reading.likeness import Scales, Wording, wording
from heldapart.harnesses.audit.reading.phrases import RECORDS_FOLDER
from heldapart.harnesses.audit.registers import CONJECTURES, REGISTRY, Entry
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import clip

SCOPE = (*PROSE, *DATA, "!*.min.js")
_MAX_MEANINGS = 20
_WORDINGS_COMPARED = 12
_MAX_RELATED = 20
_INTERNETS = 700
"""From here up, an RFC that has no file is taken for one of the IETF's."""

Citations = dict[str, list[tuple[Document, int, str]]]


class Bindings:
    """What the suite says that each id means."""

    def __init__(self, suite: Suite) -> None:
        self.entries = suite.registers.claims
        same_id: dict[tuple[str, int], list[Definition]] = {}
        for _, reading in readings(suite):
            for definition in reading.definitions:
                same_id.setdefault(split_id(definition.id), []).append(definition)
        entered = {split_id(name): name for name in self.entries}
        self.definitions: dict[str, list[Definition]] = {}
        self.filed: set[tuple[str, int]] = set()
        """The ids that have a file of their own."""
        for key, found in same_id.items():
            found.sort(key=lambda definition: not definition.file)
            if key[0] == "RFC-" and key[1] >= _INTERNETS and not (found[0].file or key in entered):
                continue
            series = [(d.file.series, d) for d in found if d.file]
            for file in (definition.file for definition in found if definition.file):
                self.filed |= {key, *map(split_id, file.others)}
            if len({name for name, _ in series}) < 2:
                self.definitions[entered.get(key, found[0].id)] = found
                continue
            # Several series have this number, so prose that gives the number alone binds nothing.
            for name, definition in series:
                self.definitions.setdefault(f"{name}{key[1]:04}", []).append(definition)
        self.scales = Scales({k: {d.title for d in v} for k, v in self.definitions.items()})

    def meanings(self, name: str) -> list[list[Definition]]:
        """An id's definitions, in one group for each claim that they state."""
        files: dict[str, list[Definition]] = {}
        filed = [(d.file, d) for d in self.definitions[name] if d.file]
        has_form = any(file.is_formal and file.subject for file, _ in filed)
        subjects = [(f.subject if f.is_formal or not has_form else "", d) for f, d in filed]
        for slug, definition in sorted(subjects, key=lambda pair: not pair[0]):
            slug = next((s for s in files if s.startswith(slug) or slug.startswith(s)), slug)
            files.setdefault(slug, []).append(definition)
        if files:  # prose calls a file by many short names, so only files can clash with it
            return list(files.values())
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

    def restarts(self, letters: str) -> bool:
        """Whether pages number this series each for itself, so that its first two ids collide."""
        names = (name for name in self.definitions if split_id(name)[0] == letters)
        return sum(len(self.meanings(n)) > 1 for n in sorted(names, key=split_id)[:2]) == 2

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
def collisions(suite: Suite) -> Iterator[Finding | NotChecked]:
    bindings = Bindings(suite)
    if not bindings.definitions:
        yield nothing_to_compare("no document defines an id that fits `claims.pattern`.")
    folders: dict[tuple[str, bool], list[Finding]] = {}
    for name in bindings.definitions:
        meanings, entry = bindings.meanings(name), bindings.entries.get(name)
        if entry and entry.title and not entry.is_closed:
            rightful = [meaning for meaning in meanings if bindings.is_entered(meaning, entry)]
            for meaning in meanings:
                if meaning not in rightful:
                    rival = f"the register has {quoted(entry.title)}"
                    for definition in _one_for_each_file(meaning):
                        yield _collision(name, definition, rival, rightful)
        elif len(meanings) > 1:
            file, is_sure = meanings[0][0].file, _is_sure(suite, bindings, name, meanings)
            for meaning in meanings:
                others = [other for other in meanings if other is not meaning]
                first = others[0][0]
                at = where(first.document.target, first.document.path, first.line)
                found = _collision(name, meaning[0], f"{quoted(first.claim)} at {at}", others)
                found = found if is_sure else replace(found, severity="minor")
                if file:
                    folders.setdefault((file.series, is_sure), []).append(found)
                else:
                    yield found
    for (series, is_sure), clashes in folders.items():
        names = sorted({found.key.rpartition("/")[2] for found in clashes}, key=split_id)
        every = (
            f"In this folder, {clip(', '.join(names), 200)} are each used more than once. "
            "Give each record a number of its own, or reject the critique in `audit triage`."
        )
        cause = series if is_sure else f"{series} minor"
        for found in clashes:
            yield replace(found, cause=cause, advice=every if names[1:] else found.advice)


def _is_sure(suite: Suite, bindings: Bindings, name: str, meanings: list[list[Definition]]) -> bool:
    """Whether the project gives out these numbers itself, and has not seen that two clash."""
    if not (file := meanings[0][0].file):
        # Outside the headings of one log, prose may use a former number, or another project's.
        logs = [{id(d.document) for d in group if d.evidence.startswith("#")} for group in meanings]
        is_one_log = sum(map(len, logs)) > len(set[int]().union(*logs))
        return is_one_log or not name.startswith(("ADR", "RFC"))
    folder, rivals = file.series.rpartition("/")[0], [group[0].document for group in meanings]
    held = {
        d.document: split_id(d.id)[1]
        for found in bindings.definitions.values()
        for d in found
        if d.file and d.file.series == file.series
    }
    pages = [
        d
        for d in suite.documents
        if d.is_markdown and where(d.target, d.path).rpartition("/")[0] == folder
    ]
    is_series = RECORDS_FOLDER.search(folder) or 2 * len(held) > len(pages)
    numbers = set(held.values())
    is_sparse = 2 * len(numbers) < max(numbers) - min(numbers)
    pull = re.compile(rf"/pull/0*{split_id(file.id)[1]}\b")
    is_borrowed = is_sparse or any(pull.search(rival.text) for rival in rivals)
    names = [where(d.target, d.path).removeprefix(f"{folder}/").partition("/")[0] for d in rivals]
    is_known = any(
        all(page is rival or named in page.text for rival, named in zip(rivals, names, strict=True))
        for page in pages
    )
    return bool(is_series) and not (is_borrowed or is_known)


def _collision(name: str, here: Definition, rival: str, others: list[list[Definition]]) -> Finding:
    places = (
        d.document.place(d.line, d.evidence) for group in others for d in group[:_MAX_RELATED]
    )
    return here.document.finding(
        here.line,
        f"{here.id} is {quoted(here.claim)} here, but {rival}.",
        here.evidence,
        key=name,
        cause=name,
        advice="Renumber one. If they are one claim, reject the critique in `audit triage`.",
        related=tuple(places)[:_MAX_RELATED],
    )


@check("AP-REG-002", "blocker", "A retired or occupied id is never given to another claim.", SCOPE)
def reuse(suite: Suite) -> Iterator[Finding | NotChecked]:
    bindings = Bindings(suite)
    if bindings.definitions and CONJECTURES not in suite.registers.files:
        yield _no_register()
    elif not any(entry.is_closed for entry in bindings.entries.values()):
        yield nothing_to_compare("the register has no retired or occupied id.")
    for name in bindings.definitions:
        if not (entry := bindings.entries.get(name)) or not entry.is_closed:
            continue
        advice = "" if entry.title else "If this is its first claim, enter that as its `title`."
        for meaning in bindings.meanings(name):
            for d in [] if bindings.is_entered(meaning, entry) else _one_for_each_file(meaning):
                message = f"{name} is {entry.status}, but is given to {quoted(d.claim)} here."
                yield d.document.finding(
                    d.line, message, d.evidence, key=name, cause=name, advice=advice
                )


@check("AP-REG-003", "major", "Every id that is cited is in the register.", SCOPE)
def orphans(suite: Suite) -> Iterator[Finding | NotChecked]:
    if not any(reading.citations for _, reading in readings(suite)):
        yield nothing_to_compare("no document cites an id that fits `claims.pattern`.")
        return
    cited = unregistered(suite, bindings := Bindings(suite))
    if cited and CONJECTURES not in suite.registers.files:
        yield _no_register()
        return
    in_ranges = {name for _, reading in readings(suite) for name in reading.in_ranges}
    ours, elsewhere = _ours(suite, bindings, cited), dict[str, list[str]]()
    for name in sorted(cited.keys() - ours, key=split_id):
        elsewhere.setdefault(split_id(name)[0], []).append(name)

    def faults(names: list[str], cause: str, advice: str) -> Iterator[Finding]:
        message = (
            f"{clip(as_ranges(names), 200)} {'are' if names[1:] else 'is'} not in the register."
        )
        for name in names:
            for document, line, text in cited[name]:
                yield document.finding(line, message, text, key=name, cause=cause, advice=advice)

    for run in runs({*ours, *in_ranges}, in_ranges):
        advice = "Define it and run `audit intake`, enter it by hand, or correct the citation."
        yield from faults([name for name in run if name in ours], run[0], advice)
    for letters, names in elsewhere.items():
        advice = "Define it, correct the citation, or add the place that defines it as a target."
        yield from (replace(found, severity="minor") for found in faults(names, letters, advice))


def _ours(suite: Suite, bindings: Bindings, cited: Citations) -> set[str]:
    """Those that a document defines, or of a series whose register is kept by hand.

    Any other may be reserved, a pull request's, another repository's, or no citation at all.
    """
    defined = {*map(split_id, bindings.definitions), *bindings.filed}
    by_hand = {letters for letters, _ in set(map(split_id, suite.registers.claims)) - defined}
    return {name for name in cited if split_id(name)[0] in by_hand or split_id(name) in defined}


def unregistered(suite: Suite, bindings: Bindings) -> Citations:
    """Where each id is cited that has no entry, and no file of its own."""
    known = {*map(split_id, (*suite.registers.claims, *suite.registers.banded)), *bindings.filed}
    defined = {*known, *map(split_id, bindings.definitions)}
    highest = dict(sorted(defined))
    cited: Citations = {}
    for document, reading in readings(suite):
        for name, (line, text) in reading.citations.items():
            stem, number = split_id(name)
            is_the_internets = stem.startswith("RFC") and number > highest.get(stem, 0)
            is_stray = len(stem) == 1 and highest and stem not in highest  # a `C3` among ADRs
            is_template = stem.startswith(("ADR", "RFC")) and number == 0
            if not ((stem, number) in known or is_the_internets or is_stray or is_template):
                cited.setdefault(name, []).append((document, line, text))
    return cited


def runs(names: Iterable[str], joinable: Container[str]) -> list[list[str]]:
    """The ids in order, with the consecutive ones among `joinable` together."""
    found: list[list[str]] = []
    for name in sorted(names, key=split_id):
        stem, number = split_id(name)
        last = found[-1][-1] if found else ""
        if name in joinable and last in joinable and split_id(last) == (stem, number - 1):
            found[-1].append(name)
        else:
            found.append([name])
    return found


def as_ranges(names: Sequence[str]) -> str:
    """As in `C17, C22-C55`."""
    found = runs(names, set(names))
    return ", ".join(f"{run[0]}-{run[-1]}" if run[2:] else ", ".join(run) for run in found)


def _one_for_each_file(meaning: Sequence[Definition]) -> list[Definition]:
    return list({id(d.document): d for d in reversed(meaning)}.values())


def _no_register() -> NotChecked:
    return NotChecked(
        REGISTRY,
        CONJECTURES,
        "There is none yet. `heldapart audit intake` enters the ids that documents define.",
    )
