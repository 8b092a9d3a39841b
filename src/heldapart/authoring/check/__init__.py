"""`heldapart check`: all that can be learnt about a harness before anything is spent."""

from typing import TYPE_CHECKING

from heldapart.core.lazy import exports as _exports

if TYPE_CHECKING:
    from heldapart.authoring.check.checks import check
    from heldapart.authoring.check.findings import Checked, Finding

    __all__ = ["Checked", "Finding", "check"]
else:
    __getattr__ = _exports(globals())
