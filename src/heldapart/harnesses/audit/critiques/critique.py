"""A critique, and its file: YAML front matter above the finding in prose."""

import datetime
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from heldapart.harnesses.audit.findings import where
from heldapart.harnesses.audit.folder import as_yaml, read_with_front_matter
from heldapart.harnesses.audit.manifest import (
    FORMAT,
    AnySeverity,
    Block,
    Filled,
    Format,
    Words,
    listed,
)

Status = Literal["open", "accepted", "resolved", "rejected"]
STATUSES: tuple[Status, ...] = ("open", "accepted", "resolved", "rejected")
FINAL: tuple[Status, ...] = ("resolved", "rejected")

_ALWAYS = ("format", "status", "source", "resolves_with", "verified_by")
_DAY = r"^\d{4}-\d\d-\d\d$"


class Evidence(Block):
    target: str
    path: str
    line: int = Field(ge=1)
    quote: str = ""

    @property
    def name(self) -> str:
        return f"{self.target}/{self.path}"

    @property
    def place(self) -> str:
        return where(self.target, self.path, self.line)


class Critique(Block):
    format: Format = FORMAT
    id: str = Field(pattern=r"^CRIT-\d{4}-\d{4,9}$")
    """an id that no other critique has, such as CRIT-2026-0001."""
    date: str = Field(pattern=_DAY)
    """the day it was filed, such as 2026-06-09."""
    source: Literal["review", "check", "human", "external"] = "human"
    model: str = ""
    prompt: str = ""
    check: str = ""
    """The check that it came from; and `about`, which of that check's findings."""
    about: str = ""
    scope: Words = ()
    severity: AnySeverity
    """blocker, major, minor or style."""
    claim: Filled
    """what is wrong, in one line."""
    kind: str = ""
    """The class of failure. One that comes back needs a check."""
    confidence: float | None = Field(None, ge=0, le=1)
    evidence: Annotated[tuple[Evidence, ...], BeforeValidator(listed)] = ()
    mirage: str = ""
    """Why the evidence is not where it is said to be."""
    also_found_by: Words = ()
    status: Status = "open"
    triaged: str = ""
    reason: str = ""
    resolves_with: Words = ()
    resolved: str = ""
    verified_by: Words = ()
    body: str = ""

    @model_validator(mode="after")
    def _has_real_dates(self) -> Self:
        for day in filter(None, (self.date, self.triaged, self.resolved)):
            datetime.date.fromisoformat(day)
        return self

    @classmethod
    def read(cls, path: Path) -> "Critique":
        advice = "It needs an `id`, a `date`, a `severity` and a `claim`."
        critique, body = read_with_front_matter(path, cls, advice)
        return critique.but(body=body)

    def but(self, **changes: Any) -> "Critique":
        return self.model_copy(update=changes)

    @property
    def text(self) -> str:
        fields = self.model_dump(mode="json", exclude={"body"})
        front = {k: v for k, v in fields.items() if v not in ("", [], None) or k in _ALWAYS}
        return f"---\n{as_yaml(front)}---\n{self.body}\n"

    @property
    def files(self) -> list[str]:
        """TARGET/PATH of each file that it quotes."""
        return list(dict.fromkeys(evidence.name for evidence in self.evidence))

    @property
    def is_live(self) -> bool:
        """Whether it still counts against the suite."""
        return self.status in ("open", "accepted") and not self.mirage
