"""All that a caller can notice of one call, as plain data.

An observation is a dict. A key is absent where there is nothing to say.

    returned      the result's face
    awaited       the function gave a coroutine, and the observer ran it
    raised        type, bases, message, and whether it came from an explicit `raise`
    arguments     by name, the face afterwards of each that changed or is not built-in data
    unchanged     the names among those that did not change
    sharing       pairs of paths that lead to one mutable object
    kept          pairs of an object, and a container among the arguments that it refers to
    consumed      by name, items taken from an iterator: on return, after one result, at the end
    printed, warnings, logs, files, globals, interpreter
    repeats       see `repeats`
"""

from __future__ import annotations

from . import repeats
from .watch import Watcher

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import Any

    from .watch import Arguments, Observation


class Observer(Watcher):
    """Observes calls that others make, through `watch`, and makes calls of its own."""

    def call(
        self, function: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Observation:
        """Make the call, and run it to its end if it is a coroutine."""
        return self.watch(function, args, kwargs).run().observation

    def repeat(self, function: Any, make_arguments: Callable[[], Arguments]) -> Observation:
        """Make the call several times. `make_arguments` gives new and equal (args, kwargs)."""
        first = self.watch(function, *make_arguments()).run()
        return {**first.observation, "repeats": repeats.repeat(self, first, make_arguments)}
