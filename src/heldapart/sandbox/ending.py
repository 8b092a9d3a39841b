"""How a child's process tree ended, and whose doing that was."""

import signal
from dataclasses import dataclass

from heldapart.core.errors import Blocked


@dataclass(frozen=True)
class Ending:
    status: int
    """The child's exit status, or minus the signal that killed it."""
    limit: str | None = None
    """The limit that it passed, if it was stopped."""
    unexplained: bool = False
    """Whether it ended as if by SIGKILL or SIGTERM, and nothing in the sandbox had sent one."""
    cpu: float = 0
    """Seconds, in the whole tree."""
    memory: float = 0
    """The peak resident size of its largest process, in megabytes."""

    @classmethod
    def parse(cls, line: str) -> "Ending":
        """From the worker's report."""
        status, unexplained, cpu, memory, limit = line.split(" ", 4)
        return cls(
            int(status), limit or None, unexplained == "1", float(cpu), int(memory) / (1 << 20)
        )

    def __str__(self) -> str:
        if self.limit:
            return self.limit
        if self.status >= 0:
            return f"exited with status {self.status}"
        return f"was killed by a signal ({signal.strsignal(-self.status) or -self.status})"


def killed_from_outside() -> Blocked:
    return Blocked(
        "The sandbox was killed from outside, perhaps because the machine ran out of memory.",
        "That counts against no candidate: resume, and it is tried again on the same seed.",
    )
