"""A brief in words: what a model, an agent or a person in the Mage's seat is told."""

import dataclasses
import json
import re
from collections.abc import Mapping
from string import Template

from heldapart.core import plain
from heldapart.core.brief import Brief, Feedback
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.credentials import holds_credentials
from heldapart.core.terminal import clip, figures
from heldapart.models.access import Redactor
from heldapart.models.messages import Request
from heldapart.prompts.library import prompt
from heldapart.prompts.packer import Section, pack

_LONGEST_VALUE = 4000
_OUTCOMES = {
    "not-validated": "not validated",
    "no-gain": "no gain",
    "provisional": "better on the examples",
    "declined": "declined by the person",
}
_json = json.JSONEncoder(ensure_ascii=False, check_circular=False).encode
_TICKS = re.compile("`{3,}")


def request(brief: Brief, tokens: int, *, on_disk: bool = False) -> Request:
    """The brief within `tokens`. With `on_disk`, its reader edits files instead of replying."""
    prompts = [prompt("mage"), prompt("agent" if on_disk else "reply")]
    show_file, redactor = _name if on_disk else _file, Redactor()

    def show_other(item: tuple[str, bytes]) -> str:
        return _name(item) if holds_credentials(*item) else redactor.reply(show_file(item))

    # The system prompt holds what stays the same all run, so that a server can cache it.
    stable = [
        Section("", ["\n\n".join(p.text for p in prompts)]),
        Section("Your personas and skills", [*brief.personas.items()], 3, _persona, share=0.5),
        Section(
            "Files that it can read and you cannot change", [*brief.context.items()], 7, show_other
        ),
    ]
    files = [*brief.parent.files.items()]
    caught = {_case(case) for case in brief.counterexamples}
    examples = brief.examples
    if caught and len(examples) < 1000:
        examples = [case for case in examples if _case(case) not in caught]
    changing = [
        Section("Goal", [brief.goal, *filter(None, [brief.rules])]),
        Section("Objective", _objective(brief)),
        Section("The artefact", files, show=show_file),
        Section("Its text", files if on_disk else (), 5, _file, share=0.3),
        Section("Examples", examples, 4, _case, share=0.3),
        Section(
            "Counterexamples",
            brief.counterexamples,
            2,
            _case,
            "Hidden cases that caught an earlier proposal. They are examples now.",
            share=0.15,
            keep_last=True,
        ),
        Section("Ideas that came to nothing", brief.killed, 6, _killed, share=0.1, keep_last=True),
        Section("Latest proposals", brief.history, 1, outcome, share=0.2, keep_last=True),
        Section("Your task", _task(brief)),
    ]
    packed = pack([*stable, *changing], tokens)
    user = [packed.text(changing[:-1]), packed.note(), packed.text(changing[-1:])]
    return Request(
        packed.text(stable), "\n\n".join(filter(None, user)), "+".join(p.version for p in prompts)
    )


def again(first: Request, reply: str, reason: str) -> Request:
    """The request that follows a reply which could not be applied."""
    retry = prompt("retry")
    return dataclasses.replace(
        first,
        user=Template(retry.text).substitute(reason=reason),
        earlier=[(first.user, reply.strip() or "(no answer)")],
        prompt=f"{first.prompt}+{retry.version}",
    )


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
    return f"- {clip(feedback.idea, 160)} → {feedback.outcome}" + f": {detail}" * bool(detail)


def _objective(brief: Brief) -> list[str]:
    lines = [f"{brief.objective}.", f"The version below: {figures(brief.metrics)}."]
    if brief.baseline and brief.baseline != brief.metrics:
        lines.append(f"The original: {figures(brief.baseline)}.")
    if brief.frontier and brief.frontier[0] != brief.metrics:
        lines.append(f"The best so far, which you have to beat: {figures(brief.frontier[0])}.")
    if len(brief.frontier) > 1:
        lines.append(f"Other trade-offs found: {'; '.join(map(figures, brief.frontier[1:13]))}.")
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
    if finder.factor:
        lines.append(f"Work on {finder.factor}. A change that worsens the product is refused.")
    if brief.lead:
        lines.append(f"A critic suggests: {brief.lead}")
    return lines


def _case(case: Case) -> str:
    fields = []
    for name, value in case.as_dict().items():
        text = _json(plain.encode(value))
        if (over := len(text) - _LONGEST_VALUE) > 0:
            text = f"{text[:_LONGEST_VALUE]}… ({over:,} more characters)"
        fields.append(f'"{name}": {text}')
    return "{" + ", ".join(fields) + "}"


def _persona(item: tuple[str, str]) -> str:
    return f"### {item[0]}\n{item[1].strip()}\n"


def _name(item: tuple[str, bytes]) -> str:
    return f"- {item[0]}"


def _file(item: tuple[str, bytes]) -> str:
    name, data = item
    text = Candidate({name: data}).text()
    if "\0" in text:
        return f"{name} ({len(data):,} bytes, not text)"
    fence = "`" * max((len(ticks) + 1 for ticks in _TICKS.findall(text)), default=3)
    body = text.removesuffix("\n")
    return f"{name}\n{fence}{'python' * name.endswith('.py')}\n{body}\n{fence}"
