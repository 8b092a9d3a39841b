"""Inside the sandbox: loads the harness's code and calls it. Nothing here is trusted."""

import inspect
import queue
import random
import re
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from heldapart.core.cases import Case
from heldapart.engine.evaluation.foreign.wire import DO, DONE, pack_error, unpack_error
from heldapart.registry.code import HarnessCode

_Reply = queue.SimpleQueue[list[Any]]


class Host:
    def __init__(self) -> None:
        self.functions: dict[str, Callable[..., Any]] = {}
        self.operations: dict[str, Callable[..., Any]] = {
            "open": self._open,
            "load": self._load,
            "call": self._call,
            "draw": self._draw,
            "steer": self._steer,
        }
        self.calling_back: set[str] = set()
        """The operations that may have the candidate run, and so get a thread."""
        self._outbox: queue.SimpleQueue[tuple[list[Any], _Reply | None]] = queue.SimpleQueue()
        self._waiting: _Reply | None = None

    def step(self, message: list[Any]) -> list[Any]:
        """Take the engine's message, and return the next one for it."""
        if self._waiting:
            self._waiting.put(message)
        elif message[1] not in self.calling_back:
            return self._do(*message[1:])
        else:
            threading.Thread(
                target=lambda: self._outbox.put((self._do(*message[1:]), None))
            ).start()
        sent, self._waiting = self._outbox.get()
        return sent

    def ask(self, operation: str, *arguments: Any) -> Any:
        """Have the engine do something with a candidate. Any of the gate's threads may ask."""
        reply: _Reply = queue.SimpleQueue()
        self._outbox.put(([DO, operation, list(arguments)], reply))
        kind, *rest = reply.get()
        if kind != DONE:
            raise unpack_error(*rest)
        return rest[0]

    def _do(self, operation: str, arguments: list[Any]) -> list[Any]:
        try:
            return [DONE, self.operations[operation](*arguments)]
        except BaseException as error:
            return pack_error(error)

    def _open(self, folder: str, files: Mapping[str, str]) -> None:
        self.code = HarnessCode(Path(folder), {name: Path(path) for name, path in files.items()})

    def _load(self, reference: str) -> list[int]:
        """Returns the numbers of arguments that the function takes."""
        function = self.functions[reference] = self.code.load(reference)

        def takes(count: int) -> bool:
            try:
                return bool(inspect.signature(function).bind(*range(count)))
            except (TypeError, ValueError):
                return False

        return list(filter(takes, range(8)))

    def _call(self, reference: str, arguments: list[Any], named: dict[str, Any]) -> Any:
        value = self.functions[reference](*arguments, **named)
        return True if isinstance(value, re.Match) else value

    def _draw(self, reference: str, state: tuple[Any, ...], count: int) -> list[Any]:
        witness, rng = self.functions[reference], random.Random()
        rng.setstate(state)
        return [[Case.of(witness(rng)).as_dict() for _ in range(count)], rng.getstate()]

    def _steer(self, reference: str, seed: int, plan: Mapping[int, list[Any]]) -> list[Any]:
        """One case, with the choices that made it. Nothing if they were too many."""
        from heldapart.seats.swordsman.hunt.choices import SteeredRandom, TooManyChoices

        rng = SteeredRandom(seed, plan)
        try:
            return [Case.of(rng.run(self.functions[reference])).as_dict(), rng.packed()]
        except TooManyChoices:
            return []
