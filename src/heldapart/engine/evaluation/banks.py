"""Whether the witnesses can prove what is sought. No candidate runs, and nothing is written."""

from dataclasses import replace

from heldapart.core.terminal import plural
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.variety import alike_answers, seen_rows
from heldapart.gap.acceptance import ACCURACY, rounded_up
from heldapart.gap.accounts import Balance, combined
from heldapart.gap.exposure import accounts_of
from heldapart.gap.seeds import stream
from heldapart.gap.sources import Bank
from heldapart.gap.statistics import ALPHA, detectable_gain, failure_bound, witnesses_needed
from heldapart.ledger.store import Ledger

_USUAL_GAIN = 0.1  # in accuracy, where `gap.margin` names none
_LOOKS_AHEAD = 5
_SAMPLE = 500


def bank_warnings(evaluator: Evaluator, ledger: Ledger) -> list[str]:
    """Too few witnesses for the α that is left, rows that the Mage has seen, alike answers."""
    source = evaluator.source
    if source is None or evaluator.rules.source == "census":
        return []
    found = [_too_few(evaluator, ledger)]
    if isinstance(source, Bank):
        sample = source.draw(stream("", "variety"), _SAMPLE)
        found += [seen_rows(source), alike_answers(evaluator, sample)]
    return [warning for warning in found if warning]


def evidence(evaluator: Evaluator) -> int:
    """How many witnesses of one draw count."""
    source = evaluator.source
    if not isinstance(source, Bank):
        return evaluator.draw
    if source.is_split:
        return min(evaluator.draw, source.sealed)
    return min(evaluator.draw, source.size) * source.sealed // source.size


def reach(evaluator: Evaluator, ledger: Ledger) -> str:
    """What the next look can show."""
    n, level = evidence(evaluator), _levels(evaluator, ledger)[0]
    if ACCURACY in evaluator.rules.objective.factors:
        shows = f"finds a gain in accuracy of about {_points(detectable_gain(n, level))} or more"
    else:
        shows = f"can bound the failure rate below {rounded_up(failure_bound(0, n, level))}"
    return f"The next look, at {n:,} witnesses with α = {level:.2g}, {shows}."


def _too_few(evaluator: Evaluator, ledger: Ledger) -> str | None:
    rules, n, levels = evaluator.rules, evidence(evaluator), _levels(evaluator, ledger)
    if levels[0] <= 0:
        return "The declared looks at these witnesses are used up: a win needs new ones."
    spent = _balance(evaluator, ledger)
    at = f"{n:,} witnesses" + (
        f", with {spent.left * 100:.2g}% of α left after earlier runs," if spent.left < 1 else ""
    )
    if ACCURACY in rules.objective.factors:
        sought = evaluator.harness.config.gap.margin or _USUAL_GAIN
        if (gain := detectable_gain(n, levels[0])) > sought:
            needed = next(
                (k for k in _sizes(n) if detectable_gain(k, levels[0]) <= sought), 1_000_000
            )
            finds = f"only a gain of about {_points(gain)} or more" if gain < 1 else "no gain"
            return (
                f"{at} can show {finds} in accuracy. A gain of {_points(sought)} takes about "
                f"{needed:,}: {_remedy(evaluator, needed)}."
            )
    most = rules.ceiling or rules.max_failure
    if rules.uses_accuracy:
        most = 1 - rules.constraints.get(ACCURACY, {}).get("min", 0)
        if most <= 0:
            return "No sample can show an accuracy of 100%. Lower the floor, or set `gap.census`."
    able = sum(failure_bound(0, n, level) <= most for level in levels if level > 0)
    if most >= 1 or able == sum(level > 0 for level in levels):
        return None
    needed = witnesses_needed(most, min(level for level in levels if level > 0))
    sought_bound = f"bound the failure rate below {most * 100:.3g}%"
    verdict = (
        f"can {sought_bound} for only {plural(able, 'more attempt')}"
        if able
        else f"cannot {sought_bound}, so every win would be unproven"
    )
    return f"{at} {verdict}. It takes {needed:,} or more: {_remedy(evaluator, needed)}."


def _balance(evaluator: Evaluator, ledger: Ledger) -> Balance:
    source = evaluator.source
    names = accounts_of(ledger, source) if isinstance(source, Bank) else [evaluator.harness.scope]
    return combined(ledger, names)


def _levels(evaluator: Evaluator, ledger: Ledger) -> list[float]:
    """The α of the next few looks, if each of them fails. A sealed bank gets one a run."""
    balance, sealed = _balance(evaluator, ledger), evaluator.rules.sealed
    levels = []
    for _ in range(1 if sealed else _LOOKS_AHEAD):
        share = balance.next_stake(evaluator.declared_looks)
        levels.append(ALPHA * balance.left * share)
        balance = replace(balance, fails=balance.fails + 1, wealth=balance.wealth * (1 - share))
    return levels


def _remedy(evaluator: Evaluator, needed: int) -> str:
    source = evaluator.source
    steps = (
        [f"add rows to {source.name}"]
        if isinstance(source, Bank) and source.sealed < needed
        else []
    )
    if evaluator.draw < needed or not steps:
        steps.append("raise `gap.draw`")
    return " and ".join(steps)


def _sizes(start: int) -> list[int]:
    """Round numbers above `start`."""
    return [k for power in range(5) for d in range(10, 100) if (k := d * 10**power) > start]


def _points(gain: float) -> str:
    return f"{gain * 100:.2g} points" if gain < 0.995 else "100 points"
