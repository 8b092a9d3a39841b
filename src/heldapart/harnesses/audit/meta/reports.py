"""One audit as a signed report, and the shared folder in which reports meet."""

import argparse
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from heldapart.harnesses.audit.findings import MAX_EVIDENCE, Finding, NotChecked, Severity, where
from heldapart.harnesses.audit.folder import slug, write_json
from heldapart.harnesses.audit.meta.config import Name, Setting, add_setting, setting_of, token_of
from heldapart.harnesses.audit.meta.windows import TOKEN, Window
from heldapart.kit import (
    MB,
    BadInput,
    HeldapartError,
    Key,
    Ledger,
    NotVerified,
    check_record,
    digest,
    parse_json,
    progress,
    read_bytes,
    sign,
)

REPORT = "heldapart.audit-report/1"
DIMENSIONS = ("time", "domain", "system", "auditor")
MAX_REPORT = 32 * MB
REALITY, RULE = "Change reality:", "Change the rule:"

_UNFINISHED = re.compile(r"\.(?:tmp|part|partial|crdownload|icloud|!sync)$", re.IGNORECASE)

Point = tuple[str, str, str]
"""A check, a file, and what in the file it is about. The same on every machine."""


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Tokens(_Stored):
    time: Annotated[str, Field(pattern=TOKEN), AfterValidator(lambda t: Window.of(t).token)]
    domain: Name
    system: Name
    auditor: Name

    @property
    def values(self) -> tuple[str, ...]:
        return self.time, self.domain, self.system, self.auditor


class Statement(_Stored):
    check: str
    severity: Severity
    path: str
    line: int
    subject: str
    message: str
    evidence: str
    source: Literal["check", "review"]
    direction: Literal["reality", "rule"]
    advice: str

    @property
    def point(self) -> Point:
        return self.check, self.path, self.subject


class Identity(_Stored):
    did: str


class Report(_Stored):
    tokens: Tokens
    revision: int = Field(ge=1)
    covered: dict[str, frozenset[str]]
    """For each check, the files that it read."""
    confirmed: frozenset[Point]
    findings: tuple[Statement, ...]
    identity: Identity
    kappa: str

    @cached_property
    def raised(self) -> dict[Point, Statement]:
        return {finding.point: finding for finding in reversed(self.findings)}


@dataclass(frozen=True)
class Audit:
    """What one run saw. Whatever is not in `covered` was not looked at."""

    findings: Sequence[Finding]
    covered: Mapping[str, Iterable[str]]
    confirmed: Iterable[Point] = ()
    not_checked: Sequence[NotChecked] = ()
    critiques: Sequence[Finding] = ()
    """A model's findings, which are for a person to decide."""

    def as_dict(self) -> dict[str, Any]:
        stated = [_stated(f, "check") for f in self.findings]
        return {
            "findings": stated + [_stated(f, "review") for f in self.critiques],
            "covered": {name: sorted(set(paths)) for name, paths in sorted(self.covered.items())},
            "confirmed": [list(point) for point in sorted(set(self.confirmed))],
            "not_checked": [gap.as_dict() for gap in self.not_checked],
        }


def directed(advice: str) -> str:
    """Advice that names no direction is advice to mend the thing itself."""
    if advice.startswith((REALITY, RULE)):
        return advice
    return f"{REALITY} {advice[:1].lower() + advice[1:] or 'mend it where it stands.'}"


def file_name(*tokens: str) -> str:
    """Legal on every file system. The digest keeps apart what the spelling would merge."""
    mark = digest(json.dumps(tokens).encode())[7:15]
    return "_".join([*(slug(token) for token in tokens), mark])


def publish(setting: Setting, domain: str, audit: Audit, auditor: str = "") -> dict[str, Any]:
    """Sign an audit and put it in the shared folder, over this key's earlier one if any."""
    config, key = setting.config, Key.load()
    try:
        names = {"domain": token_of(domain), "auditor": token_of(auditor or config.auditor)}
    except ValueError as error:
        raise BadInput(f"The domain or the auditor is misnamed: {error}.") from None
    tokens = Tokens(time=setting.window.token, system=config.system, **names)
    if key.did not in config.signers.get(tokens.system, [key.did]):
        raise NotVerified(
            f"Your key may not speak for {tokens.system}.", f"`signers` does not list {key.did}."
        )
    path = setting.reports / f"{file_name(*tokens.values)}.json"
    content = {"type": REPORT, "tokens": tokens.model_dump(), "prior": None, **audit.as_dict()}
    with Ledger() as ledger:
        mine = ledger.recall("audit-report", f"{key.did} {path.name}") or 0
        earlier = _restated(path, key.did, wrote_it=bool(mine))
        record = sign(content | {"revision": earlier.revision if earlier else 0}, key)
        if not earlier or record["kappa"] != earlier.kappa:
            revision = max(mine, earlier.revision if earlier else 0) + 1
            record = sign(content | {"revision": revision}, key)
            write_json(path, record)
            ledger.remember("audit-report", f"{key.did} {path.name}", revision)
    return {"path": str(path), **{name: record[name] for name in ("tokens", "revision", "kappa")}}


def add_publishing(parser: argparse.ArgumentParser) -> None:
    """For another auditor's command, whose report `audit meta` can then compare."""
    add_setting(parser, "also sign the report into this folder, for `audit meta`")
    parser.add_argument("--domain", metavar="NAME", help="the domain of that report")


def published(args: argparse.Namespace, domain: str, audit: Audit) -> dict[str, Any] | None:
    if not (args.reports or args.config):
        return None
    report = publish(setting_of(args), args.domain or domain, audit)
    progress(f"Signed report: {report['path']}")
    return report


def read_folder(setting: Setting) -> tuple[list[Report], list[dict[str, str]]]:
    """The sound reports in canonical order, and each file that was skipped, with the reason."""
    reports, skipped = [], []
    for path in sorted(setting.reports.iterdir()) if setting.reports.exists() else ():
        if path.is_dir() or (
            ".json" not in path.name.lower() and not _UNFINISHED.search(path.name)
        ):
            continue
        try:
            report = _read(path)
            allowed = setting.config.signers.get(report.tokens.system, [report.identity.did])
            if report.identity.did not in allowed:
                raise ValueError(f"its signer may not speak for {report.tokens.system}")
            reports.append(report)
        except ValueError as error:
            skipped.append({"file": path.name, "reason": str(error)})
    return sorted(reports, key=lambda report: report.tokens.values), skipped


def _read(path: Path) -> Report:
    """Raises ValueError, with the reason to skip it."""
    if _UNFINISHED.search(path.name) or not path.is_file():
        raise ValueError("half-synced: a sync tool's unfinished file")
    try:
        if path.stat().st_size > MAX_REPORT:
            raise ValueError(f"larger than the limit of {MAX_REPORT // MB} MB")
        record = parse_json(read_bytes(path, MAX_REPORT), path.name)
    except HeldapartError:
        raise ValueError("half-synced or damaged: it cannot be read as whole JSON") from None
    kind = str(record.get("type")) if isinstance(record, dict) else ""
    if kind != REPORT:
        is_newer = kind.startswith(REPORT[:-1])
        raise ValueError("in a newer format: upgrade heldapart" if is_newer else "not a report")
    try:
        check_record(record)
        report = Report.model_validate(record)
    except HeldapartError:
        raise ValueError("altered after it was signed") from None
    except ValidationError as error:
        raise ValueError(f"malformed at `{error.errors()[0]['loc'][0]}`") from None
    if path.name != (own := f"{file_name(*report.tokens.values)}.json"):
        raise ValueError(f"a conflict copy or a renamed copy of {own}")
    return report


def _restated(path: Path, did: str, wrote_it: bool) -> Report | None:
    if not path.exists():
        return None
    try:
        earlier = _read(path)
    except ValueError as error:
        if wrote_it:
            return None
        raise NotVerified(
            f"{path} is {error}, and may be another signer's.", "Let the sync finish, or remove it."
        ) from None
    if earlier.identity.did != did:
        raise NotVerified(
            f"{path} is signed by {earlier.identity.did}, and only its signer can restate it.",
            "Report under your own --system or --auditor.",
        )
    return earlier


def _stated(finding: Finding, source: str) -> dict[str, Any]:
    advice = directed(finding.advice)
    return {
        "check": finding.check,
        "severity": finding.severity,
        "path": where(finding.target, finding.path),
        "line": finding.line,
        "subject": " ".join((finding.key or finding.evidence or finding.message).split()),
        "message": finding.message,
        "evidence": finding.evidence[:MAX_EVIDENCE],
        "source": source,
        "direction": "rule" if advice.startswith(RULE) else "reality",
        "advice": advice,
    }
