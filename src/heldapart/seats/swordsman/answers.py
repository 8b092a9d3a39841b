"""Answers as question sets publish them: worked, one of several, or promptfoo's assertions."""

import contextlib
import json
import re
from collections.abc import Callable
from typing import Any

from heldapart.core.cases import ALL_OF, ANY_OF
from heldapart.core.errors import BadInput
from heldapart.core.terminal import clip
from heldapart.seats.swordsman.scorers import Scorer, as_text, json_values

_FINAL = re.compile(r"(?:^|\s)#### *([^\s#].*)")
_BOXED = re.compile(r"\\boxed\{((?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*)\}")
_WHOLE_NUMBER = re.compile(r"-?[1-9](?:\d{0,2}(?:,\d{3}){1,9}|\d{3,30})", re.ASCII)
_ASSERTION = re.compile(r"(not-)?([a-z][a-z-]*)(?:\([\d.]+\))?(?::(.*))?", re.DOTALL)
# These need a model, a program or a measurement, and no verdict here comes from a model.
_UNSUPPORTED = re.compile(
    r"javascript|fn|eval|python|ruby|file|webhook|grade|llm-.*|g-eval|pi|model-graded-.*|factuality"
    r"|similar.*|classifier|moderation|guardrails|answer-relevance|context-.*|select-best|max-score"
    r"|cost|latency|perplexity.*|levenshtein|rouge-.*|bleu|gleu|meteor|word-count|finish-reason"
    r"|(?:is|contains)-(?:xml|sql|html|refusal|valid-.*|json)"
)


def _each(value: str) -> list[str]:
    return [part.strip() for part in value.split(",") if part.strip()]


_CHECKS: dict[str, Callable[[str, str], bool]] = {
    "equals": lambda reply, value: reply.strip() == value,
    "contains": lambda reply, value: value in reply,
    "contains-any": lambda reply, value: any(part in reply for part in _each(value)),
    "contains-all": lambda reply, value: all(part in reply for part in _each(value)),
    "starts-with": lambda reply, value: reply.startswith(value),
    "regex": lambda reply, value: re.search(value, reply) is not None,
}


def published(scorer: Scorer, reads_reply: bool) -> Scorer:
    """`scorer` for any such answer. With `reads_reply`, it finds the answer in a reply itself."""

    def score(reply: str, expected: Any) -> bool:
        if isinstance(expected, dict) and expected.keys() == {ALL_OF}:
            # Every assertion is read, so that one which cannot be used is found on any reply.
            return all([_holds(reply, as_text(check), score) for check in expected[ALL_OF]])  # noqa: C419
        if isinstance(expected, dict) and expected.keys() == {ANY_OF}:
            return _is_any(reply, expected[ANY_OF], score)
        if isinstance(expected, str) and (final := final_answer(expected)) != expected:
            given = reply if reads_reply else final_answer(reply)
            return any(scorer(given, spelling) for spelling in _spellings(final))
        return scorer(reply, expected)

    return score


def final_answer(text: str) -> str:
    """What follows `####` on the last line, or stands in the last `\\boxed{}`; else all of it."""
    last_line = text.rstrip().rpartition("\n")[2]
    return str([text, *(_FINAL.findall(last_line) or _BOXED.findall(text))][-1])


def _spellings(final: str) -> list[str]:
    """Sets of worked answers write both 1200 and 1,200, and so do solvers."""
    if not _WHOLE_NUMBER.fullmatch(final.strip()):
        return [final]
    number = int(final.replace(",", ""))
    return [final, str(number), f"{number:,}"]


def in_words(expected: Any) -> str:
    """What a reply has to be, for `check`."""
    if isinstance(expected, dict) and expected.keys() == {ALL_OF}:
        return "meet " + " and ".join(f"`{clip(as_text(c), 60)}`" for c in expected[ALL_OF])
    answers = expected.get(ANY_OF, [expected]) if isinstance(expected, dict) else [expected]
    texts = [as_text(a) for a in answers if not (isinstance(a, dict) and a.keys() == {ALL_OF})]
    return "give " + " or ".join(f"`{clip(final_answer(text), 60)}`" for text in texts[:4])


def _is_any(reply: str, answers: list[Any], score: Scorer) -> bool:
    verdicts, refusal = [], BadInput("its list of answers is empty.", "Remove the case.")
    for answer in answers:
        try:
            verdicts.append(score(reply, answer))
        except BadInput as error:  # `number` cannot use an option's letter, but can its text
            refusal = error
    if not verdicts:
        raise refusal
    return any(verdicts)


def _holds(reply: str, assertion: str, score: Scorer) -> bool:
    if not (found := _ASSERTION.fullmatch(assertion)):
        return score(reply, assertion)
    is_negated, kind, value = found.groups()
    value = value and value.strip()  # as promptfoo reads `contains: Paris`
    if kind.startswith("icontains") and value is not None:
        kind, reply, value = kind[1:], reply.lower(), value.lower()
    if kind in ("is-json", "contains-json") and not value:
        return (_is_json(reply) if kind == "is-json" else bool(json_values(reply))) != bool(
            is_negated
        )
    if kind in _CHECKS and value is not None:
        try:
            return _CHECKS[kind](reply, value) != bool(is_negated)
        except re.error as error:
            raise BadInput(f"the assertion's pattern is no regular expression: {error}.") from None
    if _UNSUPPORTED.fullmatch(kind) and (value is not None or "-" in kind):
        raise BadInput(
            f"the promptfoo assertion `{kind}` needs a model, a program or a schema.",
            f"Use {', '.join(_CHECKS)}, icontains or is-json; or write a `scorer` of your own.",
        )
    return score(reply, assertion)


def _is_json(reply: str) -> bool:
    with contextlib.suppress(ValueError, RecursionError):
        json.loads(reply)
        return True
    return False
