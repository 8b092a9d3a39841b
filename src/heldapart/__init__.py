"""Let models improve your code, prompts and documents, and prove that the wins are real.

This is the API for users; `heldapart.kit` is the one for authors of harnesses, gates and seats.
"""

from typing import TYPE_CHECKING

from heldapart.core.lazy import exports as _exports

if TYPE_CHECKING:
    from heldapart.attestation.canonical import kappa
    from heldapart.core.brief import Brief, Decision, Pending, Proposal
    from heldapart.core.candidate import Candidate
    from heldapart.core.errors import BadInput, Blocked, HeldapartError, NotVerified
    from heldapart.core.objective import Verdict
    from heldapart.engine.applying import apply
    from heldapart.engine.checking import check
    from heldapart.engine.compare import compare
    from heldapart.engine.export import export
    from heldapart.engine.importing import import_bundle
    from heldapart.engine.reading import attempts, decide, log, pending, proposal, show, status
    from heldapart.engine.scaffold import new
    from heldapart.engine.summary import Summary
    from heldapart.engine.verbs import prove, resume, run
    from heldapart.engine.verify import verify
    from heldapart.engine.verify.home import fsck
else:
    __getattr__ = _exports(globals())
