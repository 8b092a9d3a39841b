"""The fenced blocks of a reply: whole files, single definitions, or mere illustrations."""

import functools
import re

from heldapart.prompts.outline import BRACES, PYTHON
from heldapart.prompts.parts import walk
from heldapart.seats.mage import definitions, labels
from heldapart.seats.mage.definitions import Merge, Source
from heldapart.seats.mage.draft import Draft
from heldapart.seats.mage.matching import Refused
from heldapart.seats.mage.placeholders import is_placeholder
from heldapart.seats.mage.replies import Block, Reply

SHELLS = ("sh", "bash", "shell", "console", "output")
_SAYS_WHOLE = re.compile(r"\b(?:whole|entire|complete|full)(?: \w+)? (?:file|module)\b", re.I)
_SAYS_PART = re.compile(r"\b(?:function|method)s?\b", re.IGNORECASE)
_DEFINED = re.compile(r"^\s*(?:async +)?(?:def|class) +(\w+)", re.MULTILINE)
_OTHER_CODE = (*BRACES, ".pyx", ".pxd", ".sh", ".bash", ".rb", ".lua", ".pl", ".jl", ".vy")
_ANY_FUNCTION = re.compile(
    r"^[ \t]*(?:local |pub )?(?:c?p?def|function|func|fn|sub) (?:[\w*]+ ){0,3}?([\w.:]+) *[({\n]"
    r"|^(\w+) *\(\) *\{",
    re.MULTILINE,
)


def apply(draft: Draft, reply: Reply) -> list[Block]:
    """Apply the blocks that change a file, and return them. The others are part of the prose."""
    offered: dict[str, list[Block]] = {}
    has_edits = bool(draft.edited)
    prose = reply.prose([*reply.fences, *reply.edits, *reply.patches])
    strays, applied = [], []
    for block in reply.fences:
        name = labels.named(draft, block)
        if not name and not has_edits:
            name = labels.mentioned(draft, block) if block.info.lower() not in SHELLS else None
            name = name or _only_file(draft) or _defining_file(draft, block, prose)
        if not name:
            strays.append(block)
        elif name not in draft.edited:
            offered.setdefault(name, []).append(block)
        elif _is_another_change(draft, name, block):
            applied += _merge(draft, _beside_edits(draft, name, block), [block], prose)
    if len(offered) == 1:  # imports and helpers often come in a block of their own
        ((name, blocks),) = offered.items()
        if name.endswith((*PYTHON, *BRACES)) and not has_edits and draft.exists(name):
            blocks += [block for block in strays if _is_needed_by(blocks, name, block)]
            blocks.sort(key=lambda block: block.start)
    rewritten = {draft.resolve(c.arguments[0]) for c in reply.commands if c.verb == "REWRITE"}
    for name, blocks in offered.items():
        text = " ".join(draft.text(name).split())
        only_quotes = bool(text) and all(_squeezed(block) in text for block in blocks)
        is_named = any(labels.named(draft, block) for block in blocks)
        if only_quotes and name not in rewritten:
            is_source = name.endswith((*PYTHON, *BRACES))
            if has_edits or (len(offered) > 1 and (is_source or not is_named)):
                continue
        applied += _apply_to(draft, name, blocks, reply, prose, name in rewritten)
    return applied


def _is_another_change(draft: Draft, name: str, block: Block) -> bool:
    """Whether a block for a file that is edited already does more than quote it, old or new."""
    if not (name.endswith((*PYTHON, *BRACES)) and labels.named(draft, block)):
        return False
    texts = [draft.text(name), draft.parent.text(name) if name in draft.parent.files else ""]
    known = {" ".join(line.split()) for text in texts for line in text.split("\n")}
    lines = (line for line in block.lines if line.strip() and not is_placeholder(line, name))
    return any(" ".join(line.split()) not in known for line in lines)


def _beside_edits(draft: Draft, name: str, block: Block) -> Source:
    """The edited file, if the block holds only definitions that the edits left alone."""
    old = Source.read(name, draft.parent.text(name)) if name in draft.parent.files else None
    new = Source.read(name, draft.text(name))
    parts = [part for source in Source.read_block(name, block.lines) for part in source.parts]
    given = {p.name for *_, p in walk(parts) if not p.members and p.kind != "import"}

    def texts(file: Source) -> list[list[str]]:
        found = (p for *_, p in walk(file.parts) if p.name in given)
        return [file.lines[part.start : part.end] for part in found]

    if not (old and new and block.closed and given and all(given) and texts(old) == texts(new)):
        raise Refused(
            f"{name} has both edits and a fenced block that differs from their result. Send "
            "all its changes in one form; new imports may stand in the fenced block."
        )
    return new


def _apply_to(
    draft: Draft, name: str, blocks: list[Block], reply: Reply, prose: str, rewrite: bool
) -> list[Block]:
    old = draft.text(name)
    block = _likeliest(draft, name, blocks)
    if not block.closed:
        raise Refused(
            f"The fenced block for {name} is never closed. If the reply was cut short, send "
            "SEARCH/REPLACE blocks; if the file holds fences, put four backticks around it."
        )
    file = Source.read(name, old)
    has_definitions = file and any(p.kind in ("function", "class") for *_, p in walk(file.parts))
    if file and has_definitions and not rewrite and not _is_whole(draft, file, block):
        return _merge(draft, file, blocks, prose)
    if name in draft.scope.excerpts and not rewrite:
        raise Refused(f"You saw only a part of {name}, so change it with SEARCH/REPLACE blocks.")
    if not name.endswith((*PYTHON, *BRACES)) and _may_be_one_document(blocks, reply, old):
        raise Refused(
            f"It is unclear where the block for {name} ends, since it may hold fences of its own. "
            "Put four backticks around it, and send no other block."
        )
    if not (file or rewrite or _SAYS_WHOLE.search(block.label)) and name.endswith(_OTHER_CODE):
        had, has = (set(_ANY_FUNCTION.findall(text)) for text in (old, "\n".join(block.lines)))
        if had & has and had - has:
            raise Refused(
                f"The block for {name} lacks `{''.join(min(had - has))}`. Send SEARCH/REPLACE "
                f"blocks or, if it is the whole file, put `REWRITE {name}` above it."
            )
    ends = bool(block.lines) and (not old or old.endswith("\n"))
    draft.write(name, "\n".join(block.lines) + ("\n" if ends else ""))
    return [block]


def _is_whole(draft: Draft, file: Source, block: Block) -> bool:
    """Whether a block is the file's whole new text. In doubt it is not, so that nothing is lost."""
    text, old = "\n".join(block.lines), "\n".join(file.lines)
    holes = (line for line in block.lines if is_placeholder(line, file.name))
    if file.name in draft.scope.excerpts or any(line not in file.lines for line in holes):
        return False
    if not (new := Source.read(file.name, text)):  # the gate will say what is wrong with it
        is_python = file.name.endswith(PYTHON) and not Source.read_block(file.name, block.lines)
        return is_python and set(_DEFINED.findall(old)) <= set(_DEFINED.findall(text))
    if not new.parts:
        return True
    if new.lines[new.parts[0].header][0].isspace() or new.parts[0].takes_self:
        return False
    used = set[str]().union(*(part.words for part in new.parts))
    bound = {item.alias for *_, part in walk(new.parts) for item in part.imports}
    imported = {item.alias for part in file.parts for item in part.imports}
    lacking = definitions.omitted(file.parts, new.parts)
    if used & (imported - bound) or any(part.name in used for part in lacking):
        return False
    if _SAYS_WHOLE.search(block.label):
        return True
    if draft.scope.shrinks and not definitions.replaces_something(file, new):
        return True  # merged, it could only make the file longer
    had, has = ({part.kind for part in source.parts} for source in (file, new))
    drops_code = {"other"} if file.name.endswith(PYTHON) else {"other", "import"}
    if drops_code & (had - has) and definitions.replaces_something(file, new):
        return False
    has_header = file.parts[0].start > 0 and not new.parts[0].start
    if not (lacking or has_header or had - has - {"function", "value", "class"}):
        return True
    is_alone = len(draft.parent.files) == 1 and not _SAYS_PART.search(block.label)
    is_program = "other" in has and "other" in had
    return (
        is_alone
        and (draft.scope.shrinks or is_program)
        and definitions.are_unused_helpers(
            lacking, file, new, functools.partial(_used_elsewhere, draft, file.name)
        )
    )


def _used_elsewhere(draft: Draft, name: str, word: str) -> bool:
    pattern = re.compile(rb"\b%b\b" % re.escape(word.encode()))
    others = {**draft.scope.context, **draft.files}
    return any(pattern.search(data) for other, data in others.items() if other != name)


def _merge(draft: Draft, file: Source, blocks: list[Block], prose: str) -> list[Block]:
    name, old = file.name, "\n".join(file.lines)
    fresh = [block for block in blocks if _squeezed(block) not in " ".join(old.split())]
    fresh = fresh or blocks[-1:]  # a function less its last lines looks like a quotation
    read = {block: Source.read_block(name, block.lines) for block in fresh}
    main = [b for b in fresh if any(definitions.replaces_something(file, s) for s in read[b])]
    for block in fresh:
        defines = set(_DEFINED.findall("\n".join(block.lines))) & definitions.names(file.parts)
        is_later = not main or block.start > main[-1].start
        if not read[block] and is_later and (defines or len(fresh) == 1):
            raise Refused(
                f"The block for {name} is not valid code, or leaves part of a definition out. "
                "Send whole definitions, or SEARCH/REPLACE blocks."
            )
    if not main and len(draft.parent.files) > 1:  # it may only add definitions
        main = [b for b in fresh if any(p.kind == "function" for s in read[b] for p in s.parts)]
    chosen = [block for block in fresh if block in main or _is_needed_by(main, name, block)]
    merge = Merge(file, prose, functools.partial(draft.shown, name), draft.scope.shrinks)
    text = merge.text([source for block in chosen for source in read[block]])
    if text == old and not any(_squeezed(block) == " ".join(old.split()) for block in blocks):
        raise Refused(
            f"The block for {name} changes none of its definitions. Send whole functions, or "
            f"SEARCH/REPLACE blocks. To replace the whole file, put `REWRITE {name}` above it."
        )
    draft.write(name, text)
    return chosen


def _is_needed_by(blocks: list[Block], name: str, other: Block) -> bool:
    """Whether `other` holds only imports and definitions, and `blocks` use one of them."""
    parts = [part for source in Source.read_block(name, other.lines) for part in source.parts]
    if not parts or any(part.kind == "other" and not part.imports for part in parts):
        return False
    offered = definitions.names(parts) | {item.alias for part in parts for item in part.imports}
    sources = (source for block in blocks for source in Source.read_block(name, block.lines))
    used = {word for source in sources for part in source.parts for word in part.words}
    return bool(blocks) and ("*" in offered or not offered.isdisjoint(used))


def _only_file(draft: Draft) -> str | None:
    return next(iter(draft.files)) if len(draft.files) == 1 else None


def _defining_file(draft: Draft, block: Block, prose: str) -> str | None:
    """The one file that has the definitions which a block without a file name holds."""
    fits: dict[str, int] = {}
    for name, data in draft.files.items():
        suffix = name[name.rfind(".") :]
        if suffix not in (*PYTHON, *BRACES):
            continue
        parts = [part for source in Source.read_block(suffix, block.lines) for part in source.parts]
        wanted = {part.name for part in parts if part.kind in ("function", "class")}
        if any(word.encode() in data for word in wanted):
            file = Source.read(name, draft.text(name))
            if file and (count := len(wanted & definitions.names(file.parts))):
                fits[name] = count
    names = [name for name, count in fits.items() if count == max(fits.values())]
    names = [name for name in names if name in prose] or names
    names = [name for name in names if draft.scope.excerpts.get(name, True)] or names
    if len(names) > 1:
        raise Refused(
            f"A block fits {' and '.join(names[:4])}. Put its file's name on the line before it."
        )
    return names[0] if names else None


def _likeliest(draft: Draft, name: str, blocks: list[Block]) -> Block:
    """The last block that looks like a version of the file, rather than a snippet about it."""
    if len(blocks) == 1 or not blocks[-1].closed:
        return blocks[-1]
    text = draft.text(name)
    squeezed, known = " ".join(text.split()), set(re.findall(r"\w+", text))
    blocks = [block for block in blocks if block.info.lower() not in SHELLS] or blocks
    # Quotations come first in a reply; the last block may be the file with its end cut off.
    blocks = [block for block in blocks[:-1] if _squeezed(block) not in squeezed] + blocks[-1:]
    if len(blocks) > 1 and _squeezed(blocks[-1]) == squeezed:
        blocks.pop()
    blocks = [block for block in blocks if labels.named(draft, block)] or blocks
    likeness = {b: len(known.intersection(re.findall(r"\w+", "\n".join(b.lines)))) for b in blocks}
    return next(b for b in reversed(blocks) if 3 * likeness[b] >= 2 * max(likeness.values()))


def _may_be_one_document(blocks: list[Block], reply: Reply, old: str) -> bool:
    """Whether two blocks of new text may be the two ends of one document."""
    squeezed = " ".join(old.split())
    if len(blocks) < 2 or blocks[-1].info or _squeezed(blocks[0]) == squeezed:
        return False
    is_long_fence = reply.lines[blocks[0].start].lstrip().startswith(("````", "~~~"))
    is_led_in = blocks[-1].label.rstrip("* ").endswith(":")
    return not is_long_fence and not (is_led_in and not reply.lines[blocks[0].end].strip())


def _squeezed(block: Block) -> str:
    return " ".join(" ".join(block.lines).split())
