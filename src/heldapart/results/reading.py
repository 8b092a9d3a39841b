"""What a file from anywhere claims, read without importing it."""

import contextlib
from typing import Any

from heldapart.attestation.records import RESULT
from heldapart.attestation.result import Result
from heldapart.core.candidate import Candidate
from heldapart.core.errors import HeldapartError, NotVerified
from heldapart.core.figures import before_and_after
from heldapart.core.files import MB
from heldapart.results.verify import verify
from heldapart.results.verify.opening import Verifiable, open_what
from heldapart.results.verify.stores import Store

_MOST_CHANGED = 16 * MB


def read(what: Verifiable, *, most: int | None = None) -> dict[str, Any]:
    """`verify` a bundle, a result or a City Key, and give its content if it passes.

    The answer is {"report", "record", "chain", "change", "percentage", "diff"}, and all but the
    report are None if it fails. `chain` has the `most` newest records. The last three are None
    unless the record is a well-formed result; `diff` also needs its files to be at hand.
    """
    report = verify(what)
    found: dict[str, Any] = {"report": report}
    found |= dict.fromkeys(("record", "chain", "change", "percentage", "diff"))
    if not report.ok:
        return found
    with contextlib.ExitStack() as stack:
        opened = open_what(what, None, stack)
        record, store = opened.head, opened.store
        if record.get("kappa") != report.kappa:
            raise NotVerified("The file changed while it was being read.")
        chain = [record]
        while len(chain) < min(report.chain, most or report.chain):
            if (prior := store.record(chain[-1]["prior"])) is None:
                break
            chain.append(prior)
        found |= {"record": record, "chain": chain}
        if record.get("type") == RESULT:
            with contextlib.suppress(HeldapartError):  # malformed, or too large to show
                result = Result.from_dict(record)
                found |= before_and_after(result.against, result.metrics, result.objective)
                found |= {"diff": _diff(store, result)}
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
