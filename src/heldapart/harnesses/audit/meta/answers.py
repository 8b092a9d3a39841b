"""meta/ in the shared folder: one current answer for each question, and the guard on writing it."""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heldapart.harnesses.audit.findings import where
from heldapart.harnesses.audit.folder import write_json, write_text
from heldapart.harnesses.audit.meta.aggregation import CLASSES, META, Aggregation, aggregate
from heldapart.harnesses.audit.meta.config import Setting
from heldapart.harnesses.audit.meta.reports import DIMENSIONS, MAX_REPORT, Report, file_name
from heldapart.harnesses.audit.meta.windows import Window
from heldapart.harnesses.audit.writing import inert, markdown_table, paragraphs
from heldapart.kit import HeldapartError, Line, check_kappa, read_text, table

Meta = Mapping[str, Any]


@dataclass(frozen=True)
class Planned:
    meta: Meta
    path: Path

    def step(self) -> tuple[str, str]:
        """What to do as the disk is now (create, update, skip or refuse), and why."""
        if len(self.meta["participants"]) < 2:
            return "skip", f"only {self.meta['participants'][0]} has reported"
        if not self.path.exists():
            return "create", f"{len(self.meta['participants'])} participants have reported"
        try:
            stored = json.loads(read_text(self.path, MAX_REPORT))
            if stored["type"] != META:
                return "refuse", "the file is in another format: upgrade heldapart"
            check_kappa(stored)
            loss = _loss(stored["inputs"], self.meta["inputs"])
        except (HeldapartError, ValueError, LookupError, TypeError, RecursionError):
            return "update", "the file is half-synced or damaged"
        if loss:
            return "refuse", loss
        if stored == self.meta:
            return "skip", "it rests on the same reports"
        return "update", "a report has arrived or was restated"

    def write(self) -> tuple[str, str]:
        """Reads the target again first: another machine may have published since the plan."""
        action, reason = self.step()
        if action in ("create", "update"):
            write_text(self.path.with_suffix(".md"), as_markdown(self.meta))
            write_json(self.path, self.meta)
        return action, reason


def plan(setting: Setting, aggregation: Aggregation, reports: Sequence[Report]) -> list[Planned]:
    """The current window's questions. A series takes every window up to it."""
    window = setting.window
    if "time" in aggregation.fixed:
        reports = [report for report in reports if report.tokens.time == window.token]
    else:
        reports = [r for r in reports if Window.of(r.tokens.time).start < window.end]
    planned = []
    for key, group in aggregation.groups(reports).items():
        named = key if "time" in aggregation.fixed else (max(r.tokens.time for r in group), *key)
        path = setting.reports / "meta" / f"{file_name(aggregation.name, *named)}.json"
        planned.append(Planned(aggregate(aggregation, group), path))
    return planned


def title(meta: Meta) -> str:
    return f"{meta['aggregation']}: {', '.join(meta['fixed'].values())}"


def as_lines(meta: Meta, shown: Sequence[Meta] = ()) -> list[Line]:
    """Findings that were `shown` under another question are not listed again."""
    lines: list[Line] = [("bold", title(meta)), *_notes(meta)]
    if "inventory" in meta:
        return [*lines, *table(*_inventory(meta))]
    for earlier in shown:
        if meta["findings"] and earlier.get("findings") == meta["findings"]:
            return [*lines, f"The findings are those of {title(earlier)}."]
    for name, rows in _by_class(meta):
        lines += ["", ("warn", f"{name} ({len(rows):,}): {CLASSES[name]}")]
        for place, message, reason, advice in rows:
            lines += [f"  {place}  {message}", ("dim", f"      {reason}"), f"      {advice}"]
    return lines


def as_markdown(meta: Meta) -> str:
    parts = [f"# {inert(title(meta))}", *(inert(note, 2000) for note in _notes(meta))]
    if "inventory" in meta:
        parts.append(markdown_table(*_inventory(meta)))
    for name, rows in _by_class(meta):
        header = ("Place", "Finding", "Who", "Direction")
        parts += [f"## {name}: {CLASSES[name]}", markdown_table(header, rows)]
    return paragraphs(*parts)


def _loss(stored: Sequence[Meta], planned: Sequence[Meta]) -> str:
    """What the file on disk knows that the plan does not."""
    known = {tuple(one[name] for name in DIMENSIONS): one for one in planned}
    for one in stored:
        tokens = tuple(one[name] for name in DIMENSIONS)
        mine, about = known.get(tokens), f"the report of {', '.join(tokens)}"
        if mine and mine["signer"] != one["signer"]:
            return f"{about} was replaced by another signer; its own must restate it"
        if not mine or mine["revision"] < one["revision"]:
            state = "a later version of " if mine else ""
            return f"it rests on {state}{about}, which is not here: let the sync finish"
    return ""


def _notes(meta: Meta) -> Iterator[str]:
    yield f"Compared by {' and '.join(meta['varies'])}: {', '.join(meta['participants'])}."
    for name in meta["uncontrolled"]:
        yield f"The {name} is not held fixed, so a difference is a lead, not proof of its cause."
    if "refused" in meta:
        yield meta["refused"]
    elif not meta["findings"]:
        yield "Nobody reported a finding."
    for key, scope in (("raters", "all findings"), ("raters_on_reviews", "the models' alone")):
        if key in meta:
            pairs = (f"{' and '.join(p['pair'])} {_ratio(p)}" for p in meta[key]["jaccard"])
            unanimity = _ratio(meta[key]["positive_unanimity"])
            yield f"On {scope}: positive unanimity {unanimity}; Jaccard of {'; '.join(pairs)}."


def _ratio(share: Meta) -> str:
    if share["value"] is None:
        return "undefined"
    return f"{share['value']:.2f} ({share['shared']} of {share['raised']})"


def _by_class(meta: Meta) -> Iterator[tuple[str, list[tuple[str, str, str, str]]]]:
    for name in CLASSES:
        rows = [
            (
                f"{row['check']} {where('', row['path'], row['line'])}",
                row["message"],
                f"{row['trend']}: {row['reason']}" if "trend" in row else row["reason"],
                row["advice"],
            )
            for row in meta.get("findings", ())
            if row["class"] == name
        ]
        if rows:
            yield name, rows


def _inventory(meta: Meta) -> tuple[Sequence[str], list[Sequence[object]]]:
    rows: list[Sequence[object]] = [
        (
            *(cell[name] for name in ("domain", "auditor", "files", "confirmed")),
            ", ".join(f"{n} {name}" for name, n in cell["findings"].items()) or "none",
        )
        for cell in meta["inventory"]
    ]
    return ("Domain", "Auditor", "Files", "Confirmed", "Findings"), rows
