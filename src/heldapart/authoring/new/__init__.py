"""`heldapart new`: writing a harness."""

from typing import TYPE_CHECKING

from heldapart.core.lazy import exports as _exports

if TYPE_CHECKING:
    from heldapart.authoring.new.writing import Made, new

    __all__ = ["Made", "new"]
else:
    __getattr__ = _exports(globals())
