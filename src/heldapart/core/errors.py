"""Every error that heldapart raises on purpose.

HeldapartError
├── BadInput        exit 2: a file, flag or name is wrong; the message says where, and the fix
│   ├── MissingExtra    an optional dependency is not installed
│   ├── MissingTool     a program that the gate declares is not installed
│   └── UnsoundGate     a gate fails its canary, or passes a known-bad candidate
├── NotVerified     exit 1: a record is not what it says it is
├── Paused          exit 3: a person has to act before the run can go on
├── Blocked         exit 4: the gate or a seat could not work; never a candidate's fault
├── OverBudget      exit 4: a call would pass a cap; inside a run it is a reason to stop
└── CandidateFault  exit 1: a candidate crashed, hung or broke a rule; the gate makes it a verdict
"""

import os
import sys


class HeldapartError(Exception):
    """A message for the user, with advice on what to do next."""

    exit_code = 2

    def __init__(self, message: str, advice: str = "") -> None:
        super().__init__(message, advice)
        self.message = message
        self.advice = advice

    def __str__(self) -> str:
        return f"{self.message} {self.advice}" if self.advice else self.message


class BadInput(HeldapartError):
    """A file, flag or name is wrong."""


class MissingExtra(BadInput):
    """An optional dependency is not installed."""

    @classmethod
    def of(cls, extra: str, needed_by: str) -> "MissingExtra":
        return cls(
            f"{needed_by} needs the `{extra}` extra, which is not installed.",
            f"In your clone of heldapart, run: {_install_command(extra)}",
        )


def _install_command(extra: str) -> str:
    """For the tool that installed heldapart. Those that start afresh would drop other extras."""
    for mark, command in (
        ("pipx_metadata.json", "pipx install --force"),
        ("uv-receipt.toml", "uv tool install --force"),
    ):
        if os.path.exists(os.path.join(sys.prefix, mark)):
            return f'{command} ".[{extra}]"  (list your other extras too, with commas)'
    return f'{sys.executable} -m pip install ".[{extra}]"'


class MissingTool(BadInput):
    """A program that the gate declares is not installed, or not in a version that will do."""


class UnsoundGate(BadInput):
    """A gate fails its canary, or passes a known-bad candidate."""


class NotVerified(HeldapartError):
    """A record is not what it says it is."""

    exit_code = 1


class Paused(HeldapartError):
    """A person has to act before the run can go on."""

    exit_code = 3


class Blocked(HeldapartError):
    """The gate or a seat could not work. The run can be resumed."""

    exit_code = 4


class OverBudget(HeldapartError):
    """A call would pass one of the run's caps."""

    exit_code = 4


class CandidateFault(HeldapartError):
    """A candidate crashed, ran past a limit or broke a rule of the gate."""

    exit_code = 1
