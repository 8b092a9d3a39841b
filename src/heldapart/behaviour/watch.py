"""Watching one call: what is read before it, and after. `observe` describes the result."""

from __future__ import annotations

import opcode
import sys
import types

from . import state
from .builtin import ATOMS, snapshot
from .classes import Layouts
from .face import MAX_ITEMS, Reader
from .forked import in_fork
from .iterators import finish, is_iterator, position
from .output import Listener
from .sharing import EARLIER, Walker, kept

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Mapping, Sequence
    from typing import Any, TypeAlias

    from .output import Recording

    Observation: TypeAlias = dict[str, Any]
    Arguments: TypeAlias = tuple[Sequence[Any], Mapping[str, Any]]

_RAISE = opcode.opmap["RAISE_VARARGS"]
_FORK_SECONDS = 2.0
_LISTENER = Listener()  # one for the process: an audit hook cannot be removed


class Watcher:
    """Makes watches.

    A `live` observer leaves the program undisturbed: it wraps nothing, and runs properties and
    iterators only in a fork. Any other uses up the result and the arguments, and undoes changes to
    the interpreter's settings; if `seeded`, it seeds the global random generators before each call.
    `limit` and `roots` are `Reader`'s; a `raise` outside the roots is
    not explicit. `watched` names the globals to watch.
    """

    def __init__(
        self,
        live: bool = False,
        limit: int | None = None,
        roots: Mapping[str, str] | None = None,
        *,
        watched: Collection[str] | None = None,
        listener: Listener = _LISTENER,
        max_items: int = MAX_ITEMS,
        seeded: bool = False,
        names: Sequence[str] | None = None,
    ) -> None:
        self.live, self.limit, self.roots = live, limit, dict(roots or {})
        self.watched, self.listener = watched, listener
        self.max_items, self.seeded = max_items, seeded
        self.names = names
        """For the positional arguments. By default, the function's own."""
        self._layouts = None if live else Layouts()
        self._globals: dict[int, state.Globals] = {}

    def watch(
        self, function: Any, args: Sequence[Any] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Watch:
        """A context for the call. Pass its result through `Watch.returned`."""
        return Watch(self, function, args, kwargs or {})

    def reader(self, probe: bool) -> Reader:
        return Reader(probe, self.limit, self.roots, self._layouts, self.max_items)

    def globals_of(self, function: Any) -> state.Globals:
        namespace = getattr(unwrapped(function), "__globals__", _NO_GLOBALS)
        if id(namespace) not in self._globals:
            self._globals[id(namespace)] = state.Globals(namespace, self.watched)
        return self._globals[id(namespace)]


_NO_GLOBALS: dict[str, Any] = {}


class Begun:
    """A call that has been made already: what was read before it, and how it ended."""

    def __init__(
        self,
        globals_before: dict[str, tuple[Any, Any]],
        settings: dict[str, Any],
        modules: int,
        recording: Recording,
        result: Any,
        error: BaseException | None,
    ) -> None:
        self.readings = globals_before, settings, modules, recording
        self.result, self.error = result, error


class Watch:
    """One call under observation."""

    def __init__(
        self, observer: Watcher, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
    ) -> None:
        self.observer, self.function, self.args, self.kwargs = observer, function, args, kwargs
        self.observation: Observation = {}
        self.result: Any = None
        self.error: BaseException | None = None
        """Kept only by `run`."""
        self.drained: dict[int, list[Any]] = {}
        self.earlier: Watch | None = None
        """An earlier call, whose result this one's may share parts with."""
        self.thorough = True
        """Whether large globals are read in full."""
        self.reads_result = True
        """False leaves out `returned` for built-in data, which the caller then sends itself."""
        self.marks: dict[int, bytes] = {}
        """Snapshots of arguments, by id, where the caller has taken them already."""
        self.created: list[str] = []
        """The files that the call made."""
        self.begun: Begun | None = None
        """With this, `run` only describes the call."""
        self._is_awaited = False
        self.named = {
            name: value
            for name, value in (
                *zip(parameters(function, len(args), observer.names), args, strict=True),
                *kwargs.items(),
            )
            if type(value) not in ATOMS
        }

    def run(self) -> Watch:
        try:
            with self:
                self._observed_call()
        except (MemoryError, KeyboardInterrupt):
            raise
        except BaseException as error:
            if "raised" not in self.observation:
                raise
            self.error = error
        return self

    def _observed_call(self) -> None:
        if self.begun and self.begun.error is not None:
            raise self.begun.error
        result = self.begun.result if self.begun else self.function(*self.args, **self.kwargs)
        self._is_awaited = type(result) is types.CoroutineType
        self.result = finish(result)

    def returned(self, result: Any) -> Any:
        self.result = result
        return result

    def __enter__(self) -> Watch:
        observer = self.observer
        if observer.seeded and not self.begun:
            state.seed_generators()
        named, marks = self.named.items(), self.marks
        self._before = {name: marks.get(id(value)) or self._mark(value) for name, value in named}
        self._starts = {n: p for n, v in self.named.items() if (p := position(v)) is not None}
        self._consumed: dict[str, list[int]] = {name: [] for name in self._starts}
        self._globals = observer.globals_of(self.function)
        self._globals_before, self._settings, self._modules, self._recording = (
            self.begun.readings
            if self.begun
            else (
                self._globals.read(self.thorough),
                state.settings(),
                len(sys.modules),
                observer.listener.start(),
            )
        )
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        observer = self.observer
        reader = observer.reader(probe=not observer.live)
        self._note_consumption()
        try:  # a lazy result does its work while it is read
            seen = self._outcome(reader, error)
        finally:
            observer.listener.stop(self._recording)
        if self._is_awaited:
            seen["awaited"] = True
        seen |= self._surroundings(reader)
        seen |= self._arguments(reader, error)
        if observer.live:
            if reader.skipped:
                seen |= self._probe_in_fork(error)
            self.result, self.args, self.kwargs, self.named = None, (), {}, {}
            self._globals_before = {}
        self.observation = seen

    def _mark(self, value: Any) -> Any:
        return snapshot(value, id(value) in self.marks) or self.observer.reader(probe=False).face(
            value
        )

    def _note_consumption(self) -> None:
        for name, start in self._starts.items():
            self._consumed[name].append((position(self.named[name]) or 0) - start)

    def _outcome(self, reader: Reader, error: BaseException | None) -> Observation:
        if error is not None:
            return {"raised": self._raised(error, reader)}
        if not self.reads_result and (type(self.result) in ATOMS or snapshot(self.result, True)):
            return {}
        reader.on_item = self._note_consumption if is_iterator(self.result) else None
        returned = reader.face(self.result)
        reader.on_item, self.drained = None, reader.drained
        if reader.failure and self.drained.get(id(self.result)) == []:
            raised = self._raised(reader.failure, reader)
            if not raised["explicit"]:  # a generator expression meets the same accident sooner
                return {"raised": {**raised, "lazily": True}}
        if self.drained:
            self._note_consumption()
        return {"returned": returned}

    def _raised(self, error: BaseException, reader: Reader) -> dict[str, Any]:
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        explicit = False
        if trace:
            code, roots = trace.tb_frame.f_code, tuple(self.observer.roots)
            is_ours = not roots or code.co_filename.startswith(roots)
            explicit = is_ours and code.co_code[trace.tb_lasti] == _RAISE
        try:
            message = reader.text(str(error))[:1000]
        except Exception:
            message = ""
        names = [kind.__name__ for kind in type(error).__mro__[:-1]]
        return {"type": names[0], "bases": names[1:], "message": message, "explicit": explicit}

    def _surroundings(self, reader: Reader) -> Observation:
        observer = self.observer
        seen = self._recording.summary(reader.text)
        self.created = [path for path, start in self._recording.touched.items() if start is None]
        imported = len(sys.modules) != self._modules
        if settings := state.changed_settings(self._settings, imported, observer.seeded):
            masked = {n: reader.text(v) if type(v) is str else v for n, v in settings.items()}
            seen["interpreter"] = masked
            if not observer.live and settings.keys() - state.RANDOM_STATES:
                state.put_back(self._settings)
        if changes := self._globals.changes(self._globals_before, self.thorough):
            seen["globals"] = changes
        if observer.watched is None and self._globals.names:
            seen["watched"] = self._globals.names
        return seen

    def _arguments(self, reader: Reader, error: BaseException | None) -> Observation:
        afterwards, unchanged = {}, []
        for name, value in self.named.items():
            if name in self._starts:
                continue
            is_same = self._mark(value) == self._before[name]
            if is_same and type(self._before[name]) is bytes:
                continue
            if is_same:
                unchanged.append(name)
            if not is_iterator(value) or not (self.drained or is_iterator(self.result)):
                afterwards[name] = reader.face(value)  # of an iterator, what is left in it
        others, drained = dict(self.named), self.drained
        if self.earlier:
            others[EARLIER], drained = self.earlier.result, {**self.earlier.drained, **drained}
        any_changed = len(afterwards) > len(unchanged)
        result = self.result if error is None else None
        sharing = []
        if any_changed or type(result) not in ATOMS:
            sharing = Walker(reader.layouts, drained).shared(others, result, any_changed)
        parts = {"arguments": afterwards, "unchanged": unchanged, "sharing": sharing}
        if afterwards or type(result) not in ATOMS:
            parts["kept"] = kept(self.named, result, reader.layouts)
        return {name: part for name, part in {**parts, "consumed": self._consumed}.items() if part}

    def _probe_in_fork(self, error: BaseException | None) -> Observation:
        def probe() -> Observation:
            reader = self.observer.reader(probe=True)
            return self._outcome(reader, error) | self._arguments(reader, error)

        def leftovers() -> Observation:
            reader = self.observer.reader(probe=True)
            return {name: reader.face(self.named[name]) for name in lazy}

        seen: Observation = in_fork(probe, _FORK_SECONDS) or {}
        lazy = [n for n, v in self.named.items() if is_iterator(v) and n not in self._starts]
        if lazy and is_iterator(self.result):  # reading the result takes from them, so fork again
            left = in_fork(leftovers, _FORK_SECONDS) or {}
            seen["arguments"] = seen.get("arguments", {}) | left
        return seen


def unwrapped(function: Any) -> Any:
    """The Python function behind methods and decorators, if there is one."""
    for _ in range(20):
        inner = getattr(function, "__func__", None) or getattr(function, "__wrapped__", None)
        if inner is None:
            break
        function = inner
    return function


def parameters(function: Any, count: int, names: Sequence[str] | None = None) -> list[str]:
    """Names for the first `count` positional arguments."""
    if names is None:
        code = getattr(unwrapped(function), "__code__", None)
        names = code.co_varnames[: code.co_argcount] if isinstance(code, types.CodeType) else ()
        if type(function) is types.MethodType:
            names = names[1:]
    usable = [f"{name} (argument)" if name in ("result", EARLIER) else name for name in names]
    return [*usable[:count], *(f"args[{index}]" for index in range(len(usable), count))]
