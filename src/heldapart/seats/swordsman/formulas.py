"""Answers that are formulas, in which a sign, a bracket or a letter's case changes the meaning."""

import re

_LONGEST = 2000
_LATEX = re.compile(r"\\[a-zA-Z{(%$]|\^|^\$.*\$\.?$", re.DOTALL)
_INTERVAL = re.compile(r"^[(\[{].*,.*[)\]}]$", re.DOTALL)
_OPERATION = re.compile(r"(?:^|[\s(=])[-+]\s*[a-z(]|\s[-+*/]\s|[a-z\d)][-*/][a-z(]|[a-z)][-*/]\d")
_WORD = re.compile(r"[^\W\d_]{3}")
_LAYOUT = re.compile(
    r"\\(?:left|right|displaystyle)(?![a-zA-Z])|\\[,;! ()\[\]]|\\?\$|\s|`|\*\*(?!\S)"
)
_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mbox|boxed)\{((?:[^{}]|\{[^{}]*\})*)\}")


def is_formula(answer: str) -> bool:
    text = answer.strip()
    if len(text) > _LONGEST:
        return False
    if _LATEX.search(text):
        return True
    return not _WORD.search(text) and bool(_INTERVAL.search(text) or _OPERATION.search(text))


def as_written(formula: str) -> str:
    """Without what only lays it out. Nothing is computed: 1 + x is not x + 1."""
    text = formula.strip()[: 2 * _LONGEST].removeprefix("**")
    text = re.sub(r"^\(?([A-Z])[).:] ", r"\1.", text)  # an option's letter
    text = _LAYOUT.sub("", _TEXT.sub(r"\1", text)).replace("{,}", ",")
    text = re.sub(r"\\[dt]frac", r"\\frac", text).removesuffix(".").removesuffix("**")
    return re.sub(r"(?<!\\)\{(\w)\}", r"\1", text)
