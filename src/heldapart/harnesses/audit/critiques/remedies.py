"""What can mend a critique besides an edit to the text that it quotes: a new file, a new name, or
an edit to the register. Each counts only if the critique's own words ask for it.
"""

import posixpath
import re
from collections.abc import Iterable

from heldapart.harnesses.audit.critiques.critique import Critique
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.harnesses.audit.reading.ids import id_pattern
from heldapart.harnesses.audit.reading.versions import in_name, words_of
from heldapart.harnesses.audit.registers import GLOSSARY
from heldapart.harnesses.audit.suite import Suite
from heldapart.kit import is_inside, kappa

_FILE = re.compile(
    r"(?<![\w./:-])(?:[\w./-]{1,200}\.(?:mdx?|txt|json|ya?ml|toml|html|csv|py|[jt]s|sh)"
    r"|LICEN[SC]E|COPYING|NOTICE|CODEOWNERS)(?![\w/]|\.\w)"
)
_ON_NAMES = re.compile(r"\b(?:re|mis|file ?)?nam(?:e|ing)|\bmov(?:e|ing)", re.IGNORECASE)
_ON_REGISTERS = re.compile(r"regist(?:er|ry)|lineage|glossary", re.IGNORECASE)
_CHECKS_OF_NAMES = {"AP-VER-001", "AP-REG-001", "AP-REG-002", "AP-MIR-001"}
_SAME_FILE = 0.7  # the share of their words that a file has in common before and after a rename
_MOST_FILES = 10


def named_files(critique: Critique) -> list[str]:
    """TARGET/PATH of each file that its words may mean, from a target's root or a quoted file."""
    names: list[str] = []
    folders = [*critique.scope, *map(posixpath.dirname, critique.files)]
    targets = {folder.partition("/")[0] for folder in folders}
    for path in [] if critique.check else _FILE.findall(_words(critique))[:_MOST_FILES]:
        is_whole = path.partition("/")[0] in targets
        names += [path] if is_whole else []
        names += [posixpath.normpath(f"{folder}/{path}") for folder in folders]
    return [n for n in dict.fromkeys(names) if is_inside(n) and n.partition("/")[0] in targets]


def missing_files(suite: Suite, critique: Critique) -> list[str]:
    """Those of its named files that exist in none of the places that it may mean."""
    names = named_files(critique)
    there = {posixpath.basename(name) for name in names if name in suite.by_name}
    return [name for name in names if posixpath.basename(name) not in there]


def register_state(suite: Suite, critique: Critique) -> str:
    """The κ of the entries that a critique of the register names; empty for any other critique."""
    text, registers = _words(critique), suite.registers
    if critique.check or not _ON_REGISTERS.search(text):
        return ""
    ids = {found[0] for found in id_pattern(suite.manifest.claims.pattern).finditer(text)}
    said = f" {' '.join(words_of(text))} "
    named = {
        a.name for a in registers.artifacts if any(f" {' '.join(n)} " in said for n in a.names)
    }
    entries = {name: registers.claims.get(name) for name in ids}
    state = {name: entry.model_dump(mode="json") for name, entry in entries.items() if entry}
    state |= {name: registers.lineages[name].model_dump(mode="json") for name in named}
    return kappa([state, registers.files.get(GLOSSARY) if " glossary " in said else None])


def may_rename(critique: Critique) -> bool:
    """Elsewhere a rename would only take the fault out of a check's sight."""
    if _CHECKS_OF_NAMES.intersection(critique.resolves_with):
        return True
    return not critique.check and bool(_ON_NAMES.search(f"{critique.claim} {critique.body}"))


def successor(old: Document, candidates: Iterable[Document]) -> Document | None:
    """The file that a removed one has become: of the same kind, with nearly the same words."""
    kind, words = _kind(old), set(words_of(old.text))

    def likeness(new: Document) -> float:
        others = set(words_of(new.text))
        return 2 if new.data == old.data else len(words & others) / (len(words | others) or 1)

    best = max((new for new in candidates if _kind(new) == kind), key=likeness, default=None)
    return best if best and likeness(best) >= _SAME_FILE else None


def _kind(document: Document) -> tuple[str, str, bool]:
    return document.target, posixpath.splitext(document.name)[1], bool(in_name(document.name))


def _words(critique: Critique) -> str:
    quotes = (evidence.quote for evidence in critique.evidence)
    return "\n".join([critique.claim, critique.body, critique.reason, *quotes])
