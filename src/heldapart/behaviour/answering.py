"""How the `call` gate's sandbox answers a case: with the result, and all else that the call did."""

from __future__ import annotations

import contextlib
import importlib
import os
import sys
from time import monotonic as _clock

from . import nodes, repeats, state
from .builtin import ATOMS, restore, snapshot
from .calls import Caller, build
from .face import Reader
from .observe import Observer
from .output import Capture
from .quiet import QuietCalls

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .watch import Arguments, Observation, Watch

    Pack = Callable[[Any, BaseException | None, Mapping[int, list[Any]]], Any]

_REPEATED = 16  # so many first calls of a process are repeated, and then one in so many
_ALWAYS_REPEATED = 2  # after these, repeats may take some time and a share of the calls' own
_FREE_SECONDS, _SHARE = 0.05, 0.1
_NOTHING: dict[int, list[Any]] = {}


class Answerer:
    """Answers cases in a process of its own. Make it before the function's module is imported.

    `plan` is a `seats.swordsman.survey.Plan`, as a dict. With `is_timed` it observes results alone.
    """

    def __init__(self, plan: Mapping[str, Any], workspace: str, is_timed: bool) -> None:
        self._plan, self._workspace, self._is_timed = plan, workspace, is_timed
        self._scratch = os.environ["TMPDIR"]
        self._roots = {workspace: "<project>", self._scratch: "<tmp>"}
        self._count, self._calling, self._repeating = 0, 0.0, 0.0
        self._has_state = False  # then both sides have to make the same calls, however slow
        self._previous: tuple[bytes, repeats.Ending] | None = None
        for module in plan["imports"]:  # a call that imported one would be its only unheard one
            importlib.import_module(module)
        self._settings = {**state.settings(), "the working folder": workspace}
        self._modules = len(sys.modules)

    def loaded(self, function: Any) -> None:
        plan = self._plan
        self.caller = Caller(_identity if plan["echo"] else function, plan["max_items"])
        at_import = state.changed_settings(self._settings, len(sys.modules) != self._modules)
        self._at_import = {n: v for n, v in at_import.items() if n not in state.RANDOM_STATES}
        if plan["writes"]:
            self._enter_writable_folder()
        if not self._is_timed:
            capture = Capture(self._workspace, self._scratch)
            self._observer = Observer(
                roots=self._roots,
                watched=plan["globals"],
                listener=capture,
                max_items=plan["max_items"],
                seeded=plan["seeded"],
                names=plan["parameters"],
            )
            self._quiet = QuietCalls(self._observer, capture, self.caller.function)

    def bare_function(self) -> Any:
        """The function, for calls that are not observed."""
        function = self.caller.function
        if not self._plan["seeded"]:
            return function

        def seeded(*args: Any, **kwargs: Any) -> Any:
            state.seed_generators()
            return function(*args, **kwargs)

        return seeded

    def describe(self, result: Any) -> Observation:
        """The observation of a result that a timed call gave."""
        if type(result) in ATOMS or snapshot(result, is_tree=True):
            return {"timed": True}
        reader = Reader(True, None, self._roots, max_items=self._plan["max_items"])
        return {"timed": True, "returned": reader.face(result)}

    def repeat_next(self) -> None:
        """Have the next call repeated, whatever its number."""
        self._count += -self._count % _REPEATED

    def blank_type(self, returned: Any) -> str | None:
        """The type of a result such as a function, which any other of its type would match."""
        if nodes.form_of(returned) != nodes.OBJECT or nodes.attributes_of(returned):
            return None
        is_read = returned[1].rpartition(".")[2] in dict(self._plan["readers"])
        return None if is_read else str(returned[1])

    def observe(self, given: Any, pack: Pack) -> tuple[Observation, Any]:
        """Make the call. Returns its observation, and what `pack` made of it.

        `pack` gets the result, the error and the drained iterators, before a repeat can alter them.
        """
        marks: list[tuple[Any, Any]] = []
        is_builtin = True
        for part in given.values() if type(given) is dict else given:
            if type(part) not in ATOMS:
                marks.append((part, mark := snapshot(part, is_tree=True)))
                is_builtin = is_builtin and mark is not None
        self._count = count = self._count + 1
        is_thorough = is_repeated = count <= _REPEATED or count % _REPEATED == 1
        if is_repeated and count > _ALWAYS_REPEATED and not self._has_state:
            is_repeated = self._repeating < _FREE_SECONDS + _SHARE * self._calling
        pristine = snapshot(given, is_tree=True) if is_repeated and is_builtin else None
        watch: Watch | None
        if is_builtin and not (is_repeated and marks):
            started = _clock()
            watch = self._quiet.call(given, marks, is_thorough, may_be_flat=not is_repeated)
        else:
            self._quiet.pause()
            arguments = _as_arguments(given if is_builtin else build(given))
            watch = self._observer.watch(self.caller.function, *arguments)
            watch.thorough, watch.marks = is_thorough, {id(part): m for part, m in marks if m}
            started = _clock()
        if watch:
            watch.reads_result = False
            seen = dict(watch.run().observation)
            packed = pack(watch.result, watch.error, watch.drained)
        else:
            seen, packed = {}, pack(self._quiet.result, None, _NOTHING)
        self._calling += (ended := _clock()) - started
        if is_repeated and ended - started < self._plan["patience"] and self._plan["repeats"]:
            seen["repeats"] = self._repeat(watch, given, pristine) if watch else self._again(given)
            self._repeating += _clock() - ended
            self._has_state |= seen["repeats"]["again"] is not None
        if self._at_import:
            seen["interpreter"] = {**self._at_import, **seen.get("interpreter", {})}
        if watch:
            self._has_state |= "globals" in seen
            for path in watch.created:  # so that no case depends on those before it
                with contextlib.suppress(OSError):
                    os.unlink(path)
        return seen, packed

    def _again(self, given: Any) -> Observation:
        """Repeat a quiet call from atoms to an atom, of which nothing can be altered or reused."""
        first, self._previous = self._quiet.result, None
        second = self._quiet.call(given, (), thorough=True, may_be_flat=False)
        if not second and type(first) is type(self._quiet.result) and first == self._quiet.result:
            return {"again": None}
        face = self._observer.reader(probe=False).face
        seen = second.run().observation if second else {"returned": face(self._quiet.result)}
        return {"again": None if seen == {"returned": face(first)} else seen}

    def _repeat(self, first: Watch, given: Any, pristine: bytes | None) -> Observation:
        made: list[Any] = []

        def make_arguments() -> Arguments:
            made[:] = [restore(pristine) if pristine else build(given)]
            return _as_arguments(made[0])

        observer = self._observer
        ending = repeats.Ending(observer, first)
        found = repeats.repeat(observer, first, make_arguments)
        if pristine and "globals" not in first.observation:
            if self._previous and repeats.refill(made[0], restore(self._previous[0])):
                stale = observer.watch(first.function, *_as_arguments(made[0]))
                stale.reads_result = False
                expected, got = self._previous[1], repeats.Ending(observer, stale.run())
                found["refilled"] = None
                if not got.has_outcome_of(expected):
                    found["refilled"] = {"expected": expected.outcome(), "got": got.outcome()}
            self._previous = pristine, ending
        if readings := repeats.read_methods(observer, first, self._plan["readers"]):
            found["methods"] = readings
        return found

    def _enter_writable_folder(self) -> None:
        """The project's folder is read-only, so the call runs in one of links to its entries."""
        os.mkdir(folder := f"{self._scratch}/project")
        for name in os.listdir(self._workspace):
            os.symlink(f"{self._workspace}/{name}", f"{folder}/{name}")
        os.chdir(folder)
        self._roots[folder] = "<project>"


def _identity(value: Any) -> Any:
    return value


def _as_arguments(given: Any) -> Arguments:
    return ([], given) if type(given) is dict else (given, {})
