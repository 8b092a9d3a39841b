"""Pins: what is said to be on IPFS is there, and is up to date."""

from collections.abc import Iterator

from heldapart.harnesses.audit.findings import Finding, NotChecked, Place, check, nothing_to_compare
from heldapart.harnesses.audit.reading import versions
from heldapart.harnesses.audit.reading.artifacts import artifacts_in
from heldapart.harnesses.audit.reading.globs import PROSE
from heldapart.harnesses.audit.registers import REGISTRY, VERSIONS, Lineage
from heldapart.harnesses.audit.suite import Suite
from heldapart.harnesses.audit.targets.cids import RAW, Cid
from heldapart.harnesses.audit.targets.pins import PinState, pins_in

_NOT_ASKED = PinState("unknown", "No gateway was asked.")
_FAULTS = {"dead": "is on no gateway", "altered": "does not match its hash"}


def claimed(suite: Suite) -> dict[str, Place]:
    """Each CID, at the first place that claims it. An abbreviation stays one if nothing fits."""
    places: dict[str, Place] = {}
    for document in suite.documents:
        for number, cid, line in pins_in(document):
            places.setdefault(cid, document.place(number, line))
    for name, entry in suite.registers.lineages.items():
        if entry.pinned_cid:
            places.setdefault(
                entry.pinned_cid, Place(REGISTRY, VERSIONS, suite.registers.lines[name])
            )
    for target in suite.manifest.targets:
        if target.kind == "pin":
            places.setdefault(target.cid, Place(REGISTRY, "manifest.yaml", 1, target.cid))
    for pin in suite.manifest.pins_expected:
        start, _, end = pin.cid.replace("…", "...").partition("...")
        if Cid.parse(pin.cid) or not any(c.startswith(start) and c.endswith(end) for c in places):
            target_id, _, path = pin.claimed_in.partition("/")
            place = (target_id, path) if path else (REGISTRY, "manifest.yaml")
            places.setdefault(pin.cid, Place(*place, 1, pin.cid))
    return places


@check("AP-PIN-001", "major", "A claimed CID is fetched, and hashes right.", (*PROSE, "*.json"))
def liveness(suite: Suite) -> Iterator[Finding | NotChecked]:
    if not (pins := claimed(suite)):
        yield nothing_to_compare("nothing names a CID.")
    for cid, place in pins.items():
        answer = suite.pins.get(cid, _NOT_ASKED)
        if not Cid.parse(cid):
            yield NotChecked(place.target, place.path, f"{cid} is not a whole CID.")
        elif answer.state == "unknown":
            yield NotChecked(place.target, place.path, f"{cid}: {answer.detail}")
        elif answer.state != "live":
            message = f"{cid} {_FAULTS[answer.state]}. {answer.detail}"
            yield Finding(place.target, place.path, place.line, message, place.evidence, key=cid)


@check("AP-PIN-002", "minor", "An artifact is pinned again when it changes.")
def stale(suite: Suite) -> Iterator[Finding | NotChecked]:
    if not any(entry.pinned_cid for entry in suite.registers.lineages.values()):
        yield nothing_to_compare(f"no artifact of {VERSIONS} has a `pinned_cid`.")
    for name, entry in suite.registers.lineages.items():
        if not entry.pinned_cid:
            continue
        cause = _why_stale(suite, name, entry)
        if cause is None:
            reason = f"Nothing shows what {name} pinned: give its `pinned_version` or `file`."
            yield NotChecked(REGISTRY, VERSIONS, reason)
        elif cause:
            line, message = suite.registers.lines[name], f"Re-pin due for {name}: {cause}."
            yield Finding(REGISTRY, VERSIONS, line, message, entry.pinned_cid, key=name)


def _why_stale(suite: Suite, name: str, entry: Lineage) -> str | None:
    """Empty if the pin is up to date, and None if there is no telling."""
    pinned = versions.number(
        entry.pinned_version or suite.pins.get(entry.pinned_cid, _NOT_ASKED).version
    )
    current = versions.number(entry.current)
    if pinned and versions.padded(pinned) < versions.padded(current):
        return f"the pin holds {versions.shown(pinned)}, and {entry.current} is current"
    cid, document = Cid.parse(entry.pinned_cid), suite.by_name.get(entry.file)
    if not entry.file:
        homes = (a for a in artifacts_in(suite.documents) if a.current == current)
        document = next(
            (a.home for a in homes if a.name == "_".join(versions.words_of(name))), None
        )
    if cid and cid.codec == RAW and document:
        return "" if cid.names(document.data) else f"{document.path} is not what was pinned"
    return "" if pinned and current else None
