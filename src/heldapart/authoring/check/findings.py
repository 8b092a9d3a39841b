"""What a check found."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Severity = Literal["ok", "note", "warning", "problem"]


@dataclass(frozen=True)
class Finding:
    check: str
    """`contract`, `gate`, `witnesses`, `timing`, `lines` or `sandbox`."""
    severity: Severity
    message: str


@dataclass
class Checked:
    name: str
    objective: str
    harness: str
    """Its κ."""
    findings: list[Finding] = field(default_factory=list)
    isolation: str | None = None
    enforced: dict[str, bool] = field(default_factory=dict)
    """Each guarantee of the sandbox, and whether it held when it was tried."""
    unreached: dict[str, list[int]] | None = None
    """The baseline's lines that no witness ran, by file. None if they could not be traced."""

    @property
    def ok(self) -> bool:
        return not self.problems

    @property
    def problems(self) -> list[str]:
        return [f.message for f in self.findings if f.severity == "problem"]

    @property
    def warnings(self) -> list[str]:
        return [f.message for f in self.findings if f.severity == "warning"]

    def add(self, check: str, severity: Severity, *messages: str) -> None:
        self.findings += [Finding(check, severity, message) for message in messages]

    def as_dict(self) -> dict[str, Any]:
        return {"ok": self.ok, **asdict(self), "problems": self.problems, "warnings": self.warnings}
