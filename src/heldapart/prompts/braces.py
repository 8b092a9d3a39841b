"""The outline of a file in a language with braces: C, Go, Rust, JavaScript, Solidity and the like.

It counts brackets outside strings and comments, and knows no grammar.
"""

import itertools
import re

from heldapart.prompts.parts import Import, Kind, Part

_DEEPEST = 3
_NOT_CODE = re.compile(
    r"//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)|\"(?>(?:\\.|[^\"\\\n])*)\"|`[^`]*+`"
    r"|(?<![&<\w])'(?>(?:\\.|[^'\\\n])*)'"
)
_IMPORT = re.compile(r"\s*(?:#\s*include|import|(?:pub )?use|using|include|package|pragma)\b")
_ATTRIBUTE = re.compile(r"\s*(?:@\w|#\[|template\s*<)")
_CLASS = re.compile(
    r"[\w\s]*?\b(?:class|impl(?:<[^>]*>)?|contract|library|interface|namespace|trait|mod)\s+"
    r"(?:[\w:<>]+\s+for\s+)?(\w+)"
)
_VALUE = re.compile(
    r"\s*#\s*define\s+(\w+)|[\w\s]*?\b(?:struct|enum|union|type)\s+(\w+)[^(=]*$"
    r"|[^(=]*?\b(\w+)\s*(?:\[[^\]]*\]\s*)*(?::[^=]*)?=(?!=)"
)
_CALLED = re.compile(r"\b(\w+)\s*(?:<[^()]*>\s*)?\(")
_KEYWORDS = {"func", "function", "if", "for", "while", "switch", "catch", "pub", "__attribute__"}


def statements(text: str) -> tuple[Part, ...] | None:
    """None if the brackets do not balance."""
    code = _NOT_CODE.sub(_blanked, text).split("\n")
    steps = (sum(map(line.count, "([{")) - sum(map(line.count, ")]}")) for line in code)
    depths = list(itertools.accumulate(steps, initial=0))
    if depths[-1] or min(depths) < 0:
        return None
    return _parts(code, text.split("\n"), depths, range(len(code)), 1)


def _blanked(found: re.Match[str]) -> str:
    return ("" if found[0][0] == "/" else '""') + "\n" * found[0].count("\n")


def _parts(
    code: list[str], lines: list[str], depths: list[int], span: range, level: int
) -> tuple[Part, ...]:
    parts, at = [], span.start
    while at < span.stop:
        if not code[at].strip():
            at += 1
            continue
        start, header, at = at, at, at + 1
        while at < span.stop and (depths[at] > depths[start] or _continues(code, start, at)):
            at += 1
        while header < at - 1 and _ATTRIBUTE.match(code[header]) and "{" not in code[header]:
            header += 1
        body = next((i + 1 for i in range(header, at) if "{" in code[i]), at)
        signature, brace, _ = " ".join(code[header:body])[:2000].partition("{")
        kind, name = _named(" ".join(signature.split()), bool(brace))
        members: tuple[Part, ...] = ()
        if kind == "class" and level < _DEEPEST:
            members = _parts(code, lines, depths, range(body, at - 1), level + 1)
        own = " ".join(code[start : body if members else at])
        uses = frozenset(re.findall(r"[A-Za-z_]\w*", own)) - {name}
        paths = re.findall(r"[\"'<]([\w./-]+)[\"'>]", lines[at - 1]) if kind == "import" else []
        imports = tuple(Import("*", path) for path in paths)
        parts.append(Part(kind, name, start, header, body, at, uses, members, imports))
    return tuple(parts)


def _continues(code: list[str], start: int, at: int) -> bool:
    """Whether line `at` belongs to the statement before it, though no bracket is open."""
    last, line = code[at - 1].strip(), code[at]
    if last.endswith("\\"):
        return True
    if not line.strip() or last.endswith((";", "}", ":")) or _IMPORT.match(last):
        return False
    if _ATTRIBUTE.match(last) or line.lstrip().startswith(("{", "where")):
        return True
    is_type = at == start + 1 and re.fullmatch(r"[\w *]+", last) and "(" in line
    deeper = len(line) - len(line.lstrip()) > len(code[start]) - len(code[start].lstrip())
    return bool(is_type or deeper)


def _named(signature: str, has_body: bool) -> tuple[Kind, str]:
    if _IMPORT.match(signature):
        return "import", ""
    if has_body and (found := _CLASS.match(signature)):
        return "class", found[1]
    if found := _VALUE.match(signature):
        is_function = has_body and ("=>" in signature or "function" in signature)
        return "function" if is_function else "value", found[found.lastindex or 0]
    called = [name for name in _CALLED.findall(signature) if name not in _KEYWORDS]
    return ("function", called[0]) if has_body and called else ("other", "")
