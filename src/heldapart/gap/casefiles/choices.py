"""Multiple-choice questions as the solver sees them, with the option that each answer means.

An answer of `2` may be the second option, the third, or the one whose text is 2. One row cannot
say which, so the whole file decides.
"""

import re
from collections.abc import Callable, Iterator
from typing import Any

from heldapart.core.cases import ALL_OF, ANY_OF, Case
from heldapart.core.errors import BadInput
from heldapart.gap.casefiles.options import LETTERS, Question
from heldapart.gap.casefiles.reading import Reading

_WAYS = {
    "letter": "its letter",
    "text": "its text",
    "index": "its position from 0",
    "number": "its position from 1",
}
_UNSCORED = re.compile(r"\.0+\b|(?!^-\d|(?<=\d)[./:]\d|^\.\d)[\W_]")
_WHOLE_LISTS = (
    "has lists as answers, so a reply has to give a whole list. "
    "If any one item is right, set `gap.columns.answer_is: any`."
)
_SAY_WHICH = f"Set `gap.columns.answer_is` to one of {', '.join(_WAYS)}."


def lettered(read: Callable[[], Iterator[Case]], reading: Reading) -> Iterator[Case]:
    """The cases that `read` gives, with each `Question` written out."""
    way = None
    for case in read():
        question = case.input
        asked = question.stem if isinstance(question, Question) else question
        if reading.questions != "no" and asked in (None, ""):
            reading.warn("has a case whose question is empty. Remove it, or fill it in.")
        if not isinstance(question, Question):
            if reading.questions == "scored" and isinstance(case.expected, list):
                reading.note(_WHOLE_LISTS)
            yield case
            continue
        texts = [text for _, text in question.options]
        shown = [f"{letter}. {text}" for letter, text in zip(LETTERS, texts, strict=False)]
        expected = case.expected
        if reading.questions == "scored" and case.is_answered:
            way = way or _choose_way(read(), reading)
            i = _meanings(question, expected)[way]
            expected = {ANY_OF: [LETTERS[i], shown[i], *_by_text(texts, i)]}
        yield Case("\n".join([question.stem, *shown]), expected)


def _by_text(texts: list[str], i: int) -> list[Any]:
    """How a reply may name option `i` by its text alone, and not pass for another option."""
    if not texts[i] or texts[i].strip(" ().").upper() in tuple(LETTERS[: len(texts)]):
        return []
    loose = [_UNSCORED.sub("", text.casefold()) for text in texts]
    is_alike = loose.count(loose[i]) > 1  # `Aa` and `AA`, or `+x` and `-x`
    return [{ALL_OF: [f"equals:{texts[i]}"]} if is_alike else texts[i]]


def _choose_way(cases: Iterator[Case], reading: Reading) -> str:
    stated = reading.columns.answer_is
    ways = [stated] if stated in _WAYS else list(_WAYS)
    disagree = set[tuple[str, str]]()
    for number, case in enumerate(cases, 1):
        if not (isinstance(case.input, Question) and case.is_answered):
            continue
        meant = _meanings(case.input, case.expected)
        if not (left := [way for way in ways if way in meant]):
            how = " or ".join(_WAYS[way] for way in ways)
            raise BadInput(
                f"{reading.name}, case {number}: the answer names no option by {how}.",
                "Correct it. If the rows are not multiple-choice, name the input columns in "
                "`gap.columns.input`, as a list.",
            )
        ways = left
        disagree |= {(a, b) for a in ways for b in ways if meant[a] != meant[b]}
    for other in ways:
        if (ways[0], other) in disagree:
            either = f"by {_WAYS[ways[0]]} or by {_WAYS[other]}"
            raise BadInput(
                f"{reading.name}: each answer could name its option {either}.", _SAY_WHICH
            )
    reading.note(f"is multiple-choice. Each answer names its option by {_WAYS[ways[0]]}.")
    return ways[0]


def _meanings(question: Question, answer: Any) -> dict[str, int]:
    """The position of the option that an answer names, for each way in which it names one."""
    word, count = str(answer).strip(), len(question.options)
    digits = word.removesuffix(".0")
    found = {
        "letter": [label.upper() == word.strip("().").upper() for label, _ in question.options],
        "text": [text.strip() == word for _, text in question.options],
        "index": [str(i) == digits for i in range(count)],
        "number": [str(i + 1) == digits for i in range(count)],
    }
    return {way: matches.index(True) for way, matches in found.items() if any(matches)}
