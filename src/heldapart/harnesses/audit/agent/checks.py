"""The checks that a list of phrases cannot express. A contract switches them on by name."""

import os
import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from heldapart.harnesses.audit.agent.contract import CheckName
from heldapart.harnesses.audit.agent.definition import (
    SKILL,
    Definition,
    is_bundled,
    local_links,
    named_files,
)
from heldapart.harnesses.audit.agent.instructions import blocks_to_run
from heldapart.harnesses.audit.findings import Finding, NotChecked
from heldapart.harnesses.audit.meta.markdown import fields_of, is_web, names_in, outline
from heldapart.harnesses.audit.meta.markdown import front_matter as parsed
from heldapart.kit import BadInput

MAX_NAME, MAX_DESCRIPTION = 64, 1024

Results = Iterator[Finding | NotChecked]

_TOOL = re.compile(r"\b(Bash|Read|Write|Edit|Grep|Glob|WebFetch|WebSearch)(?:`? tool\b|\()")
_KNOWN_TOOLS = {"bash", "read", "write", "edit", "grep", "glob", "webfetch", "websearch"}
_LETTER = re.compile(r"THIS AGENT IS[ *_`]+([A-Za-z0-9]+)")
_BOUND = re.compile(r"\b(?:INTO|SET|DECLARE|AS|CALCULATE) (\w+)")
_READ = re.compile(r"\b(?:READ_RESOURCE|SEARCH_CONTENT|ANALYZE_CONTENT|PERSIST_ARTIFACT) (\w+_\w+)")


def front_matter(one: Definition) -> Results:
    def fault(line: int, message: str, advice: str) -> Finding:
        return one.fault(line, "front-matter", message, advice)

    if not one.document.front_matter:
        yield fault(1, "It has no front matter.", "Start with `name` and `description` in `---`.")
        return
    try:
        file = parsed(one.document)
    except BadInput as error:
        place = re.search(r", line (\d+): (.*)", error.message, re.DOTALL)
        line, problem = (int(place[1]), place[2]) if place else (1, error.message)
        yield fault(min(line, len(one.lines)), f"Front matter: {problem}", error.advice)
        return
    fields = file.data if isinstance(file.data, dict) else {}
    for key, most in (("name", MAX_NAME), ("description", MAX_DESCRIPTION)):
        if not isinstance(value := fields.get(key), str) or not value.strip():
            yield fault(file.line([key]), f"`{key}` is missing or not text.", "A runtime needs it.")
        elif len(value) > most:
            yield fault(file.line([key]), f"`{key}` is over {most:,} characters.", "Shorten it.")


def body(one: Definition) -> Results:
    if all(passage.kind == "heading" for passage in outline(one.document).passages):
        yield one.fault(1, "body", "It has no instructions.", "Say what the agent does.")
    for fence in one.document.layout.fences:
        if not fence.is_closed:
            message = "This code block is never closed."
            if any(line.strip() for line in one.lines[fence.lines[-1] :]):
                message = f"This code block breaks off after line {fence.lines[-1]}."
            yield one.fault(
                fence.lines[0], "body", message, "Close it, and indent all its lines alike."
            )


def declared_before_use(one: Definition) -> Results:
    declared: dict[str, tuple[int, int]] = {}
    for n, line in one.body:
        for bound in _BOUND.finditer(line):
            declared.setdefault(bound[1], (n, bound.start()))
        for used in _READ.finditer(line):
            if declared.get(used[1], (n + 1, 0)) > (n, used.start()):
                message = f"`{used[1]}` is used before it is declared."
                yield one.fault(
                    n, "declared-before-use", message, "Declare it first.", used.start()
                )


def tools_declared(one: Definition) -> Results:
    """With no list a definition has every tool. A list such as `[claude, cursor]` is of hosts."""
    fields = fields_of(one.document)
    listed = str(fields.get("tools") or fields.get("allowed_tools") or "").lower()
    have = set(re.findall(r"\w+", listed))
    have |= {"bash"} if have & {"shell", "execute", "terminal", "runcommands"} else set()
    shells = set(blocks_to_run(one.document))
    for n, line in one.body if have & _KNOWN_TOOLS else ():
        for tool in ["Bash"] if n in shells else _TOOL.findall(line):
            if tool.lower() not in have:
                have.add(tool.lower())
                message = f"It uses {tool}, which its list of tools leaves out."
                yield one.fault(n, "tools-declared", message, "List it, or do without it.")


def links_resolve(one: Definition) -> Results:
    path, links = one.document.path, local_links(one.document)
    if any(is_web(to) for _, to in outline(one.document).links):
        yield NotChecked("", path, "Web links are not followed.")
    if links and not one.around.is_listed:
        yield NotChecked("", path, "Its folder cannot be listed, so its links were not looked up.")
        return
    there = set(one.around.files)
    for line, to in links:
        if os.path.normpath(to) not in there:
            message = f"It links to `{to}`, which is not there."
            fault = one.fault(line, "links-resolve", message, "Point each at a file that exists.")
            yield replace(fault, cause=f"{path} links")


def paths_resolve(one: Definition) -> Results:
    """Files that it names without a link: in the wrong letter case, or its own and missing."""
    there, said = set(one.around.files), set()
    spelled = {name.lower(): name for name in there}
    for line, path, is_opened in named_files(one.document) if one.around.is_listed else ():
        if path in there or path in said or (path == SKILL and not is_opened):
            continue
        if path.lower() in spelled:
            message = f"It names `{path}`, but the file is `{spelled[path.lower()]}`."
            advice, cause = "Match its letter case: Linux tells them apart.", ""
        elif is_opened and is_bundled(path):
            message, advice = f"It needs `{path}`, which is not there.", "Add it, or mend the path."
            cause = f"{one.document.path} files"
        else:
            continue
        said.add(path)
        fault = replace(one.fault(line, "paths-resolve", message, advice), cause=cause)
        # It may be short for another skill's file, or for a longer path that the text gives.
        is_short = path in one.around.nearby or re.search(
            rf"[\w}}]/{re.escape(path)}", one.document.text
        )
        yield replace(fault, severity="minor") if cause and is_short else fault


def checks_cite_evidence(one: Definition) -> Results:
    for n, line in one.body:
        for check in re.finditer(r"\[check\]((?:(?!\[check\]).)*)", line):
            if "(evidence:" not in check[1]:
                message, advice = "This check names no evidence.", "Add (evidence: …)."
                yield one.fault(n, "checks-cite-evidence", message, advice, check.start())


def name(one: Definition) -> Results:
    stated, line = _name(one)
    if not stated:
        yield NotChecked("", one.document.path, "It states no name, so none was checked.")
    elif not re.fullmatch(r"[a-z0-9]+(?:-[a-z0-9]+)*", stated):
        advice = "Use lower-case letters, digits and hyphens."
        yield one.fault(line, "name", f"`{stated}` is not a name that every runtime takes.", advice)
    elif one.around.file.lower() == SKILL and stated != one.around.folder:
        if one.around.is_checkout:
            reason = "It is at the top of a project, whose folder may have any name."
            yield NotChecked(
                "", one.document.path, f"Its name is not held to its folder's. {reason}"
            )
        else:
            message = f"It is named `{stated}`, but its folder is `{one.around.folder}`."
            yield one.fault(line, "name", message, "Give both one name.")


def letter(one: Definition) -> Results:
    declared = next(((n, m[1]) for n, text in one.body if (m := _LETTER.search(text))), None)
    if not declared:
        yield one.fault(1, "letter", "Its body declares no letter.", "Add THIS AGENT IS <LETTER>.")
        return
    (at, own), (stated, line) = declared, _name(one)
    if one.around.letters is None:
        yield NotChecked("", one.document.path, "No agent index was given, so no letter is bound.")
    if own not in (one.around.letters or ()):
        yield one.fault(
            at, "letter", f"No agent index binds {own}.", "Enter it; pass --index FILE."
        )
    if f".{own}." not in one.around.file:
        yield one.fault(at, "letter", f"The file's name lacks `.{own}.`", "Rename the file.")
    if not stated.endswith(f"-{own}"):
        yield one.fault(line, "letter", f"`name` does not end in `-{own}`.", "Rename it.")


def skills_line(one: Definition) -> Results:
    if not _skills_line(one)[1]:
        yield one.fault(1, "skills-line", "Its body names no skills.", "Add a SKILLS: line.")


def skills_resolve(one: Definition) -> Results:
    listed = names_in(fields_of(one.document).get("skills"))
    stated = (parsed(one.document).line(["skills"]) if listed else 1, listed)
    for line, names in (stated, _skills_line(one)):
        for skill in (skill for skill in names if skill not in one.around.skills):
            advice = "Install it beside this one, or pass --skills DIR."
            yield one.fault(line, "skills-resolve", f"The skill `{skill}` is not found.", advice)


def _name(one: Definition) -> tuple[str, int]:
    """Front matter that is not YAML is one fault, so its name is still read."""
    if not (fields := fields_of(one.document)):
        lines = enumerate(one.document.front_matter.split("\n"), 2)
        return next(
            ((s[5:].strip().strip("\"'"), n) for n, s in lines if s[:5] == "name:"), ("", 1)
        )
    stated = fields.get("name")
    return (stated, parsed(one.document).line(["name"])) if isinstance(stated, str) else ("", 1)


def _skills_line(one: Definition) -> tuple[int, list[str]]:
    lines = ((n, re.sub(r"[*`]", "", line)) for n, line in one.body)
    return next(((n, names_in(s[7:])) for n, s in lines if s.startswith("SKILLS:")), (1, []))


CHECKS: dict[CheckName, Callable[[Definition], Results]] = {
    "front-matter": front_matter,
    "body": body,
    "declared-before-use": declared_before_use,
    "tools-declared": tools_declared,
    "links-resolve": links_resolve,
    "paths-resolve": paths_resolve,
    "checks-cite-evidence": checks_cite_evidence,
    "name": name,
    "letter": letter,
    "skills-line": skills_line,
    "skills-resolve": skills_resolve,
}
