"""Show a result with its diff from the baseline; a run with its verdicts; or one proposal."""

import argparse
import json
from collections.abc import Mapping, Sequence

import heldapart
from heldapart.attestation.result import Result
from heldapart.cli import report
from heldapart.core.errors import BadInput
from heldapart.core.terminal import Line, Output, coloured_diff, field, short

_LATEST = 40


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("what", metavar="κ|RUN", help="either may be shortened")
    parser.add_argument("proposal", nargs="?", help="a proposal of that run, such as 3.1")


def main(args: argparse.Namespace) -> Output:
    if args.proposal:
        return _proposal(args.what, args.proposal)
    try:
        return _record(args.what)
    except BadInput as error:
        try:
            (run,) = heldapart.status(args.what)
        except BadInput:
            raise error from None
    latest = heldapart.attempts(run.run, latest=_LATEST)
    lines = [report.verdict_line(attempt, 300) for attempt in latest]
    return Output(run.as_dict() | {"attempts": latest}, [*lines, "", *report.summary(run)])


def _record(kappa: str) -> Output:
    found = heldapart.show(kappa)
    record = found["record"]
    data = {**record, **found}
    if record.get("type") != "heldapart.result/1":
        return Output(data, json.dumps(record, indent=2, ensure_ascii=False))

    result = Result.from_dict(record)
    lines: list[Line] = [("bold", f"Result {result.kappa}")]
    for label, text in {
        "Harness": f"{result.name} ({short(result.harness)})",
        "Measured": found["change"] or "",
        "Beats": short(result.beats) if result.beats else "the baseline",
        "Evidence": result.claim,
        "Mage": f"{result.seat}. {result.proposer}",
        "Approval": {"standing": "standing", "prove": "your own candidate"}.get(
            result.approval, f"this proposal, by {result.approved_via}"
        ),
        "Sandbox": result.isolation,
        "Python": result.python or "",
        "Tools": _tools(result.toolchain) if result.toolchain else "",
        "Attempt": f"{result.attempt} on this gate, in run {result.drawn_in}",
        "Signed": f"{result.created} by {result.signer}",
        "Prior": short(result.prior) if result.prior else "none",
    }.items():
        lines += field(label, text)
    for warning in result.warnings or ():
        lines += field("Warning", warning)
    return Output(data, lines + _reasoning_and_diff(found["reasoning"], found["diff"]))


def _tools(tools: Sequence[Mapping[str, str]]) -> str:
    from heldapart.engine.evaluation.toolchain import named  # it brings the sandbox with it

    return ", ".join(map(named, tools))


def _proposal(run: str, name: str) -> Output:
    found = heldapart.proposal(run, name)
    lines: list[Line] = [
        ("bold", f"Proposal {found['id']}, by {found['finder']} ({found['mage']})")
    ]
    if found["decision"]:
        lines += field("Decision", report.decision(found["decision"]))
    lines += field("Verdict", found["verdict"] or "none yet")
    lines += field("Measured", found["change"])
    lines += field("Because", found["reason"] or "")
    return Output(dict(found), lines + _reasoning_and_diff(found["reasoning"], found["diff"]))


def _reasoning_and_diff(reasoning: str | None, diff: str | None) -> list[Line]:
    lines: list[Line] = ["", *(f"  {line}" for line in reasoning.split("\n"))] if reasoning else []
    return [*lines, "", *coloured_diff(diff)] if diff else lines
