"""The public API for authors of harnesses, gates, seats and commands. See SEAT_CONTRACT.md."""

import lazy_loader as _lazy

# The names are listed in kit.pyi. Each is imported on first use, so commands start quickly.
__getattr__, __dir__, __all__ = _lazy.attach_stub("heldapart", __file__)
