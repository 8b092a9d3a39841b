"""How a run looks in a terminal: a line for each verdict, and a summary at the end."""

import argparse
import shlex
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from heldapart.core.errors import Blocked
from heldapart.core.terminal import (
    RATIOS,
    Line,
    Output,
    clip,
    field,
    figures,
    plural,
    progress,
    short,
)
from heldapart.ledger.events import Called, CallFailed, Judged, Opened, typed

if TYPE_CHECKING:
    from heldapart.engine.summary import Summary
    from heldapart.ledger.store import Event

STYLE = {"validated": "good", "provisional": "note", "mirage": "warn", "failed": "bad"}
EXIT = {"paused": 3, "blocked": 4}


def watch(event: "Event") -> None:
    match typed(event):
        case Opened() as opened:
            start = figures({name: v for name, v in opened.metrics.items() if name not in RATIOS})
            goal = str(opened.objective) + (f" from {start}" if start else "")
            progress(
                ("bold", f"Run {event.run}: {opened.name}, {goal}"),
                ("dim", f"Mage: {', '.join(opened.mages)}. Sandbox: {opened.isolation}."),
                *(("warn", f"Warning: {warning}") for warning in opened.warnings),
            )
        case Judged():
            progress(verdict_line(event.data, 120))
        case CallFailed(model=model, error=error, pause=pause) if error or pause:
            again = f"; trying again in {pause:g} s" if pause else ""  # a solver's has no `error`
            progress(("dim", f"        {model}: {clip(error or 'no answer')}{again}"))
        case Called(warning=warning) if warning:
            progress(("warn", f"Warning: {warning}"))


def verdict_line(attempt: Mapping[str, Any], width: int) -> Line:
    note = short(attempt["result"]) if attempt["result"] else clip(attempt["reason"], width)
    seemed = "seemed " if attempt["verdict"] == "mirage" else ""
    measured = figures(attempt["shown"] if seemed else attempt["metrics"])
    ratios = [name for name in RATIOS if name in attempt["metrics"]]
    is_unraced = any(attempt["metrics"][name] == attempt["shown"].get(name) for name in ratios)
    if is_unraced and attempt["verdict"] in ("unproven", "failed"):
        measured = f"roughly {measured}"
    name = attempt["id"].rpartition("/")[2]
    line = f"{name:>6}  {attempt['verdict']:<11} {seemed}{measured}  {note}"
    return STYLE.get(attempt["verdict"], "dim"), line


def decision(made: Mapping[str, Any]) -> str:
    said = "accepted" if made["accept"] else "declined"
    said += f" ({made['via']})" if made.get("via") else ""
    return f"{said}: {clip(made['reason'], 300)}" if made.get("reason") else said


def dollars(money: float) -> str:
    return f"${money:,.2f}" if money >= 1 or not money else f"${money:.4f}"


def summary(run: "Summary") -> list[Line]:
    lines: list[Line] = [("bold", f"Run {run.run} is {run.status}: {run.reason}".rstrip(": "))]
    if run.best:
        is_held = any(
            run.baseline.get(n, v) != v for n, v in run.against.items() if n not in RATIOS
        )
        lines += field("Best", run.change + (", on the witnesses" if is_held else ""))
    else:
        known = f" ({figures(run.baseline)})" if run.baseline else ""
        lines += field("Best", f"no validated gain over the baseline{known}")
    if len(run.frontier) > 1:
        lines += field("Front", "; ".join(figures(entry["metrics"]) for entry in run.frontier))
    if run.verdicts:
        lines += field("Verdicts", ", ".join(f"{n} {name}" for name, n in run.verdicts.items()))
    for made in run.decided:
        lines += field("Decided", f"{made['id']} {decision(made)}")
    if caught := run.verdicts.get("mirage"):
        lines += field("Mirages", f"{caught} caught: good on the examples, not on the witnesses")
    if run.claim:
        lines += field("Evidence", run.claim)
    if run.spend["calls"]:
        lines += field("Spent", _spent(run.spend))
    if run.branch:
        lines += field("Branch", f"{run.branch}, not pushed")
        lines += [f"  {'PR text':<10}{run.pull_request}"]
    return lines + [f"  {'' if i else 'Next':<10}{step}" for i, step in enumerate(_next_steps(run))]


def finished(run: "Summary") -> Output:
    return Output(run.as_dict(), ["", *summary(run)], EXIT.get(run.status, 0))


def never_opened(block: Blocked) -> Output:
    """The answer of a run that was blocked before it could start."""
    progress(("bad", f"heldapart: blocked: {block}"))
    nothing: dict[str, object] = {"run": None, "baseline": {}, "best": None, "verdicts": {}}
    return Output(nothing | {"status": "blocked", "reason": str(block)}, (), block.exit_code)


def forecast(
    args: argparse.Namespace,
    mage: str | None,
    settings: dict[str, object],
    budget: dict[str, float],
) -> Output:
    from heldapart.authoring.forecast import forecast as work_out

    found = work_out(
        args.harness, mage, args.rounds, budget, settings, args.unsafe_no_sandbox, args.python
    )
    return Output(dict(found), forecast_lines(found))


def forecast_lines(found: Mapping[str, Any]) -> list[Line]:
    unpriced = "an unknown cost (give each seat a `price`)"
    money = unpriced if found["money"] is None else f"at most {dollars(found['money'])}"
    tokens = "uncounted" if found["tokens"] is None else f"at most {found['tokens']:,}"
    return [
        (
            "bold",
            f"Up to {plural(found['rounds'], 'round')} of {plural(found['finders'], 'finder')}. "
            "Nothing was called.",
        ),
        *(
            f"  {role['role']:<8}{role['calls']:,} calls to {role['model']}"
            + (
                f", about {role['prompt_tokens']:,} tokens in, {role['max_tokens']:,} out at most"
                if role["tokens"]
                else ""
            )
            for role in found["roles"]
        ),
        *field(
            "Expect",
            f"{found['calls']:,} calls, with {tokens} tokens and {money}",
        ),
        *(line for note in found["notes"] for line in field("Note", note)),
    ]


def _next_steps(run: "Summary") -> list[str]:
    if run.status == "running":
        return []
    if run.status != "done":
        verbs = ["review", "resume"] if run.waiting else ["resume"]
        return [f"heldapart {verb} {run.run}" for verb in verbs] + (
            [f"or, to stop here with this win: heldapart end {run.run}"] if run.best else []
        )
    if not run.best:
        return [f"heldapart show {run.run}", f"heldapart export {run.run} --format chronicle"]
    steps = [f"heldapart {verb} {short(run.best.kappa)}" for verb in ("show", "verify", "apply")]
    if run.branch:
        steps[-1] = f"git log --patch HEAD..{shlex.quote(run.branch)}"
    elif run.installed:
        steps[-1] += f" -o {shlex.quote(run.name)}-best"
    return steps


def _spent(spend: Mapping[str, Any]) -> str:
    calls, uncounted = spend["calls"], spend.get("uncounted_calls", 0)
    tokens = f"{spend['tokens']:,} tokens"
    if uncounted:
        tokens = f"{tokens} in {calls - uncounted:,} of them"
    money = "price unknown" if spend["money"] is None else dollars(spend["money"])
    if uncounted and spend["money"]:
        money = f"at most {money}"
    counted = tokens if uncounted < calls else "tokens not counted"
    return f"{calls:,} {'call' if calls == 1 else 'calls'}, {counted}, {money}"
