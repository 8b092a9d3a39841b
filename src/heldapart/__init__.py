"""Let models improve your code, prompts and documents, and prove that the wins are real.

This is the API for users; `heldapart.kit` is the one for authors of harnesses, gates and seats.
"""

import lazy_loader as _lazy

# The names are listed in __init__.pyi. Each is imported on first use, so commands start quickly.
__getattr__, __dir__, __all__ = _lazy.attach_stub("heldapart", __file__)
