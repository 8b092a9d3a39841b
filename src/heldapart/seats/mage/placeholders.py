"""Lines such as `# ... existing code ...`, which stand for text that a reply leaves out."""

import re
from collections import Counter

from heldapart.prompts.excerpts import GAP
from heldapart.prompts.outline import BRACES, PYTHON

_DOTS = r"(?:\.\.\.+|…|⋮)"
_THINGS = (
    r"(?:code|file|functions?|methods?|class(?:es)?|module|implementations?|body|logic|script"
    r"|program|imports|definitions|helpers|constants|loop|lines|prompt|document|text|contents?"
    r"|sections?|instructions|examples|rules|docstring)"
)
_KEPT = (
    r"(?:(?:is|are|remains?|stays?|left|kept) )?(?:unchanged|unmodified|(?:exactly )?the same"
    r"|as (?:before|is|above)|same as (?:before|above|(?:the )?original)|omitted(?: for brevity)?)"
)
_WORDS = re.compile(
    rf"(?:keep )?(?:the )?(?:rest|remainder)(?: of(?: \w+){{0,2}} {_THINGS}\b.{{0,40}})?"
    rf"|(?:keep |your )?(?:all )?(?:the )?(?:existing|other|remaining|previous|original|unchanged)"
    rf"(?: \w+){{0,2}} {_THINGS}(?: (?:go(?:es)? )?here| above| below| continues?| follows?)?"
    rf"|(?:[\w(),`.]+ ){{0,5}}{_KEPT}|no changes?(?: \w+){{0,3}}|snip",
    re.IGNORECASE,
)
_COMMENT = re.compile(
    rf"(?:(?:pass|{_DOTS})\s*)?(?:#+|//+|\{{?/\*+|<!--|--|\"\"\"|\[|\(|<|(?={_DOTS}))"
    r"(.*?)(?:\*/\}?|-->|\"\"\"|\]|\)|>)?"
)
_TRAILING = re.compile(rf"\s(?:#|//) *{_DOTS} *(?:existing|rest of)\b[^\"']*$", re.IGNORECASE)


def is_placeholder(line: str, name: str) -> bool:
    """Whether a line of the file `name` says that something was left out."""
    line, is_code = line.strip(), name.endswith((*PYTHON, *BRACES))
    if line.startswith(GAP):
        return True
    if is_code and _TRAILING.search(line[-200:]):
        return True
    found = _COMMENT.fullmatch(line) if len(line) < 200 else None
    if not found or (line[0] in "[(" and is_code and not re.search("[A-Za-z] [a-z]", line)):
        return False
    said = found[1].strip()
    words = re.sub(_DOTS, " ", said).strip(" ().:-*")
    has_dots = bool(re.match(_DOTS, said))
    if not words:
        return has_dots and (is_code or line != said)
    if line.startswith("#") and name.endswith((".md", ".txt")) and not re.search(_DOTS, said):
        return False  # a heading
    if has_dots and re.search(rf".{_DOTS}$", said):
        return True
    is_stub = line.startswith(("pass", "...")) and "#" in line
    if (has_dots or is_stub) and re.search(r"\b(?:existing|unchanged|rest of|same)\b", words):
        return True
    return bool(_WORDS.fullmatch(" ".join(words.split())))


def new_placeholder(name: str, old: str, new: str) -> str | None:
    """The first placeholder that a change brings into a file."""
    before, lines = Counter(line.strip() for line in old.split("\n")), new.split("\n")
    added = Counter(line.strip() for line in lines) - before
    previous = ""
    for line in map(str.strip, lines):
        is_cut_short = line in ("...", "…") and len(new) < len(old)  # in a document too
        if line in added and (is_cut_short or is_placeholder(line, name)):
            in_doctest = line.startswith("...") and previous.startswith((">>>", "... "))
            is_body = line == "..." and previous.endswith(":")
            is_new_stub = is_body and previous.startswith(("def ", "class ", "except"))
            if not (in_doctest or (is_new_stub and (previous[0] == "e" or previous not in before))):
                return line
        previous = line or previous
    return None
