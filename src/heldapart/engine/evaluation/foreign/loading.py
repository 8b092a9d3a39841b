"""Stand-ins for a foreign harness's gate, generator and functions."""

import contextlib
import inspect
import random
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from types import SimpleNamespace
from typing import Any, cast

from heldapart.core.candidate import Candidate
from heldapart.core.cases import Answer, Case
from heldapart.core.errors import Blocked, HeldapartError
from heldapart.core.objective import Metrics
from heldapart.engine.config.declared import is_generator
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.assembly import make_gate
from heldapart.engine.evaluation.foreign.ahead import Ahead
from heldapart.engine.evaluation.foreign.hosting import FLAGS, WITNESS
from heldapart.engine.evaluation.foreign.link import Link
from heldapart.engine.evaluation.foreign.wire import pack_answer, unpack_answer, unpack_files
from heldapart.gap.sources import Generator
from heldapart.models.calls import Calls, Model
from heldapart.registry import gates
from heldapart.registry.code import HarnessCode
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.base import Gate, Setup

# With these, the user's environment alone says which server is asked.
_OWN_SERVERS = ("anthropic:", "openai:")


def load_foreign(
    harness: Harness, wanted: Sequence[str], calls: Calls | None, stack: contextlib.ExitStack
) -> tuple[Gate, Generator | None]:
    """A built-in gate runs here, with any function that it loads in the sandbox. No other does."""
    link, gap = Link(harness, stack), harness.config.gap
    ahead = Ahead(link)
    with _understood():
        if harness.gate_kind in gates.BUILT_IN:
            code = SimpleNamespace(load=lambda reference: _function(link, reference))
            guarded = calls and _GuardedCalls(calls)
            gate = make_gate(harness, cast(HarnessCode, code), wanted, cast(Calls, guarded))
        else:
            gate = _stand_in(link, ahead, harness, wanted)
        if gap.witnesses and is_generator(gap.witnesses):
            link.do("load", gap.witnesses)
            return gate, _Generator(link, gap.witnesses, ahead)
    if not (gap.witnesses or gap.cases) and type(gate).witness is not Gate.witness:
        return gate, _Generator(link, WITNESS, ahead)
    return gate, None


@contextlib.contextmanager
def _understood() -> Iterator[None]:
    """Where no candidate is under test, whatever goes wrong is the harness's doing."""
    try:
        yield
    except HeldapartError:
        raise
    except Exception as error:
        raise Blocked(f"The harness's code failed: {type(error).__name__}: {error}") from None


class _GuardedCalls:
    """Calls to a solver, as long as the foreign config cannot choose where they go."""

    def __init__(self, calls: Calls) -> None:
        self._calls = calls

    def __getattr__(self, name: str) -> Any:
        return getattr(self._calls, name)

    def model(self, spec: str) -> Model:
        if not spec.startswith(_OWN_SERVERS):
            raise Blocked(
                f"This harness is someone else's, so its solver `{spec[:100]}` is not called.",
                "Use a harness of your own, which says where that solver is.",
            )
        return self._calls.model(spec)


def _function(link: Link, reference: str) -> Callable[..., Any]:
    def function(*arguments: Any) -> Any:
        return link.do("call", reference, list(arguments))

    takes = link.do("load", reference)
    counts = [count for count in range(8) if count in takes]
    kind, needed = inspect.Parameter.POSITIONAL_ONLY, inspect.Parameter.empty
    function.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
        [
            inspect.Parameter(f"_{i}", kind, default=needed if i < counts[0] else None)
            for i in range(max(counts, default=0))
        ]
    )
    return function


class _Generator(Generator):
    """The stream's state goes there and back, so a seed draws what it drew for the signer."""

    def __init__(self, link: Link, name: str, ahead: Ahead) -> None:
        self._link, self.name, self._ahead = link, name, ahead

    def draw(self, rng: random.Random, count: int) -> list[Case]:
        try:
            rows, state = self._link.do("draw", self.name, rng.getstate(), count)
            rng.setstate(state)
            if len(rows) != count:
                raise ValueError(f"it made {len(rows)} cases, not {count}")
            return self._ahead.drawn(list(map(_case, rows)))
        except Blocked:
            raise
        except Exception as error:
            raise Blocked(
                f"The generator {self.name} raised {type(error).__name__}: {error}",
                "(a fault of the harness, not of any candidate).",
            ) from None


def _stand_in(link: Link, ahead: Ahead, harness: Harness, wanted: Sequence[str]) -> Gate:
    """A gate that overrides what the real one does, and no more: the engine looks at which."""
    facts = link.do(
        "gate",
        {
            "name": harness.source.name,
            "config": harness.source.data,
            "folder": str(harness.folder),
            "files": {name: str(path) for name, path in harness.files.items()},
            "digests": harness.digests,
            "private": sorted(harness.private),
            "baseline": dict(harness.baseline.files),
            "context": link.lay_out("context", harness.context),
            "project": harness.project,
            "wanted": list(wanted),
        },
    )
    members = {n: m for n, m in vars(_Relay).items() if n in facts["own"] and n[0] != "_"}
    members |= {name: bool(facts["flags"][name]) for name in FLAGS}
    members |= {"noisy": list(map(str, facts["noisy"])), "caveat": str(facts["caveat"])}
    description = str(facts["description"])
    members |= {"describe": lambda self: description, "link": link, "ahead": ahead}
    call = facts["call"] if isinstance(facts["call"], str) else None
    tolerance = facts["tolerance"] if type(facts["tolerance"]) is float else 0
    setup = Setup(
        SimpleNamespace(call=call, tolerance=tolerance),
        *(harness.baseline, harness.folder, {}, wanted, harness.config.limits),
    )
    gate: Gate = type("ForeignGate", (Gate,), members)(setup)
    return gate


class _Relay(Gate):
    """Each method has the real gate's do the work. `reads` is not among them."""

    link: Link
    ahead: Ahead

    def witness(self, rng: random.Random) -> Mapping[str, Any]:
        return _Generator(self.link, WITNESS, self.ahead).draw(rng, 1)[0].as_dict()

    def cases(self, baseline: Subject) -> tuple[Sequence[Case], Sequence[Case]] | None:
        with _understood(), self.link.lend(baseline) as lent:
            if found := self.link.do("cases", lent):
                examples, bank = found
                return list(map(_case, examples)), list(map(_case, bank))
        return None

    def check_case(self, case: Case) -> None:
        with _understood():
            self.link.do("check_case", case.as_dict())

    def build(self, candidate: Subject) -> Mapping[str, bytes]:
        with self.link.lend(candidate) as lent:
            return unpack_files(self.link.do("build", lent))

    def ask(self, candidate: Subject, inputs: Sequence[Any]) -> Iterable[Answer]:
        with self.link.lend(candidate) as lent:
            self.link.do("ask", lent, list(inputs))
            try:
                given = iter(inputs)
                while answers := list(map(unpack_answer, self.link.do("more", lent["number"]))):
                    if type(self).judge is not Gate.judge:
                        self.ahead.judge(answers, given)
                    yield from answers
            finally:
                with contextlib.suppress(Exception):
                    self.link.do("enough", lent["number"])

    def judge(self, case: Case, answer: Answer) -> bool:
        if self.ahead.passed(case, answer):
            return True
        return self.link.do("judge", case.as_dict(), pack_answer(answer)) is True

    def measure(self, candidate: Subject) -> Metrics:
        with self.link.lend(candidate) as lent:
            return dict(self.link.do("measure", lent))

    def score(
        self, candidate: Subject, cases: Sequence[Case], answers: Sequence[Answer]
    ) -> Metrics:
        with self.link.lend(candidate) as lent:
            rows = [case.as_dict() for case in cases]
            return dict(self.link.do("score", lent, rows, list(map(pack_answer, answers))))

    def sample(
        self, candidate: Subject, inputs: Sequence[Any], warm_up: Sequence[Any], seed: int
    ) -> tuple[Metrics, Sequence[Answer]]:
        with self.link.lend(candidate) as lent:
            metrics, answers = self.link.do("sample", lent, list(inputs), list(warm_up), seed)
        return dict(metrics), list(map(unpack_answer, answers))

    def canary(self) -> Candidate | None:
        files = self.link.do("canary")
        return None if files is None else Candidate(unpack_files(files))

    def known_bad(self, cases: Sequence[Case]) -> Mapping[str, Candidate]:
        found = self.link.do("known_bad", [case.as_dict() for case in cases])
        return {str(name): Candidate(unpack_files(files)) for name, files in found.items()}


def _case(row: Any) -> Case:
    case = Case.of(row)
    if not isinstance(case.raises, str | None):
        raise TypeError("`raises` is the name of an exception")
    return case
