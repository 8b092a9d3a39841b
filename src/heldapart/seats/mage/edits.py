"""From a model's reply to a candidate: SEARCH/REPLACE blocks, or whole files in fenced blocks."""

import re

from heldapart.core.brief import Proposal
from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.core.files import is_inside
from heldapart.core.terminal import clip
from heldapart.seats.mage.matching import NotFound, Refused, replace_once
from heldapart.seats.mage.replies import Block, Reply

MAX_BLOCKS = 200
_MAX_DIVIDERS = 9

_DIVIDER = re.compile(r"\s*={4,}\s*")
_LABEL = re.compile(
    r"[#*_>/\-]*+\s++|\d+\.\s+|[*`\"']+|(?:file ?name|file|path)[*]*\s*[:=]\s*", re.IGNORECASE
)
_PATH = re.compile(r"[\w.~/\\:-]*(?:[/\\][\w.-]*\w|\.[A-Za-z]\w{0,9})")
_ELISION = re.compile(
    r"\s*+(?:#|//|/\*|<!--|\[|\()\W*+(?:the )?(?:(?:rest|remainder) of\b|"
    r"(?:existing|other|remaining|previous) \w+ (?:\.\.\.|…|here|unchanged|remains?|stays?))",
    re.IGNORECASE,
)
_SUFFIXES = (".py", ".c", ".h", ".sh", ".md", ".txt", ".json", ".jsonl", ".csv", ".toml", ".yaml")
_SHELLS = ("sh", "bash", "shell", "console", "output")


def has_edits(reply: str) -> bool:
    """Whether the reply holds anything that `apply_reply` would try to apply."""
    parts = Reply.parse(reply)
    return bool(parts.edits or parts.fences)


def apply_reply(parent: Candidate, reply: str) -> Proposal:
    """The candidate that a reply describes, or the reason, for the model, why there is none."""
    parts = Reply.parse(reply, nested=any(b"```" in data for data in parent.files.values()))
    texts: dict[str, str] = {}
    try:
        if len(parts.edits) + len(parts.fences) > MAX_BLOCKS:
            raise Refused(f"The reply has more than {MAX_BLOCKS} blocks. Send fewer, larger ones.")
        _apply_edits(parent, parts.edits, texts)
        whole = _whole_files(parent, parts, edited=set(texts))
        texts |= {name: _content(parent, name, block) for name, block in whole.items()}
        candidate = parent
        for name, text in texts.items():
            candidate = candidate.with_text(text, name)
    except (Refused, BadInput) as reason:
        return Proposal(None, parts.prose(parts.edits), str(reason))
    return Proposal(candidate, parts.prose([*parts.edits, *whole.values()]))


def _apply_edits(parent: Candidate, edits: list[Block], texts: dict[str, str]) -> None:
    last: str | None = None
    for number, block in enumerate(edits, 1):
        named = _named(parent, block) or _mentioned(parent, block)
        which = f"SEARCH/REPLACE block {number}" + (f" ({named})" if named else "")
        if not block.closed:
            raise Refused(f"{which} has no `>>>>>>> REPLACE` line. Was the reply cut short?")
        # A block with no name belongs to the file before it, or else to the one file it fits.
        tries = [[named]] if named else [[last], [*parent.files]] if last else [[*parent.files]]
        try:
            last, text = _first_fit(parent, texts, tries, block)
        except Refused as reason:
            raise Refused(f"{which} cannot be applied: {reason}") from None
        texts[last] = text


def _first_fit(
    parent: Candidate, texts: dict[str, str], tries: list[list[str]], block: Block
) -> tuple[str, str]:
    missed = NotFound("the artefact has no files.")
    for names in tries:
        fits = {}
        for name in names:
            try:
                fits[name] = _edited(texts[name] if name in texts else parent.text(name), block)
            except NotFound as reason:
                missed = reason
        if len(fits) > 1:
            raise Refused(f"it fits {' and '.join(fits)}. Put the file's name on the line before.")
        if fits:
            return fits.popitem()
    raise missed


def _edited(text: str, block: Block) -> str:
    lines = block.lines
    dividers = [at for at, line in enumerate(lines) if _DIVIDER.fullmatch(line)]
    dividers = [at for at in dividers if lines[at].strip() == "======="] or dividers
    if not dividers:
        raise Refused("it has no `=======` line between the old text and the new.")
    if len(dividers) > (_MAX_DIVIDERS if lines[dividers[0]].strip() in text else 1):
        raise Refused("it has more than one `=======` line. Keep one, or send the whole file.")
    # A document's underlined heading looks like the divider: the longest quotation is meant.
    for at in reversed(dividers[1:]):
        try:
            return replace_once(text, lines[:at], lines[at + 1 :])
        except NotFound:
            continue
    return replace_once(text, lines[: dividers[0]], lines[dividers[0] + 1 :])


def _whole_files(parent: Candidate, parts: Reply, edited: set[str]) -> dict[str, Block]:
    """The fenced block that holds each rewritten file. The other blocks are part of the prose."""
    offered: dict[str, list[Block]] = {}
    outside: Refused | None = None
    for block in parts.fences:
        try:
            name = _named(parent, block)
        except Refused as reason:
            outside = reason
            continue
        if not name and not edited:
            name = min(parent.files) if len(parent.files) == 1 else _mentioned(parent, block)
        if name and name not in edited:
            offered.setdefault(name, []).append(block)
    if outside:
        raise outside
    if not offered and not edited:
        if parts.fences:
            raise Refused(
                "No block says which file it is. Put one of these names on the line before each: "
                f"{_listed(parent)}."
            )
        raise Refused(
            "The reply holds no edit. Send SEARCH/REPLACE blocks, or the whole file in a fenced "
            "block."
        )
    chosen = {name: _likeliest(parent, name, blocks) for name, blocks in offered.items()}
    changed = {name: b for name, b in chosen.items() if not _is_quotation(parent.text(name), b)}
    if changed or edited:
        return changed | {n: b for n, b in chosen.items() if not edited and _named(parent, b)}
    return chosen


def _likeliest(parent: Candidate, name: str, blocks: list[Block]) -> Block:
    """The last block that looks like a version of the file, rather than a snippet about it."""
    if len(blocks) == 1 or not blocks[-1].closed:
        return blocks[-1]
    text = parent.text(name)
    squeezed, known = " ".join(text.split()), set(re.findall(r"\w+", text))
    blocks = [b for b in blocks if b.info.lower() not in (*_SHELLS, "diff")] or blocks
    likeness = [len(known.intersection(re.findall(r"\w+", "\n".join(b.lines)))) for b in blocks]
    rivals = list(zip(blocks, likeness, strict=True))
    # Quotations come first in a reply; the last block may be the file with its end cut off.
    rivals = [r for r in rivals[:-1] if _squeezed(r[0]) not in squeezed] + rivals[-1:]
    if len(rivals) > 1 and _squeezed(rivals[-1][0]) == squeezed:
        rivals.pop()
    rivals = [r for r in rivals if _named(parent, r[0])] or rivals
    best = max(score for _, score in rivals)
    return next(block for block, score in reversed(rivals) if 3 * score >= 2 * best)


def _squeezed(block: Block) -> str:
    return " ".join(" ".join(block.lines).split())


def _is_quotation(text: str, block: Block) -> bool:
    return _squeezed(block) in " ".join(text.split())


def _content(parent: Candidate, name: str, block: Block) -> str:
    old = parent.text(name)
    if not block.closed:
        raise Refused(
            f"The fenced block for {name} is never closed. If the reply was cut short, send "
            "SEARCH/REPLACE blocks; if the file holds fences, put four backticks around it."
        )
    if block.info.lower() in ("diff", "patch") and not name.endswith((".diff", ".patch")):
        raise Refused("A diff cannot be applied. Send SEARCH/REPLACE blocks, or the whole file.")
    had = set(old.split("\n"))
    for line in block.lines:
        if line not in had and _ELISION.match(line):
            raise Refused(
                f"The block for {name} leaves part of the file out (`{clip(line, 60)}`). "
                "Send all of it, or SEARCH/REPLACE blocks."
            )
    ends = bool(block.lines) and (not old or old.endswith("\n"))
    return "\n".join(block.lines) + "\n" * ends


def _named(parent: Candidate, block: Block) -> str | None:
    """The file that a block's fence or the line before it names, and says nothing else."""
    after_language = re.sub(r"^[\w+#-]+(?:[ :]+(?:\w+=)?|$)", "", block.info[:1024])
    for said in (block.info[:1024], after_language, block.label[:1024]):
        while said not in parent.files and (decoration := _LABEL.match(said)):
            said = said[decoration.end() :]
        said = said if said in parent.files else said.rstrip("*`\"': ")
        if said in parent.files:
            return said
        if _is_path(parent, said):
            return _resolved(parent, said)
    return None


def _is_path(parent: Candidate, said: str) -> bool:
    """`tests/a.py` and `../a` are paths; `math.gcd` and `Before/After` are words."""
    if not _PATH.fullmatch(said) or re.match(r"[\w+#-]{2,}:", said):
        return False
    if "/" in said or "\\" in said:
        return "." in said or said[0] in "/~"
    suffix = said[said.rindex(".") :]
    return suffix in _SUFFIXES or any(name.endswith(suffix) for name in parent.files)


def _resolved(parent: Candidate, said: str) -> str:
    path = said.replace("\\", "/").removeprefix("./")
    if path in parent.files:
        return path
    if is_inside(path):
        fits = [n for n in parent.files if n.endswith(f"/{path}") or path in (f"a/{n}", f"b/{n}")]
        if len(fits) == 1:
            return fits[0]
    raise Refused(
        f"{clip(said)} is not a file of the artefact. Only these may change: {_listed(parent)}."
    )


def _mentioned(parent: Candidate, block: Block) -> str | None:
    """The one file of the artefact that the sentence before a block speaks of."""
    words = {word.rstrip(".") for word in re.findall(r"[\w./-]+", block.label)}
    names = [name for name in parent.files if name in words]
    names = names or [name for name in parent.files if name.rpartition("/")[2] in words]
    return names[0] if len(names) == 1 else None


def _listed(parent: Candidate) -> str:
    return clip(", ".join(parent.files), 600)
