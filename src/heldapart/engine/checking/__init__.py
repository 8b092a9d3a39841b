"""`heldapart check`: all that can be learnt about a harness before anything is spent."""

from typing import TYPE_CHECKING

from heldapart.core.lazy import exports as _exports

if TYPE_CHECKING:
    from heldapart.engine.checking.checks import check
    from heldapart.engine.checking.findings import Checked, Finding

    __all__ = ["Checked", "Finding", "check"]
else:
    __getattr__ = _exports(globals())
