"""A gate's diagnoses, kept in the home: a resumed finder gets the same brief, and a result can be
shown with its profile before and after. They are not signed, and no verdict rests on them."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from heldapart.core.brief import Diagnosis, Finder
from heldapart.core.profile import Profile
from heldapart.ledger.store import Ledger


def keep(ledger: Ledger, run: str, version: str, finder: Finder, diagnosis: Diagnosis) -> None:
    with ledger.transaction(sync=False):
        ledger.remember("diagnosis", f"{run}/{version}/{finder.index}", asdict(diagnosis))
        if diagnosis.profile:
            ledger.remember("profile", f"{run}/{version}", diagnosis.profile.as_dict())


def kept(ledger: Ledger, run: str, version: str, finder: Finder) -> Diagnosis | None:
    if not (saved := ledger.recall("diagnosis", f"{run}/{version}/{finder.index}")):
        return None
    return Diagnosis(
        **saved | {"profile": saved["profile"] and Profile.from_dict(saved["profile"])}
    )


def around(ledger: Ledger, trace: Mapping[str, Any]) -> dict[str, dict[str, Any] | None]:
    """The profiles of a result's baseline and candidate, as `before` and `after`."""
    sides = {"before": trace["baseline"], "after": trace["candidate"]}
    found = {side: profile_of(ledger, trace["run"], version) for side, version in sides.items()}
    return {side: profile.as_dict() if profile else None for side, profile in found.items()}


def profile_of(ledger: Ledger, run: str, version: str) -> Profile | None:
    saved = ledger.recall("profile", f"{run}/{version}")
    return Profile.from_dict(saved) if saved else None
