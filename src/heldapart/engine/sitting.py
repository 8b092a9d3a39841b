"""Work that needs the ledger, a committed secret and paid calls, but not the loop."""

import random
import secrets
import time
from collections.abc import Mapping
from typing import Any, Self

from heldapart.gap import seeds
from heldapart.ledger.journal import Journal
from heldapart.ledger.store import Ledger
from heldapart.models.budget import Budget
from heldapart.models.calls import Calls
from heldapart.models.spend import fold


class Sitting:
    """Logs the hash of a secret on entry, and the secret itself on exit."""

    def __init__(
        self,
        name: str,
        budget: Budget | None = None,
        seats: Mapping[str, Mapping[str, Any]] | None = None,
    ) -> None:
        self.ledger = Ledger()
        self.id = f"{name}:{secrets.token_hex(4)}"
        self.journal = Journal(self.ledger, self.id, fold)
        start = time.monotonic()
        self.calls = Calls(self.journal, budget, seats or {}, lambda: time.monotonic() - start)
        self._secret = seeds.new_secret()

    def __enter__(self) -> Self:
        commitment = seeds.commitment(self._secret)
        self.journal.log("opened", {"type": "heldapart.sitting/1", "commitment": commitment})
        return self

    def __exit__(self, *_: object) -> None:
        with self.ledger:
            self.calls.close()
            self.journal.log("closed", {"secret": self._secret})

    def rng(self, kappa: str, attempt: int = 1) -> random.Random:
        """The Gap's randomness for something that is already fixed, and named by `kappa`."""
        self.journal.log("attempt", {"candidate": kappa, "number": attempt})
        return seeds.stream(seeds.seed_of(self._secret, kappa, attempt), "draw")
