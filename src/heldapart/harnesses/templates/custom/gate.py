"""The gate. It runs outside the sandbox, and gets a candidate's answers as plain data."""

import random
from collections.abc import Sequence

from heldapart.kit import Answer, Case, Gate, Metrics, Subject


class Change(Gate):
    uses_baseline = False  # any exact payment is right, not only the baseline's

    def witness(self, rng: random.Random) -> dict[str, object]:
        """One case. Take all randomness from `rng`."""
        return {"input": [rng.randrange(100), [1, *sorted(rng.sample(range(2, 30), 4))]]}

    def judge(self, case: Case, answer: Answer) -> bool:
        """Check types first: a candidate may return anything."""
        amount, coins = case.input
        paid = answer.value
        if type(paid) is not list or any(type(coin) is not int for coin in paid):
            return False
        return set(paid) <= set(coins) and bool(sum(paid) == amount)

    def score(
        self, candidate: Subject, cases: Sequence[Case], answers: Sequence[Answer]
    ) -> Metrics:
        """Taken on the examples, then on the witnesses, where the gain has to hold."""
        return {"coins": sum(len(answer.value) for answer in answers) / len(answers)}
