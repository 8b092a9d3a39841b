"""Rows that are questions for a model, in the shapes in which they are published.

A solver has to see all that the question needs: its passage, its instruction and its options.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from heldapart.core.cases import ALL_OF, ANY_OF, UNSTATED, Case
from heldapart.gap.casefiles.columns import (
    ANSWERS,
    INPUTS,
    MORE_ANSWERS,
    Columns,
    Layout,
    Names,
    normalised,
)
from heldapart.gap.casefiles.options import Question, as_list, option_columns, read_options

_MORE_INPUTS = ("problem", "questionstem", "instruction", "query", "sentence", "ctx", "goal")
_BEFORE = ("instruction", "context", "passage", "paragraph", "article", "story", "body", "premise")
_NO_PART_OF_A_QUESTION = re.compile(
    r"rationale|expla|reason|solution|equation|formula|derivation|cot|support|feedback|answer"
    r"|distractor|comment|note|description|source|categor|subject|topic|domain|type|meta|licen[cs]e|^__"
    r"|output|target|response|completion|result|label"
)
_ASSERTIONS = re.compile(r"__expected\d*", re.IGNORECASE)


@dataclass(frozen=True)
class QuestionLayout:
    base: Layout
    before: Sequence[str] = ()
    """The columns whose text goes before the question."""
    options: Sequence[str] = ()
    assertions: Sequence[str] = ()
    """promptfoo's `__expected` columns."""
    is_any: bool = False
    """Whether the answer is a list, any item of which is right."""

    @classmethod
    def of(
        cls, names: Sequence[str], columns: Columns, noun: str, scored: bool
    ) -> "QuestionLayout":
        """Without `scored`, the user's own scorer gets the answers as they are written."""
        found = Names(names, noun)
        if not columns.expected and (checks := [n for n in names if _ASSERTIONS.fullmatch(n)]):
            variables = [name for name in names if name and not name.startswith("__")]
            inputs = columns.input or (variables if len(variables) > 1 else "".join(variables))
            named = columns.model_copy(update={"input": inputs or None, "expected": checks[0]})
            return cls(Layout.of(names, named, True, noun), assertions=checks if scored else ())

        def unless_usual(usual: Sequence[str], more: Sequence[str]) -> str | None:
            return (
                None
                if any(map(found.find, usual))
                else next((name for name in map(found.find, more) if name), None)
            )

        given = columns.input or unless_usual(INPUTS, _MORE_INPUTS)
        expected = columns.expected or unless_usual(ANSWERS, MORE_ANSWERS)
        base = Layout.of(
            names, columns.model_copy(update={"input": given, "expected": expected}), True, noun
        )
        is_any = scored and (columns.answer_is == "any" or normalised(expected or "") == "answers")
        if base.shape == "named":  # the user has said what the solver gets
            return cls(base, is_any=is_any)
        before = () if columns.input else filter(None, map(found.find, _BEFORE))
        options = [name for name in option_columns(found, columns) if name not in base.used]
        return cls(base, [name for name in before if name not in base.used], options, (), is_any)

    @property
    def used(self) -> list[str]:
        return [*dict.fromkeys([*self.base.used, *self.before, *self.options, *self.assertions])]

    @property
    def expected(self) -> str | None:
        return self.base.expected

    @property
    def raises(self) -> str | None:
        return self.base.raises

    def case(self, row: Mapping[str, Any]) -> Case:
        case = self.base.case(row)
        given, options = case.input, [row[name] for name in self.options]
        if isinstance(given, dict) and given.keys() >= {"stem", "choices"}:
            given, options = given["stem"], [given["choices"]]
        if isinstance(given, str):
            parts = [*(row[name] for name in self.before), given]
            if self.before and all(isinstance(part, str | None) for part in parts):
                given = "\n\n".join(part for part in parts if part and part.strip())
            elif self.before:
                given = dict(zip([*self.before, *self.base.inputs], parts, strict=True))
        if labelled := read_options(options):
            return Case(Question("" if given is None else str(given), labelled), case.expected)
        if self.assertions:
            checks = [
                row[name] for name in self.assertions if row[name] not in (UNSTATED, None, "")
            ]
            return Case(given, {ALL_OF: checks} if checks else UNSTATED)
        if self.is_any and case.is_answered:
            answers = _text_of(as_list(case.expected))
            answers = answers if isinstance(answers, list) else [answers]
            return Case(given, {ANY_OF: [*map(_text_of, answers)]})
        return Case(given, case.expected, case.raises)


def unseen_prose(row: Mapping[str, Any], used: Sequence[str]) -> list[str]:
    """The unused columns of a row that hold sentences, and that a question may need."""

    def is_prose(cell: Any) -> bool:
        if isinstance(cell, list):
            return any(isinstance(item, str) and is_prose(item) for item in cell)
        if not isinstance(cell, str):
            return False
        words = re.findall(r"[^\W\d_]{2,}", cell[:1000])
        is_unspaced = any(len(word) > 7 and max(word) >= "\u0e00" for word in words)  # as Chinese
        return is_unspaced or (len(words) >= 4 and cell.count(" ") >= 3)

    return [
        name
        for name, cell in row.items()
        if name not in used
        and not _NO_PART_OF_A_QUESTION.search(name.lower())
        and is_prose(cell)
        and cell not in map(row.get, used)
    ]


def _text_of(answer: Any) -> Any:
    """SQuAD gives each answer, or all of them together, as {"text": …, "answer_start": …}."""
    return answer.get("text", answer) if isinstance(answer, dict) else answer
