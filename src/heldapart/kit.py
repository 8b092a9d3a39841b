"""The public API for authors of harnesses, gates, seats and commands. See SEAT_CONTRACT.md."""

from typing import TYPE_CHECKING

from heldapart.core.lazy import exports as _exports

if TYPE_CHECKING:
    from heldapart.attestation.canonical import canonical, digest, kappa, parse_json
    from heldapart.attestation.keys import Key
    from heldapart.attestation.records import check_kappa, check_signature, sign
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
    from heldapart.core.files import home, is_inside, read_bytes, read_text, write_atomic
    from heldapart.core.terminal import Line, Output, coloured_diff, progress, short, table
    from heldapart.core.yamlfile import Settings, YamlFile
else:
    __getattr__ = _exports(globals())
