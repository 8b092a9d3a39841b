"""Which columns of a table, or fields of an object, make a case."""

import difflib
import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import Field, field_validator

from heldapart.core.cases import UNSTATED, Case
from heldapart.core.terminal import clip
from heldapart.core.yamlfile import Settings
from heldapart.gap.casefiles.source import Unreadable

INPUTS = ("input", "inputs", "question", "prompt", "stdin", "args", "text")
ANSWERS = ("expected", "expectedoutput", "answer", "output", "stdout", "target", "label", "result")
MORE_ANSWERS = ("answers", "answerkey", "correctanswer", "correct", "finalanswer", "solution")
"""Names that published question sets use, tried when none of the usual ones is there."""
_OR_ELSE = {
    "column": "If there is no header row, list the names there as `header`.",
    "field": "If the cases are nested deeper, write them out one to a line.",
}
_EXCEPTION = re.compile(r"(?:[A-Za-z_]\w*\.)*[A-Za-z_]\w*")


class Columns(Settings):
    """How to read the case files. Needed only where a file does not speak for itself."""

    input: str | list[str] | None = Field(default=None, min_length=1)
    """The column or field that is the input. A list of them is passed by name."""
    expected: str | None = None
    """The column or field that is the right answer."""
    text: list[str] = []  # noqa: RUF012
    """Columns of a table whose cells are text even where they look like numbers or lists."""
    decimal: Literal[".", ","] | None = None
    """The decimal mark of a table's numbers."""
    separator: str | None = Field(default=None, min_length=1, max_length=1)
    """The character between a table's cells."""
    header: list[str] | None = None
    """Names for the columns of a table that has no header row."""
    encoding: str | None = None
    """The encoding of a file that is neither Unicode nor Western European, such as `cp1251`."""
    options: str | list[str] | None = Field(default=None, min_length=1)
    """The column that lists a question's options, or one column for each option."""
    answer_is: Literal["letter", "text", "index", "number", "any"] | None = None
    """How an answer names its option: `index` counts from 0 and `number` from 1. `any` says that
    it is a list of answers, each of which is right."""
    sheet: str | None = None
    """The sheet of a workbook, if not the first."""

    @field_validator("text", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return [value] if isinstance(value, str) else value

    @field_validator("separator", mode="before")
    @classmethod
    def _tab_by_name(cls, value: object) -> object:
        if value in ('"', "\n", "\r"):
            raise ValueError("a quote or a line end cannot separate cells")
        return "\t" if value in ("tab", "\\t") else value

    @field_validator("encoding")
    @classmethod
    def _is_known_encoding(cls, value: str | None) -> str | None:
        try:
            "a".encode(value or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"there is no encoding called {value}") from None
        return value


@dataclass(frozen=True)
class Layout:
    """The names, as one file spells them, of the parts of a case."""

    inputs: Mapping[str, str]
    """The file's name for each input, by the name that the gate gets."""
    shape: Literal["whole", "argument", "named"]
    expected: str | None
    raises: str | None

    @classmethod
    def of(cls, names: Sequence[str], columns: Columns, text: bool, noun: str) -> "Layout":
        """`noun` is what the file's parts are called: `column` or `field`."""
        found = Names(names, noun)
        shape: Literal["whole", "argument", "named"] = "whole"
        if isinstance(columns.input, list):
            inputs, shape = {name: found.require(name) for name in columns.input}, "named"
        else:
            if columns.input:
                name = found.require(columns.input)
            else:
                name = found.usual(INPUTS, "input", [columns.expected]) or found.require("input")
            inputs = {name: name}
            if not text and normalised(name) not in ("input", "inputs", "args"):
                shape = "argument"
        taken = [*inputs.values()]
        raises = found.usual(("raises",), "raises", taken)
        if not columns.expected:
            expected = found.usual(ANSWERS, "expected", taken)
        elif noun == "column" or not raises:
            expected = found.require(columns.expected)
        else:
            expected = found.find(columns.expected)
        if not expected and not raises:
            found.raise_if_misspelt(("expected", "raises"), taken)
        return cls(inputs, shape, expected, raises)

    @property
    def used(self) -> list[str]:
        return [name for name in (*self.inputs.values(), self.expected, self.raises) if name]

    def case(self, row: Mapping[str, Any]) -> Case:
        if self.shape == "named":
            given = {name: row[spelt] for name, spelt in self.inputs.items()}
        else:
            (name,) = self.inputs
            given = row[name] if self.shape == "whole" else [row[name]]  # type: ignore[assignment]
        expected = row[self.expected] if self.expected else UNSTATED
        if not self.raises or (raises := row[self.raises]) in (None, ""):
            return Case(given, expected)
        if not isinstance(raises, str) or not _EXCEPTION.fullmatch(raises.strip()):
            raise Unreadable(
                f"`raises` is {clip(repr(raises), 40)}.", "Name an exception, such as ValueError."
            )
        if expected is not UNSTATED and expected is not None:
            raise Unreadable("this case has both an answer and `raises`.", "Keep one.")
        return Case(given, UNSTATED, raises.strip())


def normalised(name: str) -> str:
    """A name in lower case, without spaces, hyphens or underscores."""
    return re.sub(r"[\s_\-:*\ufeff\u200b]", "", unicodedata.normalize("NFKC", name)).casefold()


def header_score(cells: Sequence[str], columns: Columns) -> int:
    """How much a row looks like the header: 2 for naming an input, and 1 for an answer."""
    names = set(map(normalised, cells))
    inputs = [columns.input] if isinstance(columns.input, str) else columns.input or INPUTS
    answers = [columns.expected] if columns.expected else (*ANSWERS, *MORE_ANSWERS, "expected1")
    has_input, has_answer = (
        not names.isdisjoint(map(normalised, some)) for some in (inputs, answers)
    )
    return 2 * has_input + has_answer


class Names:
    def __init__(self, names: Sequence[str], noun: str) -> None:
        self.names, self.noun = [name for name in names if name], noun
        self.spellings: dict[str, list[str]] = {}
        for name in self.names:
            self.spellings.setdefault(normalised(name), []).append(name)

    def find(self, wanted: str) -> str | None:
        fits = self.spellings.get(normalised(wanted), [])
        if fits.count(wanted) == 1:
            return wanted
        if len(fits) > 1:
            raise Unreadable(f"more than one {self.noun} is called `{wanted}`.", "Rename one.")
        return fits[0] if fits else None

    def require(self, wanted: str) -> str:
        if name := self.find(wanted):
            return name
        self.raise_if_misspelt((wanted,), ())
        raise Unreadable(
            f"there is no {self.noun} `{wanted}`; found {clip(', '.join(self.names)) or 'none'}.",
            f"Name the {self.noun}s in harness.yaml, under `gap:`, as in "
            f"`columns: {{input: [width, height], expected: area}}`. {_OR_ELSE[self.noun]}",
        )

    def usual(self, usual: Sequence[str], key: str, taken: Sequence[str | None]) -> str | None:
        """The column that has one of the `usual` names. `usual[0]` wins; any other tie raises."""
        free = [name for name in usual if name not in [normalised(t) for t in taken if t]]
        if usual[0] in free and (name := self.find(usual[0])):
            return name
        fits = [name for wanted in free if (name := self.find(wanted))]
        if len(fits) > 1:
            raise Unreadable(
                f"either `{fits[0]}` or `{fits[1]}` could be the {self.noun} `{key}`.",
                f"Say which in harness.yaml, under `gap:`, as in `columns: {{{key}: {fits[0]}}}`.",
            )
        return fits[0] if fits else None

    def raise_if_misspelt(self, wanted: Sequence[str], taken: Sequence[str]) -> None:
        others = {normalised(n[:100]): n for n in self.names if n not in taken}
        for name in wanted:
            if near := difflib.get_close_matches(normalised(name), others, 1, 0.75):
                raise Unreadable(
                    f"there is no {self.noun} `{name}`, but there is `{clip(others[near[0]])}`.",
                    "Correct the spelling, or name it in `gap.columns`.",
                )
