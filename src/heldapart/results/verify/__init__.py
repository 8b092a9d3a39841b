"""Checking a record, in numbered steps. The first that fails ends the check.

1. κ             the content is what the κ names
2. signature     the named key signed it; whose key that is
3. chain         so it is for every record before it
4. objects       the harness, the baseline, the candidates and the run logs match their hashes
5. seed          each draw follows from the secret that its run committed to
6. attempts      each result was charged as the attempt that it says, and its bound follows
7. improvement   each result is better than the one that it says it beats
8. replay        on request: the candidate is proved again on the recorded draw
9. fresh         on request: and on witnesses from the verifier's own randomness

Steps 1 to 7 run nothing and write nothing, and they import neither the loop nor pydantic.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence

from heldapart.attestation.keys import public_key
from heldapart.attestation.result import is_kappa
from heldapart.core.errors import BadInput, NotVerified
from heldapart.results.verify.opening import Place, Verifiable, open_what
from heldapart.results.verify.report import FAILED, Report, Step
from heldapart.results.verify.steps import Finding, Verification
from heldapart.results.verify.stores import BundleStore

__all__ = ["Report", "examine", "verify"]

Check = tuple[int, str, Callable[[], Finding]]


def verify(
    what: Verifiable,
    signer: str | Sequence[str] | None = None,
    *,
    replay: bool = False,
    fresh: bool = False,
    harness: Place | None = None,
    source: Place | None = None,
    python: Place | None = None,
) -> Report:
    """Check a κ, a file or its bytes (a result, a bundle or a City Key), or a record.

    `signer` is the did:key that has to have signed it, or a list to choose from. `harness` is your
    own, to prove with in place of the signer's; alone, it means `fresh`. `source` is a folder, a
    URL or a bundle to read from in place of your ledger. `python` is the one to prove under.
    Input that cannot be read raises `BadInput`; whatever else is wrong is in the report.
    """
    expected = [did.strip() for did in ([signer] if isinstance(signer, str) else signer or ())]
    if signer is not None and not expected:
        raise BadInput("`signer` is an empty list.", "Name a did:key, or leave it out for any.")
    for did in expected:
        public_key(did)
    fresh = fresh or (harness is not None and not replay)
    with contextlib.ExitStack() as stack:
        try:
            opened = open_what(what, source, stack)
        except NotVerified as error:
            return Report(None, None, "none", 0, (Step(1, "κ", FAILED, error.message),))
        verification = Verification(opened.head, opened.store, expected)
        more: list[Check] = []
        if replay or fresh:
            from heldapart.results.verify.replay import Replay

            prove = Replay(verification, opened.is_own, harness, stack, python).prove
            if replay:
                more.append((8, "replay", functools.partial(prove, fresh=False)))
            if fresh:
                more.append((9, "fresh", functools.partial(prove, fresh=True)))
        return examine(verification, more)


def examine(verification: Verification, more: Sequence[Check] = ()) -> Report:
    steps = []
    for number, name, check in _checks(verification, more):
        try:
            steps.append(Step(number, name, *check()))
        except NotVerified as error:
            steps.append(Step(number, name, FAILED, str(error)))
            break
    stated = verification.head.get("kappa")
    kappa = stated if is_kappa(stated) else None
    return Report(
        kappa, verification.signer, verification.trust, verification.chain.length, tuple(steps)
    )


def _checks(verification: Verification, more: Sequence[Check]) -> Iterator[Check]:
    yield 1, "κ", verification.kappa
    yield 2, "signature", verification.signature
    yield 3, "chain", verification.links
    if verification.claims or isinstance(verification.store, BundleStore):
        yield 4, "objects", verification.objects
    if verification.claims:
        yield 5, "seed", verification.seeds
        yield 6, "attempts", verification.attempts
        yield 7, "improvement", verification.improvement
    yield from more
