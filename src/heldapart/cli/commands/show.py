"""Show a result with its diff from the baseline; a run with its verdicts; or one proposal."""

import argparse
import json

import heldapart
from heldapart.cli import report
from heldapart.core.errors import BadInput
from heldapart.core.terminal import Line, Output, coloured_diff, short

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
    data = record | found
    if record.get("type") != "heldapart.result/1":
        return Output(data, json.dumps(record, indent=2, ensure_ascii=False))
    from heldapart.engine.evaluation.toolchain import named

    trace, witness = record["trace"], record["witness"]
    lines: list[Line] = [("bold", f"Result {record['kappa']}")]
    for label, text in {
        "Harness": f"{record['name']} ({short(trace['harness'])})",
        "Measured": found["change"],
        "Beats": short(trace["beats"]) if trace["beats"] else "the baseline",
        "Evidence": witness["claim"],
        "Mage": f"{trace['mage']['seat']}. {witness['proposer']}",
        "Approval": {"standing": "standing", "prove": "your own candidate"}.get(
            trace["approval"]["kind"], f"this proposal, by {trace['approval'].get('via')}"
        ),
        "Sandbox": witness["isolation"],
        "Python": witness.get("python", ""),
        "Tools": ", ".join(map(named, witness.get("toolchain", ()))),
        "Attempt": f"{witness['attempt']} on this gate, in run {witness['run']}",
        "Signed": f"{record['created']} by {record['identity']['did']}",
        "Prior": short(record["prior"]) if record.get("prior") else "none",
    }.items():
        lines += report.field(label, text)
    for warning in witness.get("warnings", ()):
        lines += report.field("Warning", warning)
    return Output(data, lines + _reasoning_and_diff(found["reasoning"], found["diff"]))


def _proposal(run: str, name: str) -> Output:
    found = heldapart.proposal(run, name)
    lines: list[Line] = [
        ("bold", f"Proposal {found['id']}, by {found['finder']} ({found['mage']})")
    ]
    if found["decision"]:
        lines += report.field("Decision", report.decision(found["decision"]))
    lines += report.field("Verdict", found["verdict"] or "none yet")
    lines += report.field("Measured", found["change"])
    lines += report.field("Because", found["reason"] or "")
    return Output(found, lines + _reasoning_and_diff(found["reasoning"], found["diff"]))


def _reasoning_and_diff(reasoning: str | None, diff: str | None) -> list[Line]:
    lines: list[Line] = ["", *(f"  {line}" for line in reasoning.split("\n"))] if reasoning else []
    return [*lines, "", *coloured_diff(diff)] if diff else lines
