"""Seating a reviewer, keeping what it said, and taking its critiques in."""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

from heldapart.harnesses.audit.board import Board
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.critiques.filing import file_critique
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.events import Recalled, Reviewed
from heldapart.harnesses.audit.folder import Folder, slug, today, write_text
from heldapart.harnesses.audit.health import current_cycle
from heldapart.harnesses.audit.reviewing import records
from heldapart.harnesses.audit.reviewing.packs import Pack, Past, assemble, distinct_parts, wanted
from heldapart.harnesses.audit.reviewing.planting import plant
from heldapart.harnesses.audit.reviewing.prompts import Prompt
from heldapart.harnesses.audit.reviewing.records import Entry, Outcome, Planted
from heldapart.harnesses.audit.reviewing.replies import SCHEMA, answer_rules, read_reply
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, Request, Sitting, digest, kappa, progress, read_text

_UNFINISHED = "<!-- the reply is "


class Reviews:
    """The reviews of the current cycle."""

    def __init__(self, folder: Folder, suite: Suite, board: Board) -> None:
        self.folder, self.suite, self.board = folder, suite, board
        self.place = records.directory(folder, current_cycle(folder))

    def review(self, models: Sequence[str], prompts: Sequence[Prompt]) -> list[Entry]:
        """What this cycle has already asked a model about the same text is not asked again."""
        known = [c for c in Critiques(self.folder).all.values() if c.is_live]
        replies = []
        with self._sitting(models) as sitting:
            for prompt in prompts:
                pack = self._pack(prompt, known)
                for model in models:
                    entry = self._entry(model, prompt, pack, sitting)
                    same = (e for e in records.entries(self.place) if _is_repeat(e, entry))
                    replies.append(
                        (next(same, None) or self._hold(sitting, entry, prompt, pack)).reply
                    )
        with self.folder.locked():
            take_in(self.folder, self.suite)
            records.save_suite(
                self.place, (part.mark for part in distinct_parts(self.suite.documents))
            )
        return [entry for entry in records.entries(self.place) if entry.reply in replies]

    def share_read(self, prompts: Sequence[Prompt]) -> float:
        """How much of these prompts' files, as they are now, some review has read."""
        entries = [entry for _, entry in records.every_entry(self.folder) if entry.counts_as_read]
        read = {mark for entry in entries for mark in entry.shown.split()}
        parts = distinct_parts(d for prompt in prompts for d in wanted(self.suite, prompt))
        sizes = {part.mark: sum(map(len, part.lines)) for part in parts}
        return round(
            sum(sizes[mark] for mark in read & sizes.keys()) / (sum(sizes.values()) or 1), 4
        )

    def measure(self, models: Sequence[str], prompts: Sequence[Prompt], count: int) -> list[Entry]:
        """Recall on planted defects. Every model gets the same ones, and nothing is filed."""
        if any(map(is_manual, models)):
            raise BadInput(
                "`manual` cannot be measured on planted defects.",
                "Whoever carries the prompt could compare it with the real files.",
            )
        done = []
        with self._sitting(models) as sitting:
            for prompt in prompts:
                pack = self._pack(prompt, [])
                committed = {"models": [*models], "subject": _subject(prompt, pack), "count": count}
                planting = plant(self.suite, pack.parts, count, sitting.rng(kappa(committed)))
                if not planting.defects:
                    raise BadInput(f"The files for {prompt.name} hold no prose to plant in.")
                for model in models:
                    entry = self._entry(model, prompt, pack, sitting)
                    text = self._ask(sitting, entry, _request(prompt, pack.text(planting.lines)))
                    critiques, invalid = _read(text, planting.suite)
                    hits = [planting.found_by(critique) for critique in critiques]
                    found = set().union(*hits)
                    score = Planted(
                        defects=len(planting.defects),
                        found=len(found),
                        other=hits.count(set()),
                        missed=tuple(str(d) for d in planting.defects if d not in found),
                    )
                    sitting.journal.record(
                        Recalled(model, score.defects, score.found, score.other, score.missed)
                    )
                    changes = {"read": True, "invalid": tuple(invalid), "planted": score}
                    done.append(records.save(self.place, entry.model_copy(update=changes)))
        return done

    @contextlib.contextmanager
    def _sitting(self, models: Sequence[str]) -> Iterator[Sitting]:
        manifest = self.folder.manifest
        with Sitting("audit-review", manifest.budget, manifest.seats) as sitting:
            for model in models:  # a wrong name is refused before any model is paid
                if not is_manual(model):
                    sitting.calls.model(model)
            yield sitting

    def _pack(self, prompt: Prompt, known: Sequence[Critique]) -> Pack:
        pack = assemble(self.suite, prompt, self.board, known, self._past(prompt))
        if pack.cuts:
            named = self.folder.name_of(self.place / "meta.yaml")
            cut = "; ".join(pack.cuts)
            progress(("warn", f"{prompt.id}: left out for lack of room: {cut}. See {named}."))
        return pack

    def _past(self, prompt: Prompt) -> Past:
        """Of earlier cycles alone, so that asking again within a cycle gives the same pack."""
        last_read: dict[str, int] = {}
        read: set[str] = set()
        earlier = [(at, e) for at, e in self._entries if at < self.place and e.counts_as_read]
        for number, (_, entry) in enumerate(earlier, 1):
            read.update(marks := entry.shown.split())
            if entry.prompt.partition("@")[0] == prompt.name:
                last_read |= dict.fromkeys(marks, number)
        return Past(last_read, read, records.suite_at(earlier[-1][0]) if earlier else ())

    @cached_property
    def _entries(self) -> list[tuple[Path, Entry]]:
        return records.every_entry(self.folder)

    def _entry(self, model: str, prompt: Prompt, pack: Pack, sitting: Sitting) -> Entry:
        stem, taken = f"{slug(model)}_{slug(prompt.name)}", records.entries(self.place)
        number = 1 + sum(entry.reply.startswith(stem) for entry in taken)
        return Entry(
            model=model,
            prompt=prompt.id,
            date=today(),
            manifest_hash=self.folder.manifest_hash,
            subject=_subject(prompt, pack),
            reply=f"{stem}.md" if number == 1 else f"{stem}_{number}.md",
            run=sitting.id,
            left_out=(*pack.cuts, *pack.missing),
            shown=" ".join(part.mark for part in pack.parts),
        )

    def _hold(self, sitting: Sitting, entry: Entry, prompt: Prompt, pack: Pack) -> Entry:
        request = _request(prompt, pack.text())
        if is_manual(entry.model):
            write_text(brief_of(self.place, entry), f"{request.system}\n\n{request.user}\n")
            write_text(self.place / entry.reply, "")
        else:
            self._ask(sitting, entry, request)
        return records.save(self.place, entry)

    def _ask(self, sitting: Sitting, entry: Entry, request: Request) -> str:
        """A reply of the wrong shape is sent back once, with the reason."""
        model = sitting.calls.model(entry.model)
        progress(("dim", f"{entry.model} reads with {entry.prompt}"))
        reply = sitting.calls.ask(model, request, role="reviewer", key=entry.reply)
        valid, invalid = _read(reply.text, self.suite)
        if invalid and not valid and reply.complete:
            again = f"That cannot be used: {invalid[0]}. Answer again, with the JSON object alone."
            request = replace(request, earlier=[(request.user, reply.text)], user=again)
            reply = sitting.calls.ask(model, request, role="reviewer", key=f"{entry.reply}/2")
        text = reply.text if reply.complete else f"{_UNFINISHED}{reply.ending} -->\n{reply.text}"
        write_text(self.place / entry.reply, text)
        return text


def take_in(folder: Folder, suite: Suite) -> list[Entry]:
    """File the critiques of each reply that has not been read yet."""
    critiques, done = Critiques(folder).require_intact(), []
    for place, entry in records.every_entry(folder):
        path = place / entry.reply
        text = "" if entry.read or not path.exists() else read_text(path)
        if not text.strip():
            continue
        candidates, invalid = _read(text, suite)
        if is_manual(entry.model) and invalid and not candidates:
            raise BadInput(f"{path}: {invalid[0]}.", "Paste the model's whole answer, or mend it.")
        outcomes = tuple(
            Outcome(**file_critique(critiques, suite, model=entry.model, prompt=entry.prompt, **c))
            for c in candidates
        )
        changes = {"read": True, "outcomes": outcomes, "invalid": tuple(invalid)}
        done.append(records.save(place, entry.model_copy(update=changes)))
        with folder.log() as log:
            filed, reply = (
                [one.model_dump() for one in outcomes],
                log.ledger.put_bytes(text.encode()),
            )
            log.note(Reviewed(entry.model, entry.prompt, entry.run, filed, reply))
    return done


def is_manual(model: str) -> bool:
    """`manual:NAME` says whose answers are pasted, so that the scores are that model's."""
    return model.partition(":")[0] == "manual"


def brief_of(place: Path, entry: Entry) -> Path:
    return (place / entry.reply).with_suffix(".prompt.md")


def _request(prompt: Prompt, pack: str) -> Request:
    return Request(f"{prompt.text}\n\n{answer_rules()}", pack, prompt.id, SCHEMA)


def _read(text: str, suite: Suite) -> tuple[list[dict[str, Any]], list[str]]:
    if text.startswith(_UNFINISHED):
        return [], [text.partition("\n")[0].removeprefix("<!-- ").removesuffix(" -->")]
    try:
        return read_reply(text, suite)
    except ValueError as error:
        return [], [f"the reply: {error}"]


def _subject(prompt: Prompt, pack: Pack) -> str:
    return digest("\n".join([prompt.text, *(part.text() for part in pack.parts)]).encode())


def _is_repeat(earlier: Entry, entry: Entry) -> bool:
    is_useless = earlier.planted or (earlier.invalid and not earlier.outcomes)
    return (earlier.model, earlier.subject) == (entry.model, entry.subject) and not is_useless
