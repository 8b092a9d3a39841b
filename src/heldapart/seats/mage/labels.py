"""Which file a block of a reply is for, going by the words around it."""

import re

from heldapart.seats.mage.draft import Draft
from heldapart.seats.mage.replies import Block

_DECORATION = re.compile(
    r"[#*_>/\-]*+\s++|\d+\.\s+|[*`\"']+"
    r"|(?:(?:create|add|new|updated?|modified) )*(?:file ?name|file|path)[*]*(?:\s*[:=]\s*| (?=`))"
    r"|(?:create|add) (?=`)",
    re.IGNORECASE,
)
_REMARK = re.compile(r" +\([^()]*\)[*: ]*$")
_PATH = re.compile(r"[\w.~/\\:-]*(?:[/\\][\w.-]*\w|\.[A-Za-z]\w{0,9})")
_PATH_COMMENT = re.compile(r"\s*(?:#|//) *(?:[Ff]ile(?:name)?: *|[Ii]n )?([\w./-]+\.\w+)\s*")
_SUFFIXES = (
    *(".py", ".pyx", ".pxd", ".pyi", ".c", ".h", ".cpp", ".rs", ".sh", ".md", ".txt", ".json"),
    *(".jsonl", ".csv", ".toml", ".yaml", ".cfg"),
)


def named(draft: Draft, block: Block) -> str | None:
    """The file that a block's fence or the line before it names, and says nothing else."""
    after_language = re.sub(r"^[\w+#-]+(?:[ :]+(?:\w+=)?|$)", "", block.info[:1024])
    is_new = bool(re.search(r"\b(?:new file|create)\b|\(new\)", block.label, re.IGNORECASE))
    for said in (block.info[:1024], after_language, block.label[:1024]):
        said = said if said in draft.files else _REMARK.sub("", said)
        while said not in draft.files and (decoration := _DECORATION.match(said)):
            said = said[decoration.end() :]
        said = said if said in draft.files else said.rstrip("*`\"': ")
        if said in draft.files:
            return said
        if _is_path(draft, said) or (said == "Makefile" and draft.scope.may_change(said)):
            return draft.resolve(said, new=is_new)
    return None


def mentioned(draft: Draft, block: Block) -> str | None:
    """The one file that the sentence before a block, or its opening comment, speaks of."""
    comment = _PATH_COMMENT.fullmatch(block.lines[0]) if block.lines else None
    for text in (comment[1] if comment else "", block.label):
        words = {word.rstrip(".") for word in re.findall(r"[\w./-]+", text)}
        names = [name for name in draft.files if name in words]
        names = names or [name for name in draft.files if name.rpartition("/")[2] in words]
        names = names or [w for w in words if _is_path(draft, w) and _may_add(draft, w)]
        if len(names) == 1:
            return names[0]
    return None


def _may_add(draft: Draft, path: str) -> bool:
    is_plain = ".." not in path and not path.startswith(("/", "./"))
    return is_plain and not draft.exists(path) and draft.scope.may_change(path)


def _is_path(draft: Draft, said: str) -> bool:
    """`tests/a.py` and `../a` are paths; `math.gcd` and `Before/After` are words."""
    if not _PATH.fullmatch(said) or re.match(r"[\w+#-]{2,}:", said):
        return False
    if "/" in said or "\\" in said:
        folder = said.rpartition("/")[0] + "/"
        return "." in said or said[0] in "/~" or any(n.startswith(folder) for n in draft.files)
    suffix = said[said.rindex(".") :]
    return suffix in _SUFFIXES or any(name.endswith(suffix) for name in draft.files)
