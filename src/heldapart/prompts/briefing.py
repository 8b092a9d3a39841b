"""A brief in words: what a model, an agent or a person in the Mage's seat is told."""

import dataclasses
import json
from collections.abc import Mapping
from dataclasses import dataclass
from string import Template

from heldapart.core import plain
from heldapart.core.brief import Brief, Feedback
from heldapart.core.cases import Case
from heldapart.core.figures import change
from heldapart.core.markdown import markdown_block
from heldapart.core.terminal import clip, figures
from heldapart.models.messages import Request, likely_tokens
from heldapart.models.settings import SeatSettings
from heldapart.prompts.code import Code
from heldapart.prompts.library import prompt
from heldapart.prompts.packer import Section, pack

AIM = 14_000
"""The tokens of a brief, unless its seat sets `context_tokens` or it needs more."""
_LONGEST_VALUE = 4000
_OUTCOMES = {
    "not-validated": "not validated",
    "no-gain": "no gain",
    "provisional": "better on the examples",
    "declined": "declined by the person",
}
_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode


@dataclass(frozen=True)
class Briefing:
    request: Request
    excerpts: Mapping[str, list[range]]
    """The lines that it shows of each artefact file that it does not show whole."""
    files: list[str]
    """The artefact files that it shows, most relevant first."""


def for_seat(brief: Brief, settings: SeatSettings, *, on_disk: bool = False) -> Briefing:
    is_set = "context_tokens" in settings.model_fields_set
    tokens = settings.context_tokens
    return compose(brief, tokens, tokens if is_set else AIM, on_disk=on_disk)


def compose(brief: Brief, tokens: int, aim: int = AIM, *, on_disk: bool = False) -> Briefing:
    """The brief in about `aim` tokens, and at most `tokens`.

    With `on_disk`, its reader edits files instead of replying.
    """
    code = Code(brief, tokens, aim, on_disk)
    names = ["mage", "agent"] if on_disk else ["mage", "reply"]
    if brief.patterns and not on_disk:
        names.append("files")
    if code.may_leave_out and not on_disk:
        names.append("read")
    prompts = [prompt(name) for name in names]
    # The system prompt holds what stays the same all run, so that a server can cache it.
    stable = [
        Section("", ["\n\n".join(p.text for p in prompts)]),
        Section("Your personas and skills", [*brief.personas.items()], 4, _persona, share=0.7),
    ]
    caught = {_case(case) for case in brief.counterexamples}
    examples = brief.examples
    if caught and len(examples) < 1000:
        examples = [case for case in examples if _case(case) not in caught]
    artefact = Section("The artefact", code.whole_artefact(), intro=code.intro)
    opening = [
        Section("Goal", [brief.goal, *filter(None, [brief.rules])]),
        Section("Objective", _objective(brief)),
        Section("What the gate measured", _diagnosis(brief, min(aim, tokens) // 4)),
    ]
    closing = [
        Section("Examples", examples, 5, _case, share=0.12 if code.is_source else 0.5),
        Section(
            "Counterexamples",
            brief.counterexamples,
            2,
            _case,
            "Hidden cases that caught an earlier proposal. They are examples now.",
            share=0.15,
            keep_last=True,
        ),
        Section("Ideas that came to nothing", brief.killed, 6, _killed, share=0.06, keep_last=True),
        Section("Latest proposals", brief.history, 1, outcome, share=0.2, keep_last=True),
        Section(
            "Your last proposal",
            [brief.near_miss] if brief.near_miss else [],
            2,
            lambda diff: markdown_block(diff.rstrip("\n"), "diff"),
            "It was not applied. To mend it, send the whole change again.",
            share=0.2,
        ),
    ]
    task = Section("Your task", _task(brief))
    with_personas = aim + sum(map(likely_tokens, brief.personas.values()))
    sections = [*stable, *opening, artefact, *closing, task]
    packed = pack(sections, tokens, with_personas, code.reserve)
    user = [
        packed.text([*opening, artefact]),
        code.relevant_parts(min(packed.room, aim) - 10),
        packed.text(closing),
        packed.note(),
        packed.text([task]),
    ]
    version = "+".join(p.version for p in prompts)
    request = Request(packed.text(stable), "\n\n".join(filter(None, user)), version)
    return Briefing(request, code.excerpts(), code.shown_files())


def follow_up(last: Request, reply: str, text: str) -> Request:
    """The conversation so far, with the model's reply and our answer to it."""
    exchange = (last.user, reply.strip() or "(no answer)")
    return dataclasses.replace(last, user=text, earlier=[*last.earlier, exchange])


def again(last: Request, reply: str, reason: str) -> Request:
    """The request that follows a reply which could not be applied."""
    retry = prompt("retry")
    request = follow_up(last, reply, Template(retry.text).substitute(reason=reason))
    return dataclasses.replace(request, prompt=f"{last.prompt}+{retry.version}")


def as_text(request: Request) -> str:
    """A request as one document."""
    return f"{request.system}\n\n{request.user}\n"


def outcome(feedback: Feedback) -> str:
    measured = f" ({figures(feedback.metrics)})" if feedback.metrics else ""
    detail = f": {clip(feedback.detail, 2000)}" if feedback.detail else ""
    return (
        f"- {clip(feedback.idea, 400) or '(no reasoning given)'}\n"
        f"  → {_OUTCOMES.get(feedback.outcome, feedback.outcome)}{measured}{detail}"
    )


def _killed(feedback: Feedback) -> str:
    # A person's reason is an instruction that still stands, so it is not cut short.
    detail = clip(feedback.detail, 2000 if feedback.outcome == "declined" else 120)
    line = f"- {clip(feedback.idea, 160)} → {feedback.outcome}"
    return f"{line}: {detail}" if detail else line


def _diagnosis(brief: Brief, tokens: int) -> list[str]:
    text = brief.diagnosis.text.strip("\n") if brief.diagnosis else ""
    if likely_tokens(text) > tokens:
        kept = text.encode(errors="replace")[: 3 * tokens].decode(errors="ignore")
        text = (kept.rpartition("\n")[0] or kept) + "\n(The rest is left out.)"
    return [text] if text else []


def _duration(seconds: float) -> str:
    for unit, size in (("s", 1), ("ms", 1e-3)):
        if seconds >= size:
            return f"{float(f'{seconds / size:.3g}'):g} {unit}"
    return f"{seconds * 1e6:.3g} µs"


def _objective(brief: Brief) -> list[str]:
    lines = [f"{brief.objective}.", f"The version below: {figures(brief.metrics)}."]
    if brief.baseline and brief.baseline != brief.metrics:
        lines.append(
            f"From the original: {change(brief.baseline, brief.metrics, brief.objective)}."
        )
    if brief.frontier and brief.frontier[0] != brief.metrics:
        lines.append(f"The best so far, which you have to beat: {figures(brief.frontier[0])}.")
    if len(brief.frontier) > 1:
        lines.append(f"Other trade-offs found: {'; '.join(map(figures, brief.frontier[1:13]))}.")
    if "time" in brief.metrics:
        lines.append(
            "Times are ratios to the original's. Those in this brief are from one to three runs "
            "and can be far off, so go by the verdicts, which rest on many."
        )
    if brief.seconds:
        lines.append(f"One measured pass of the original takes {_duration(brief.seconds)}.")
        if (ratio := brief.metrics.get("time", 1)) != 1:
            lines.append(f"The version below takes about {_duration(brief.seconds * ratio)}.")
    if brief.noisy:
        lines.append("It is measured with noise, so only a clear gain counts.")
    return lines + [f"Required: {_bound(*item)}." for item in brief.constraints.items()]


def _bound(metric: str, bounds: Mapping[str, float]) -> str:
    words = {"min": "at least", "max": "at most"}
    stated = [f"{words.get(k, k)} {n:.12g}" for k, n in bounds.items() if n is not None]
    return f"{metric} {' and '.join(stated)}"


def _task(brief: Brief) -> list[str]:
    finder = brief.finder
    lines = [f"Round {brief.round}, {finder.name}. Propose one change. {finder.lens}".strip()]
    if brief.diagnosis and brief.diagnosis.lens not in finder.lens:
        lines.append(brief.diagnosis.lens)
    if finder.factor:
        lines.append(f"Work on {finder.factor}. A change that worsens the product is refused.")
    if brief.lead:
        lines.append(f"A critic suggests: {brief.lead}")
    return lines


def _case(case: Case) -> str:
    fields = []
    for name, value in Case(case.input, case.expected, case.raises).as_dict().items():
        text = _json(plain.encode(value))
        if (over := len(text) - _LONGEST_VALUE) > 0:
            text = f"{text[:_LONGEST_VALUE]}… ({over:,} more characters)"
        fields.append(f'"{name}": {text}')
    return "{" + ", ".join(fields) + "}"


def _persona(item: tuple[str, str]) -> str:
    return f"### {item[0]}\n{item[1].strip()}\n"
