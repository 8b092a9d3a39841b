"""A harness set up to prove a result again: the signer's, or the verifier's own."""

import contextlib
from collections.abc import Mapping, Sequence
from typing import Any

from heldapart.attestation.result import Result
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import BadInput, Blocked
from heldapart.core.terminal import short
from heldapart.engine.config.harness import Harness
from heldapart.engine.config.interpreter import recall_python
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.gap import exposure
from heldapart.gap.acceptance import RULES_VERSION
from heldapart.gap.sources import Bank
from heldapart.ledger.journal import Journal, Tally
from heldapart.ledger.store import Ledger
from heldapart.models.calls import Calls, Model
from heldapart.models.messages import Reply, Usage
from heldapart.models.settings import SeatSettings
from heldapart.results.verify.contents import Contents
from heldapart.results.verify.stores import HomeStore, read_json
from heldapart.sandbox.folders import TemporaryFolder
from heldapart.sandbox.python import PythonSpec


class ReplayHarness:
    """All that it writes goes to a scratch ledger, so the home's accounts are left as they are."""

    def __init__(
        self,
        claim: Result,
        contents: Contents,
        own: Harness | None,
        is_own_result: bool,
        stack: contextlib.ExitStack,
        python: PythonSpec | None = None,
    ) -> None:
        self.claim, self.contents, self._stack = claim, contents, stack
        self._python = python
        folder = stack.enter_context(contextlib.closing(TemporaryFolder()))
        self._scratch = stack.enter_context(Ledger(folder.path))
        self.harness = own or stack.enter_context(contextlib.closing(self._signers(is_own_result)))
        self.is_signers = own is None or (
            own.kappa == claim.harness and own.baseline == self.candidate(claim.baseline)
        )
        """Whether this is the very harness that the result was proved with."""
        self.harness.rules_version = min(claim.rules or 1, RULES_VERSION)
        self.harness.signed_tools = claim.toolchain or ()
        self.calls = _Solver(Journal(self._scratch, "verify", Tally), self)
        stack.callback(self.calls.close)

    def evaluator(self) -> Evaluator:
        return self._stack.enter_context(Evaluator(self.harness, self.calls, self._choose_shown))

    def candidate(self, name: str) -> Candidate:
        return Candidate.of_tree(self._json(name), self._bytes)

    def _signers(self, is_own_result: bool) -> Harness:
        claim, store = self.claim, self.contents.store
        if is_own_result and isinstance(store, HomeStore):
            python = self._python or recall_python(store.ledger, claim.run)
            return Harness.provision(store.ledger, claim.harness, claim.baseline, python)
        # This ledger has made no harness, so it trusts none.
        record, scratch = self._json(claim.harness), self._scratch
        with scratch.transaction():
            for name in (claim.harness, *record["files"].values()):
                scratch.put_bytes(self._bytes(name))
            for file, name in record["private"].items():
                if name not in self.contents.objects:
                    raise BadInput(
                        f"`{file[:100]}` is private to the signer.",
                        "Ask for a bundle made with --include private, or pass your own --harness.",
                    )
                scratch.put_bytes(self._bytes(name), private=True)
            for name in (record["context"], claim.baseline):
                scratch.put_bytes(self._bytes(name))
                scratch.put_candidate(self.candidate(name))
        return Harness.provision(scratch, claim.harness, claim.baseline, self._python)

    def _choose_shown(self, bank: Bank, examples: Sequence[Case]) -> frozenset[int]:
        if self.is_signers and self.claim.shown:
            rows = read_json(self._bytes(self.claim.shown), "The list of shown rows")
            if not isinstance(rows, list) or not all(
                type(row) is int and 0 < row <= bank.size for row in rows
            ):
                raise BadInput("The rows that it says were examples are not rows of the bank.")
            return frozenset(rows)
        return exposure.choose_shown(self._scratch, bank, examples)

    def _json(self, name: str) -> dict[str, Any]:
        if (found := self.contents.store.get(name)) is None:
            raise _absent(name)
        return found

    def _bytes(self, name: str) -> bytes:
        if (found := self.contents.store.get_bytes(name)) is None:
            raise _absent(name)
        return found


class _Solver(Calls):
    """A replay scores the stored replies. Only a harness of the verifier's own calls a model."""

    def __init__(self, journal: Journal[Tally], replayed: ReplayHarness) -> None:
        super().__init__(journal, replayed.harness.config.budget, replayed.harness.seats)
        self._replayed = replayed
        self._replies: dict[str, str] = {}
        self.replayed = 0
        """How many stored replies were used."""

    def use_stored(self, wanted: bool) -> None:
        claim, contents = self._replayed.claim, self._replayed.contents
        logs = [contents.logs[run, claim.signer] for run in (claim.run, claim.drawn_in) if wanted]
        calls = [call for log in logs if log for call in contents.store.calls(log) or ()]
        self._replies, self.replayed = {call["key"]: call["reply"] for call in calls}, 0

    def stored(self, key: str) -> Reply | None:
        name = self._replies.get(key)
        if (reply := self._replayed.contents.store.get(name) if name else None) is None:
            return super().stored(key)
        self.replayed += 1
        return Reply(str(reply.get("text")), reply["ending"], "", Usage(0, 0), None, 0, {}, {})

    def model(self, spec: str, settings: Mapping[str, Any] | SeatSettings | None = None) -> Model:
        if not self._replayed.harness.trusted:
            raise Blocked(
                "The gate needs a solver model, and none is called for someone else's harness.",
                "For --replay, ask for a bundle made with --include private --include "
                "transcripts. For --fresh, pass your own --harness.",
            )
        return super().model(spec, settings)


def _absent(name: str) -> BadInput:
    return BadInput(f"Object {short(name)} is not at hand.", "Ask for the bundle.")
