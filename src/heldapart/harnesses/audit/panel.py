"""The audit in the console: health, findings, and the critiques that wait for a person.

Everything that goes in or out is plain JSON data.
"""

from collections.abc import Mapping
from typing import Any

from heldapart.harnesses.audit.board import LAST_CHECK
from heldapart.harnesses.audit.critiques import triage
from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.critiques.filing import mark_mirages
from heldapart.harnesses.audit.critiques.store import Critiques
from heldapart.harnesses.audit.folder import Folder, known_folders, read_json
from heldapart.harnesses.audit.health import history, ledger_figures
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import BadInput, HeldapartError


def places() -> list[dict[str, Any]]:
    """{id, title, path, health, open, error, problems} for each audit folder of this home."""
    found = []
    for folder in known_folders():
        place: dict[str, Any] = {"id": folder.id, "title": folder.path.name}
        place |= {"path": str(folder.path), "health": None, "open": 0, "error": ""}
        place["problems"] = []
        try:
            place["title"] = folder.manifest.suite
            place["health"] = next((record["health"] for record in history(folder)[-1:]), None)
            critiques = Critiques(folder, skip_broken=True)
            place["open"] = len(critiques.with_status("open"))
            place["problems"] = critiques.broken
        except HeldapartError as error:
            place["error"] = str(error)
        found.append(place)
    return found


def view(place_id: str) -> dict[str, Any]:
    """The trend over cycles, and what the last check found."""
    folder = _folder(place_id)
    path, critiques = folder.path / LAST_CHECK, Critiques(folder, skip_broken=True)
    last = read_json(path) if path.exists() else {}
    return {
        "id": folder.id,
        "title": folder.manifest.suite,
        "trend": [
            {key: r.get(key) for key in ("cycle", "date", "health", "backlog")}
            for r in history(folder)
        ],
        "checked_at": last.get("at"),
        **{key: last.get(key, []) for key in ("findings", "not_checked", "checks")},
        "critiques": ledger_figures(critiques)["critiques"],
        "problems": critiques.problems(),
    }


def inbox() -> list[dict[str, Any]]:
    """The open critiques of every place, and an entry with an `error` for each broken file."""
    entries = []
    for folder in known_folders():
        place = {"place": folder.id, "place_title": folder.path.name}
        found: list[dict[str, Any]] = []
        try:
            place["place_title"] = folder.manifest.suite
        except HeldapartError as error:
            found.append({"error": str(error)})
        critiques = Critiques(folder, skip_broken=True)
        found += [{"error": error} for error in critiques.broken]
        found += [_item(critiques, critique) for critique in critiques.with_status("open")]
        entries += [entry | place for entry in found]
    return entries


def decide(
    place_id: str,
    item_id: str,
    accept: bool,
    reason: str = "",
    fields: Mapping[str, Any] | None = None,
) -> bool:
    """False if someone decided first. Raises BadInput if the decision lacks something."""
    folder = _folder(place_id)
    with folder.locked():
        critiques = Critiques(folder).require_intact()
        if (critique := critiques.get(item_id)).status != "open":
            return False
        if accept:
            mark_mirages(critiques, suite := Suite.read(folder))
            steps = str((fields or {}).get("checks") or "").replace(",", " ").split()
            triage.accept(critiques, suite, critiques.get(item_id), steps, reason)
        else:
            triage.reject(critiques, critique, reason)
    return True


def _item(critiques: Critiques, critique: Critique) -> dict[str, Any]:
    earlier = triage.recurs(critiques, critique)
    checks = {
        "name": "checks",
        "label": "Checks that must pass",
        "required": bool(earlier),
        "default": critique.check,
        "help": f"Of the same class as {earlier.id}, so a check must find it." if earlier else "",
    }
    return {
        "id": critique.id,
        "title": critique.claim,
        "body": critique.body,
        "severity": critique.severity,
        "date": critique.date,
        "by": critique.model or critique.check or critique.source,
        "confidence": critique.confidence,
        "evidence": [evidence.model_dump() for evidence in critique.evidence],
        "mirage": bool(critique.mirage),
        "mirage_reason": critique.mirage,
        "can_accept": not critique.mirage,
        "needs": [checks],
    }


def _folder(place_id: str) -> Folder:
    for folder in known_folders():
        if folder.id == place_id:
            return folder
    raise BadInput("That audit is not known here.", "Run `heldapart audit check` in its folder.")
