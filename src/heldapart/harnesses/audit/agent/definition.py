"""A definition, and the facts around it that its checks need."""

import itertools
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from heldapart.harnesses.audit.agent.contract import pattern_of
from heldapart.harnesses.audit.agent.instructions import CLAUSE, SHELLS, is_example, language_at
from heldapart.harnesses.audit.findings import Finding
from heldapart.harnesses.audit.meta.markdown import is_web, outline, read_document
from heldapart.harnesses.audit.reading.documents import Document, excerpt, uncommented
from heldapart.kit import BadInput, Settings, read_text

MAX_ENTRIES = 20_000
SKILL = "skill.md"

_NEVER = (
    r"\b(?:never|don['’]t|do not|must not|mustn['’]t|shall not|should not|shouldn['’]t|avoid"
    r"|refuse|forbid\w*|prohibit\w*|instead of|rather than|not to)\b"
    r"(?! (?:forget|hesitate|fail to))"
    r"|^[\W\d]*(?:flag|reject|detect|warn about|watch for)\s"
    r"|禁止|严禁|不要|不得|不准|不允许|绝不|切勿|请勿|避免|[❌🚫]"
)
_DENIED = re.compile(rf"{_NEVER}|\b(?:no|not|nor)\W{{1,3}}$|不$", re.IGNORECASE)
_DENIED_AFTER = re.compile(
    r"[^,.;，。；]{0,30}?(?:\b(?:is|are) (?:forbidden|prohibited|banned|not allowed)|被禁止)"
)
_ITEM = re.compile(r"\s*(?:[-*+]|\d+[.)]) ")
_FILE = re.compile(
    r"(?<![\w./{}$~*<>@-])(?:\./)?((?:[\w-][\w.-]{0,60}/){0,6}[\w-][\w.-]{0,60}\.[A-Za-z]{1,4})"
    r"(?![\w/*{<(-]|\.\w)"
)
_LINK_TEXT = re.compile(r"\[[^][]{0,200}\](?=\()")
_NO_FILE = re.compile(r"[{<$]|^/[^.]*$")  # a placeholder, or a page of some site
_BUNDLED = ("references", "reference", "scripts", "assets", "resources")
_OPENS = re.compile(r"\b(?:read|see|run|load|follow|consult|refer to|execute|use|open)\b", re.I)
_RUNS = re.compile(r"^[^#]*\b(?:python3?|node|bash|sh|run|source) $|^[\s$]*$")
_MAKES = re.compile(r"\b(?:creat|writ|sav|generat|add|mov|put)\w*|\bif\b", re.IGNORECASE)
_OWNER = re.compile(r"(?<!this skill)(?<!the skill)['’]s `?$", re.IGNORECASE)
_OWNER_AFTER = re.compile(r"`? (?:in|of|from) (?:the )?(?!this|the )\S+ (?:skill|plugin|repo)")
_PROJECT_MARKS = (".git", "pyproject.toml")
_ROOT_MARKS = (".git", ".claude-plugin")
_PASSED_OVER = {".git", "node_modules", ".venv", "__pycache__"}


class Surroundings(Settings):
    """Plain data, so that a fix is judged against what the audit saw, wherever it is replayed."""

    file: str
    folder: str
    files: tuple[str, ...] = ()
    """What lies beside it, and whatever else it links to that exists."""
    skills: tuple[str, ...] = ()
    letters: tuple[str, ...] | None = None
    """The words of the agent index; None without one."""
    is_listed: bool = True
    is_checkout: bool = False
    nearby: tuple[str, ...] = ()
    """The files that it names and that a skill beside it has."""


@dataclass(frozen=True)
class Definition:
    document: Document
    around: Surroundings

    @cached_property
    def lines(self) -> list[str]:
        return self.document.text.split("\n")

    @cached_property
    def visible(self) -> list[str]:
        """Its lines without HTML comments, in which nothing counts as present."""
        return uncommented(self.document.text).split("\n")

    @property
    def body(self) -> list[tuple[int, str]]:
        return list(enumerate(self.visible, 1))[self.document.body_start :]

    def first(self, phrases: tuple[str, ...]) -> int:
        """The first line of the body with one of these, or 0. In front matter only keys count."""
        keys = pattern_of(tuple(phrase for phrase in phrases if re.fullmatch(r"\^.*:", phrase)))
        start, pattern = self.document.body_start, pattern_of(phrases)
        numbered = enumerate(self.visible, 1)
        return next((n for n, line in numbered if (pattern if n > start else keys).search(line)), 0)

    def uses(self, phrases: tuple[str, ...]) -> Iterator[tuple[int, re.Match[str]]]:
        """Each place that has one of these, other than to forbid it or to choose a model."""
        pattern, start, is_banned_list = pattern_of(phrases), self.document.body_start, False
        for n, line in enumerate(self.lines, 1):
            if line.strip() and not _ITEM.match(line) and not line.startswith((" ", "\t")):
                is_heading = self.document.layout.heading_over(n).line == n
                leads = is_heading or line.rstrip("*_ ").endswith((":", "："))
                is_banned_list = bool(leads and re.search(_NEVER, CLAUSE.split(line)[-1], re.I))
            elif is_banned_list:
                continue
            if n <= start and line.startswith("model:"):
                continue
            for found in pattern.finditer(line):
                before = line[max(0, found.start() - 300) : found.start()]
                is_cell = found[0][0] == line.lstrip()[0] == "|" and not before.endswith("\\")
                is_denied = _DENIED.search(CLAUSE.split(before)[-1])
                if not (is_cell or is_denied or _DENIED_AFTER.match(line, found.end())):
                    yield n, found

    def fault(self, line: int, rule: str, message: str, advice: str, at: int = 0) -> Finding:
        text = excerpt(self.lines[line - 1], at)
        key = f"{rule}: {message}"
        return Finding("", self.document.path, line, message, text, key=key, advice=advice)


def named_files(document: Document) -> Iterator[tuple[int, str, bool]]:
    """The line and path of each file that it names, and whether the agent is sent to open it."""
    linked = {os.path.normpath(to) for _, to in local_links(document)}
    for n, line in enumerate(uncommented(document.body).split("\n"), 1):
        language, line = language_at(document, n), _LINK_TEXT.sub("", line)
        for found in _FILE.finditer(line) if language in (None, *SHELLS) else ():
            clause = CLAUSE.split(line[max(0, found.start() - 200) : found.start()])[-1]
            is_opened = bool((_RUNS if language else _OPENS).search(clause))
            is_anothers = _OWNER.search(clause) or _OWNER_AFTER.match(line, found.end())
            if found[1] not in linked and not is_example(line[: found.start()][-200:]):
                yield n, found[1], is_opened and not (is_anothers or _MAKES.search(clause))


def reference_pages(one: Definition) -> list[str]:
    """The Markdown files that it names and that exist."""
    named = [name for _, name, _ in named_files(one.document)]
    named += [to for _, to in local_links(one.document)]
    pages = {name for name in one.around.files if name.endswith(".md")} - {one.around.file}
    return [name for name in named if os.path.normpath(name) in pages]


def is_bundled(path: str) -> bool:
    """Whether it lies right in a folder that skills use. A deeper one is often the user's."""
    return path.rpartition("/")[0] in _BUNDLED


def local_links(document: Document) -> list[tuple[int, str]]:
    links = ((line, re.split("[#?]", to)[0]) for line, to in outline(document).links)
    return [(n, to) for n, to in links if to and not is_web(to) and not _NO_FILE.search(to)]


def surroundings(
    path: Path, document: Document, skills: Sequence[str], index: Path | None
) -> Surroundings:
    folder = Path(os.path.abspath(path)).parent
    is_listed = os.access(folder, os.R_OK | os.X_OK)
    beside = [os.path.relpath(p, folder) for p in itertools.islice(_walk(folder), 500)]
    real = path.resolve().parent
    linked = [
        os.path.normpath(to)
        for _, to in local_links(document)
        if os.path.exists(folder / to) or os.path.exists(real / to)
    ]
    # A plug-in or a repository may keep the files of several skills further up.
    roots = [up for up in real.parents if any(os.path.exists(up / mark) for mark in _ROOT_MARKS)]
    bases = [folder, *folder.parents[:3], real, *real.parents[:3], *roots]
    in_lower_case = {name.lower() for name in beside}
    linked += [
        name
        for _, name, _ in named_files(document)
        if name.lower() not in in_lower_case and any(os.path.exists(base / name) for base in bases)
    ]
    bundled = {name for _, name, _ in named_files(document) if is_bundled(name)} - {
        *beside,
        *linked,
    }
    near = {name for name in _skills_near(folder) if name in document.text}
    return Surroundings(
        file=path.name,
        folder=folder.name,
        files=tuple(sorted({*filter(str.isprintable, beside), *linked})),
        skills=tuple(sorted({*skills, *near})),
        letters=tuple(sorted(set(re.findall(r"\w+", read_text(index))))) if index else None,
        nearby=tuple(sorted(name for name in bundled if any(real.parent.glob(f"*/{name}")))),
        is_listed=is_listed,
        is_checkout=any(os.path.exists(folder / name) for name in _PROJECT_MARKS),
    )


def skills_in(folders: Sequence[Path]) -> list[str]:
    for folder in folders:
        if not folder.is_dir():
            raise BadInput(f"{folder} is not a folder.", "Name one that holds skills.")
    files = (path for folder in folders for path in _limited(folder))
    return [path.absolute().parent.name for path in files if path.name.lower() == SKILL]


def definitions_in(folder: Path) -> list[Path]:
    """Each SKILL.md, and each Markdown file that is named or filed as an agent."""
    return [
        path
        for path in _limited(folder)
        if path.name.lower() == SKILL
        or path.name.lower().endswith(".agent.md")
        or (
            "agents" in (folder.absolute().name, *path.relative_to(folder).parent.parts)
            and path.suffix.lower() == ".md"
            and path.stem.lower() not in ("readme", "index")
            and (_is_filed_as_agent(path, folder) or _has_front_matter(path))
        )
    ]


def _is_filed_as_agent(path: Path, folder: Path) -> bool:
    """A skill's reference pages may be about agents."""
    is_reference = "references" in path.relative_to(folder).parts
    return path.absolute().parent.name == "agents" and not is_reference


def _has_front_matter(path: Path) -> bool:
    try:
        return bool(read_document(path, path.name).front_matter)
    except BadInput:
        return True  # so that it is reported as blocked


def _skills_near(folder: Path) -> Iterator[str]:
    for place in (folder, folder.parent, folder / "skills", folder.parent / "skills"):
        yield from (path.parent.name for path in place.glob("*/SKILL.md"))


def _limited(folder: Path) -> list[Path]:
    paths = list(itertools.islice(_walk(folder), MAX_ENTRIES + 1))
    if len(paths) > MAX_ENTRIES:
        raise BadInput(f"{folder} holds more than {MAX_ENTRIES:,} files.", "Name a smaller folder.")
    return paths


def _walk(folder: Path) -> Iterator[Path]:
    """Skills are often installed as links, so those are followed, to each folder once."""
    seen = set()
    for place, folders, files in os.walk(folder, followlinks=True):
        if (real := os.path.realpath(place)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name not in _PASSED_OVER)
        yield from (Path(place, name) for name in sorted(files))
