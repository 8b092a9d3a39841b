"""A difference between the two versions, as it is reported and accepted."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass

from heldapart import kit

TEST = "test"


@dataclass(frozen=True)
class Finding:
    id: str
    """Names the function and what differs about it, and not the input, which varies by seed."""
    aspect: str
    call: str
    before: str
    after: str
    origin: str = ""
    """The test or the workload that made the call."""
    test: str | None = None
    """A test to paste, if the arguments can be written down."""
    others: Sequence["Finding"] = ()
    """Calls with the same id that differ in another way, or by another path."""
    rank: int = 0
    """Its place in the report, which shows unlike differences first."""

    @classmethod
    def of_test(cls, name: str, message: str) -> "Finding":
        after = f"fails: {kit.clip(message, 300)}"
        return cls(identify(TEST, name.partition("[")[0]), TEST, name, "passes", after)

    @classmethod
    def of_removal(cls, doctest: str, message: str) -> "Finding":
        name = doctest.rpartition(" ")[2]
        return cls(identify("attribute", name), "attribute", name, "is defined", message, doctest)

    def __str__(self) -> str:
        call = "; ".join(self.call.splitlines())
        parts = (kit.clip(text, 300) for text in (call, self.before, self.after))
        return "{}: before, {}; after, {}".format(*parts)


def identify(aspect: str, subject: str) -> str:
    digest = hashlib.sha256(f"{aspect}\0{subject}".encode(errors="replace")).hexdigest()
    return f"{TEST if aspect == TEST else 'diff'}-{digest[:8]}"
