"""A gate's diagnoses, kept in the home: a resumed finder gets the same brief, and a result can be
shown with its profile before and after. They are not signed, and no verdict rests on them."""

from dataclasses import asdict
from typing import Any, TypedDict

from heldapart.core.brief import Diagnosis, Finder
from heldapart.core.profile import Profile
from heldapart.ledger.store import Ledger


class Profiles(TypedDict):
    """Each is a `Profile` as JSON, or None if the gate made none of that version."""

    before: dict[str, Any] | None
    after: dict[str, Any] | None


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


def around(ledger: Ledger, run: str, before: str, after: str) -> Profiles:
    old, new = profile_of(ledger, run, before), profile_of(ledger, run, after)
    return Profiles(before=old.as_dict() if old else None, after=new.as_dict() if new else None)


def profile_of(ledger: Ledger, run: str, version: str) -> Profile | None:
    saved = ledger.recall("profile", f"{run}/{version}")
    return Profile.from_dict(saved) if saved else None
