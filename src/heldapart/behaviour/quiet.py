"""Telling at little cost that a call on built-in data returned a value and did nothing else.

All that a `Watch` reads is read here too, but only compared, and one reading serves as the end of
one call and the start of the next. A call that did more is handed to a `Watch` to describe.
"""

from __future__ import annotations

import sys

from . import state
from .builtin import ATOMS, is_flat, snapshot
from .watch import Begun

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from .output import Capture, Recording
    from .watch import Watch, Watcher

_CONTAINERS = (list, tuple, set, frozenset)


class QuietCalls:
    """Call `pause` before any other code of the program runs, or any other watch."""

    def __init__(self, observer: Watcher, capture: Capture, function: Any) -> None:
        self._observer, self._capture, self._function = observer, capture, function
        self._globals = observer.globals_of(function)
        self._recording: Recording | None = None
        self._settings: dict[str, Any] = {}
        self._modules = 0
        self.result: Any = None
        """The last call's."""

    def pause(self) -> None:
        if self._recording:
            self._capture.stop(self._recording)
            self._recording = None

    def call(
        self, given: Any, marks: Sequence[tuple[Any, bytes]], thorough: bool, may_be_flat: bool
    ) -> Watch | None:
        """None if there is nothing to say but `result`. Otherwise a watch to `run`.

        `marks` has each argument that is no atom, with its snapshot. With `may_be_flat`, a
        container of atoms is as quiet a result as an atom.
        """
        if self._observer.seeded:
            state.seed_generators()
        if not self._recording or len(sys.modules) != self._modules:
            self.pause()
            self._settings, self._modules = state.settings(), len(sys.modules)
            self._recording = self._capture.start()
        before = self._globals.read(thorough) if self._globals.names else {}
        error = result = None
        try:
            result = self._function(**given) if type(given) is dict else self._function(*given)
        except BaseException as raised:
            error = raised
        else:
            if (
                (type(result) in ATOMS or (may_be_flat and not marks and _holds_atoms(result)))
                and len(sys.modules) == self._modules
                and self._capture.is_silent(self._recording)
                and state.settings(is_copy=False) == self._settings
                and not (before and self._globals.changes(before, thorough))
                and not (marks and any(snapshot(part, True) != mark for part, mark in marks))
            ):
                self.result = result
                return None
        args, kwargs = ([], given) if type(given) is dict else (given, {})
        watch = self._observer.watch(self._function, args, kwargs)
        watch.thorough, watch.marks = thorough, {id(part): mark for part, mark in marks}
        watch.begun = Begun(before, self._settings, self._modules, self._recording, result, error)
        self._recording = None
        return watch


def _holds_atoms(value: Any) -> bool:
    if type(value) is dict:
        return is_flat(value) and is_flat(value.values())
    return type(value) in _CONTAINERS and is_flat(value)
