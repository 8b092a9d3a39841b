"""Where witnesses come from: an endless generator, or a finite bank."""

import hashlib
import json
import pickle
import random
from collections.abc import Callable, Iterable
from typing import Any

from heldapart.behaviour.builtin import restore, snapshot
from heldapart.behaviour.recipes import Recipes
from heldapart.core import plain
from heldapart.core.cases import UNSTATED, Case
from heldapart.core.errors import BadInput, Blocked
from heldapart.core.places import described
from heldapart.core.steps import stepping
from heldapart.ledger.rows import RowIndex
from heldapart.sandbox.inside import bulk

_sorted_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode
_LARGE = 200  # bytes
_EXACT = frozenset((int, str))  # no value of one type equals one of another
_FIXED = frozenset((int, float, str, bytes, bool, type(None), type(UNSTATED)))


class Generator:
    """Witnesses from `witness(rng)`."""

    def __init__(
        self, witness: Callable[[random.Random], Any], name: str, has_objects: bool = False
    ) -> None:
        """With `has_objects`, each object in a case is replaced by a recipe for it."""
        self._witness, self.name = witness, name
        self._has_objects = has_objects

    def fingerprint(self) -> str:
        """Names a generator by what it makes, so that an idle edit resets nothing."""
        ids = [_number(_spelled(case)) for case in self.draw(random.Random(0), 8)]
        return f"generator:{_number(repr(ids)) % 2**64:016x}"

    def draw(self, rng: random.Random, count: int) -> list[Case]:
        try:
            return self._make(rng, count)
        except Blocked:
            raise
        except (Exception, SystemExit) as error:
            raise Blocked(
                f"The generator {self.name} raised {described(error)}",
                "(a fault of the harness, not of any candidate).",
            ) from None

    def _make(self, rng: random.Random, count: int) -> list[Case]:
        return [self._own(Case.of(self._witness(rng))) for _ in stepping("drawing", range(count))]

    def _own(self, case: Case) -> Case:
        """A generator may hand out one list again and again, shuffled in place."""
        copy = self._as_recipe if self._has_objects else _copy
        case.input, case.expected = copy(case.input), copy(case.expected)
        return case

    def _as_recipe(self, value: Any) -> Any:
        if type(value) in _FIXED:
            return value
        if type(value) is list and _FIXED.issuperset(map(type, value)):
            return value[:]
        if taken := snapshot(value, is_tree=True):
            return restore(taken)
        return _copy(Recipes(plain.New, getattr(self._witness, "__module__", "")).of(value))


def _copy(value: Any) -> Any:
    if type(value) in _FIXED:
        return value
    if type(value) is list and _FIXED.issuperset(map(type, value)):
        return value[:]
    if data := bulk.dumps(value):
        return bulk.loads(data)
    try:
        return pickle.loads(pickle.dumps(value))  # of the harness's own data, and the quickest way
    except (pickle.PicklingError, TypeError, AttributeError):
        return plain.loads(plain.dumps(value))


class Bank(RowIndex):
    """The distinct rows of a case file.

    A row is known by its input. Its group also holds inputs that differ only in case or spacing.
    """

    def __init__(self, cases: Iterable[Case], name: str) -> None:
        self.name = name
        self.rows = 0
        """How many rows were read, repeats included."""
        super().__init__(map(self._row, cases), name)
        self.shown: frozenset[int] = frozenset()
        """The numbers of the rows that a Mage has seen. They are no evidence."""
        self.is_split = False
        """Whether the shown rows are this harness's examples, and so are never drawn."""

    @property
    def sealed(self) -> int:
        return self.size - len(self.shown)

    def choose(self, rng: random.Random, count: int, is_unseen: bool = False) -> list[int]:
        """Row numbers, drawn without replacement. A smaller bank is used whole.

        With `is_unseen`, no row that a Mage has seen is among them.
        """
        left_out = self.shown if self.is_split or is_unseen else frozenset()
        numbers = rng.sample(range(1, self.size + 1), min(self.size, count + len(left_out)))
        return [n for n in numbers if n not in left_out][:count]

    def cases(self, numbers: Iterable[int]) -> list[Case]:
        return [Case.of(row) for row in plain.loads(f"[{','.join(self.texts(numbers))}]")]

    def draw(self, rng: random.Random, count: int) -> list[Case]:
        return self.cases(self.choose(rng, count))

    def _row(self, case: Case) -> tuple[int, int, str]:
        self.rows += 1
        return (*identify(case), plain.dumps(case.as_dict()))


def identify(case: Case) -> tuple[int, int]:
    """A case's id and its group, from its input alone, so editing an answer changes neither."""
    text = _spelled(case)
    loose = text.replace("\\r", " ").replace("\\n", " ").replace("\\t", " ")
    loose = " ".join(loose.casefold().split()).replace('" ', '"').replace(' "', '"')
    exact = _number(text)
    return exact, exact if loose == text else _number(loose)


def quick_id(case: Case) -> object:
    """Tells inputs apart within one process, and is quick for large ones."""
    given = case.input
    if type(given) in _EXACT:
        return (given,)
    if type(given) in (list, tuple) and len(given) < 9 and _EXACT.issuperset(map(type, given)):
        return tuple(given)
    data = bulk.dumps(_as_called(given))
    return hashlib.sha256(data).digest() if len(data) > _LARGE else _spelled(case)


def _spelled(case: Case) -> str:
    try:
        return _sorted_json(plain.encode(_as_called(case.input)))
    except plain.NotPlain as error:
        raise BadInput(f"An input holds {error}, which cannot cross as plain data.") from None


def _as_called(given: Any) -> Any:
    """5, [5] and (5,) make one and the same call."""
    if type(given) not in (list, tuple):
        return given
    is_lone = len(given) == 1 and type(given[0]) not in (list, tuple, dict)
    return given[0] if is_lone else list(given)


def _number(text: str) -> int:
    data = text.encode(errors="surrogatepass")
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), signed=True)
