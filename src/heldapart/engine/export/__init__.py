"""Writing a record in a form that others can check."""

import json
import os
from pathlib import Path

from heldapart.core.files import write_atomic
from heldapart.ledger.store import Ledger


def export(kappa: str, format: str = "result", to: str | os.PathLike[str] | None = None) -> bytes:
    with Ledger(create=False) as ledger:
        name = ledger.resolve(kappa)
        if format == "html":
            from heldapart.engine.export.page import render

            data: bytes = render(ledger, name)
        else:
            data = json.dumps(ledger.record(name), indent=2, ensure_ascii=False).encode() + b"\n"
    if to:
        write_atomic(Path(to), data)
    return data
