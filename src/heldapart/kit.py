"""The public API for authors of harnesses, gates, seats and commands. See SEAT_CONTRACT.md."""

from typing import TYPE_CHECKING

from heldapart.core.lazy import exports as _exports

if TYPE_CHECKING:
    from heldapart.attestation.canonical import canonical, digest, kappa, parse_json
    from heldapart.attestation.keys import Key
    from heldapart.attestation.records import check_kappa, check_signature, sign
    from heldapart.core.brief import Brief, Feedback, Finder, Proposal
    from heldapart.core.candidate import Candidate
    from heldapart.core.cases import Answer, Case
    from heldapart.core.diff import Matcher
    from heldapart.core.errors import (
        BadInput,
        Blocked,
        CandidateFault,
        HeldapartError,
        MissingExtra,
        NotVerified,
        OverBudget,
        Paused,
    )
    from heldapart.core.files import (
        MB,
        decode,
        encoding_of,
        home,
        is_inside,
        read_bytes,
        read_text,
        write_atomic,
    )
    from heldapart.core.objective import Metrics, Objective
    from heldapart.core.steps import Step, step, stepping
    from heldapart.core.terminal import Line, Output, clip, progress, short, table
    from heldapart.core.yamlfile import Settings, YamlFile
    from heldapart.engine.sitting import Sitting
    from heldapart.gap.statistics import rate_interval
    from heldapart.ledger.store import Ledger, now
    from heldapart.models.budget import Budget
    from heldapart.models.calls import Calls
    from heldapart.models.messages import Reply, Request
    from heldapart.prompts.packer import Section, pack
    from heldapart.registry.plugins import plugins, unknown
    from heldapart.sandbox.policy import Limits
    from heldapart.sandbox.process import Completed
    from heldapart.sandbox.python import Python, find_python
    from heldapart.sandbox.subject import Subject
    from heldapart.seats.mage.base import Desk, Mage
    from heldapart.seats.swordsman.base import Gate, Setup
else:
    __getattr__ = _exports(globals())
