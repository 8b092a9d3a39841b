"""What a file from anywhere claims, read without importing it."""

import contextlib
from typing import TypedDict, cast

from heldapart.attestation.records import RESULT, Signed
from heldapart.attestation.result import Result
from heldapart.core.candidate import Candidate
from heldapart.core.errors import HeldapartError, NotVerified
from heldapart.core.figures import before_and_after
from heldapart.core.files import MB
from heldapart.results.verify import Report, verify
from heldapart.results.verify.opening import Verifiable, open_what
from heldapart.results.verify.stores import Store

_MOST_CHANGED = 16 * MB


class Read(TypedDict):
    """All but the report are None if it fails, and the last three unless it is a result."""

    report: Report
    record: Signed | None
    chain: list[Signed] | None
    """The `most` newest records."""
    change: str | None
    percentage: str | None
    diff: str | None
    """None too if its files are not at hand."""


def read(what: Verifiable, *, most: int | None = None) -> Read:
    """`verify` a bundle, a result or a City Key, and give its content if it passes."""
    report = verify(what)
    found = Read(report=report, record=None, chain=None, change=None, percentage=None, diff=None)
    if not report.ok:
        return found
    with contextlib.ExitStack() as stack:
        opened = open_what(what, None, stack)
        record, store = cast(Signed, opened.head), opened.store
        if record.get("kappa") != report.kappa:
            raise NotVerified("The file changed while it was being read.")
        chain = [record]
        while len(chain) < min(report.chain, most or report.chain):
            if (prior := store.record(str(chain[-1]["prior"]))) is None:
                break
            chain.append(cast(Signed, prior))
        found["record"], found["chain"] = record, chain
        if record.get("type") == RESULT:
            with contextlib.suppress(HeldapartError):  # malformed, or too large to show
                result = Result.from_dict(record)
                measured = before_and_after(result.against, result.metrics, result.objective)
                found["change"], found["percentage"] = measured["change"], measured["percentage"]
                found["diff"] = _diff(store, result)
    return found


def _diff(store: Store, result: Result) -> str | None:
    """`verify` has checked those of its trees that are at hand. Only what differs is read."""
    old, new = store.get(result.baseline), store.get(result.candidate)
    if not (old and new):
        return None
    sides, room = [], _MOST_CHANGED
    for tree, other in ((old, new), (new, old)):
        files = {}
        for path, name in tree["files"].items():
            data = b"" if other["files"].get(path) == name else store.get_bytes(name, room)
            if data is None:
                return None
            files[path], room = data, room - len(data)
        sides.append(Candidate(files, tree.get("modes", {})))
    return sides[1].diff(sides[0], like_git=True)
