"""Let models improve your code, prompts and documents, and prove that the wins are real.

This is the API for users; `heldapart.kit` is the one for authors of harnesses, gates and seats.
"""

from typing import TYPE_CHECKING

from heldapart.core.lazy import exports as _exports

if TYPE_CHECKING:
    from heldapart.attestation.canonical import kappa
    from heldapart.authoring.check import check
    from heldapart.authoring.new import new
    from heldapart.core.brief import Brief, Decision, Finder, Pending, Proposal
    from heldapart.core.candidate import Candidate
    from heldapart.core.errors import BadInput, Blocked, HeldapartError, NotVerified
    from heldapart.core.objective import Verdict
    from heldapart.engine.api import Proved, prove, resume, run
    from heldapart.engine.queries import (
        Call,
        attempts,
        calls,
        decide,
        files,
        log,
        pending,
        proposal,
        proposals,
        show,
        status,
    )
    from heldapart.engine.summary import Summary
    from heldapart.ledger.store import Event
    from heldapart.results.compare import compare
    from heldapart.results.deliver.files import Applied, apply
    from heldapart.results.export import export
    from heldapart.results.importing import import_bundle
    from heldapart.results.verify import verify
    from heldapart.results.verify.home import fsck
    from heldapart.results.verify.report import Report
else:
    __getattr__ = _exports(globals())
