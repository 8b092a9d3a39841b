"""From a model's reply to a candidate.

Changes are applied in this order: renames, SEARCH/REPLACE blocks, patches, fenced blocks,
deletions and modes. If one cannot be applied, none is.
"""

import functools
import re
from collections.abc import Callable

from heldapart.core.brief import Proposal
from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.prompts.outline import BRACES, PYTHON
from heldapart.seats.mage import code_blocks, labels, patches
from heldapart.seats.mage.draft import EXECUTABLE, PLAIN, Draft, Scope
from heldapart.seats.mage.matching import NotFound, Refused, replace_once
from heldapart.seats.mage.replies import Block, Reply

MAX_BLOCKS = 200
PATCH_SUFFIXES = (".diff", ".patch")
_MAX_DIVIDERS = 9
_DIVIDER = re.compile(r"\s*={4,}\s*")


def has_edits(reply: str) -> bool:
    """Whether the reply holds anything that `apply_reply` would try to apply."""
    return Reply.parse(reply).changes_files


def apply_reply(parent: Candidate, reply: str, scope: Scope | None = None) -> Proposal:
    """The candidate that a reply describes, or the reason, for the model, why there is none."""
    is_document = not any(name.endswith((*PYTHON, *BRACES)) for name in parent.files)
    parts = Reply.parse(reply, is_document or any(b"```" in data for data in parent.files.values()))
    if all(name.endswith(PATCH_SUFFIXES) for name in parent.files):  # a patch is its new text
        parts.fences, parts.patches = [*parts.fences, *parts.patches], []
    draft = Draft(parent, scope or Scope())
    try:
        applied = _apply(draft, parts)
        return Proposal(draft.candidate(), _reasoning(draft, parts, applied))
    except (Refused, BadInput) as reason:
        return Proposal(None, parts.prose([*parts.edits, *parts.patches]), str(reason))


def _reasoning(draft: Draft, reply: Reply, applied: list[Block]) -> str:
    """The prose, less the lines that only name a block's file."""
    lines = reply.prose(applied).split("\n")
    kept = "\n".join(line for line in lines if line.strip("#*`: ") not in draft.edited)
    return re.sub(r"\n{3,}", "\n\n", kept).strip() or reply.thinking.strip()


def _apply(draft: Draft, reply: Reply) -> list[Block]:
    if len(reply.edits) + len(reply.patches) + len(reply.fences) > MAX_BLOCKS:
        raise Refused(f"The reply has more than {MAX_BLOCKS} blocks. Send fewer, larger ones.")
    for command in reply.commands:
        if command.verb == "RENAME":
            old, new = command.arguments
            draft.rename(draft.resolve(old), draft.resolve(new, new=True))
    _apply_edits(draft, reply.edits)
    applied = [*reply.edits, *_apply_patches(draft, reply), *code_blocks.apply(draft, reply)]
    for command in reply.commands:
        if command.verb == "DELETE":
            draft.delete(draft.resolve(command.arguments[0]))
        elif command.verb == "CHMOD":
            mode, name = command.arguments
            bits = {"+x": EXECUTABLE, "-x": PLAIN}.get(mode) or int(mode, 8)
            draft.set_mode(draft.resolve(name), bits)
    if applied or any(c.verb in ("RENAME", "DELETE", "CHMOD") for c in reply.commands):
        return applied
    if reply.fences:
        raise Refused(
            "No block says which file it is. Put one of these names on the line before each: "
            f"{draft.listed()}."
        )
    raise Refused(
        "The reply holds no edit. Send SEARCH/REPLACE blocks, or the changed functions in a "
        "fenced block."
    )


def _apply_edits(draft: Draft, edits: list[Block]) -> None:
    last: str | None = None
    for number, block in enumerate(edits, 1):
        named = labels.named(draft, block)
        which = f"SEARCH/REPLACE block {number}" + (f" ({named})" if named else "")
        if not block.closed:
            raise Refused(f"{which} has no `>>>>>>> REPLACE` line. Was the reply cut short?")
        likely = named or labels.mentioned(draft, block) or last
        edit = functools.partial(_edited, draft, block)
        try:
            last = _write_first_fit(draft, edit, likely, only=bool(named))
        except Refused as reason:
            raise Refused(f"{which} cannot be applied: {reason}") from None


def _apply_patches(draft: Draft, reply: Reply) -> list[Block]:
    """A diff that only illustrates the reply's other blocks is left as prose."""
    done, applied = set(draft.edited), []
    has_code = any(block.info.lower() not in code_blocks.SHELLS for block in reply.fences)
    for block in reply.patches:
        is_sketch = not any(
            line.startswith(("@@", "+++ ", "*** ", "diff ")) for line in block.lines
        )
        if is_sketch and (done or has_code):
            continue
        if not block.closed:
            raise Refused("The diff's fence is never closed. Was the reply cut short?")
        for patch in patches.parse(block.lines):
            if not patch.old and not done:
                named = labels.named(draft, block)
                edit = functools.partial(patches.patched, draft, hunks=patch.hunks)
                _write_first_fit(draft, edit, named or labels.mentioned(draft, block), bool(named))
            elif patch.old and done.isdisjoint((patch.new, patch.new.removeprefix("b/"))):
                patches.apply(draft, patch)
            else:
                continue
            applied.append(block)
    return applied


def _write_first_fit(
    draft: Draft, edit: Callable[[str], str], likely: str | None, only: bool
) -> str:
    """Edit the likely file; if that does not fit, the one file that does. Returns its name."""
    shown = [name for name in draft.files if draft.scope.excerpts.get(name, True)]
    unseen = [name for name in draft.files if name not in shown]
    groups = [[likely] if likely else [], *([] if only else [shown, unseen])]
    missed: NotFound | None = None
    for names in groups:
        fits = {}
        for name in names:
            try:
                fits[name] = edit(name)
            except NotFound as reason:
                missed = missed or reason
        if len(fits) > 1:
            several = " and ".join(list(fits)[:4])
            raise Refused(f"it fits {several}. Put the file's name on the line before.")
        if fits:
            name, text = fits.popitem()
            draft.write(name, text)
            return name
    raise missed or NotFound("the artefact has no files.")


def _edited(draft: Draft, block: Block, name: str) -> str:
    lines, text = block.lines, draft.text(name)
    dividers = [at for at, line in enumerate(lines) if _DIVIDER.fullmatch(line)]
    dividers = [at for at in dividers if lines[at].strip() == "======="] or dividers
    if not dividers:
        raise Refused("it has no `=======` line between the old text and the new.")
    if len(dividers) > (_MAX_DIVIDERS if lines[dividers[0]].strip() in text else 1):
        raise Refused("it has more than one `=======` line. Keep one, or send the whole file.")
    choose = functools.partial(draft.shown, name)
    # A document's underlined heading looks like the divider: the longest quotation is meant.
    for at in reversed(dividers[1:]):
        try:
            return replace_once(name, text, lines[:at], lines[at + 1 :], choose)
        except NotFound:
            continue
    return replace_once(name, text, lines[: dividers[0]], lines[dividers[0] + 1 :], choose)
