"""circom source files: their includes, their definitions and their main component."""

import os
import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from heldapart import kit

MOST_BYTES = 32 * kit.MB
_MOST_FILES = 2000
_COMMENT = re.compile(r'("[^"\n]*")|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_INCLUDE = re.compile(r'\binclude\s*"([^"\n]*)"')
_MAIN = re.compile(r"\bcomponent\s+main\b\s*(?:\{[^}]{0,4000}\})?\s*=([^;]{0,100000});")
_DEFINITION = re.compile(
    r"\b(template|function|bus)\s+(?:(?:custom|parallel)\s+)*([\w$]+)\s*(\([^(){}]{0,1000}\))?"
)
_CALL = re.compile(r"([A-Za-z_$][\w$]*)\s*(\([^;{}\"]*\))?")
_MODULES = "node_modules/"


@dataclass(frozen=True)
class Project:
    """A circuit on disk, with all that it includes."""

    path: Path
    main: str
    """A template with its arguments."""
    includes: Mapping[str, Path]
    """By the name under which `gathered` finds them."""

    def files(self) -> dict[str, bytes]:
        paths = {self.path.name: self.path, **self.includes}
        return {name: kit.read_bytes(path, MOST_BYTES) for name, path in paths.items()}


def read_project(spec: str, libraries: Sequence[Path] = ()) -> Project:
    """`spec` is `file.circom:Name(8)`, or a file that has a main component."""
    found = re.fullmatch(r"(?is)(.+?\.circom)(?::(.*))?", spec.strip())
    if not found:
        raise kit.BadInput(f"{spec} names no circuit.", "Write it as 'file.circom:Name(8)'.")
    path = Path(os.path.abspath(Path(found[1]).expanduser()))
    text = text_of(kit.read_bytes(Path(found[1]).expanduser(), MOST_BYTES))
    includes = _includes_of(path, libraries)
    templates = {
        name: parameters
        for each in (path, *includes.values())
        for kind, name, parameters in definitions(_read(each))
        if kind == "template"
    }
    own = _MAIN.search(code_of(text))
    if not (wanted := found[2] or (own and own[1].strip())):
        known = ", ".join(n + p for kind, n, p in definitions(text) if kind == "template")
        raise kit.BadInput(
            f"{found[1]} has no main component.",
            f"Name a template with its arguments, as in '{found[1]}:Name(8)'. "
            f"It has: {kit.clip(known, 400) or 'none'}.",
        )
    main = main_call(wanted)
    if (name := main.partition("(")[0]) not in templates:
        raise kit.unknown("template", name, templates)
    if main.endswith("()") and templates[name].strip("() \t\n"):
        raise kit.BadInput(f"{name}{templates[name]} needs its arguments.", "Add their values.")
    return Project(path, main, includes)


def main_call(text: str) -> str:
    if not (found := _CALL.fullmatch(" ".join(text.split()))):
        raise kit.BadInput(f"`{text[:100]}` is no call of a template.", "Write it as Name(8).")
    return found[1] + (found[2] or "()")


def text_of(data: bytes) -> str:
    return kit.decode_document(data).text


def code_of(text: str) -> str:
    """The text with blanks for its comments, so that every position stays."""
    return _COMMENT.sub(lambda found: found[1] or _blanked(found[0]), text)


def definitions(text: str) -> list[tuple[str, str, str]]:
    """(kind, name, parameters) of each template, function and bus."""
    return _DEFINITION.findall(code_of(text))


def gathered(files: Mapping[str, bytes], start: str) -> dict[str, str]:
    """`start` and all that it includes, for one folder: by their names there, `start` first.

    Includes are rewritten to those names, and main components are removed. Lines stay in place.
    """
    # One file may be reached under two names, and its templates may be defined only once.
    names = {files[start]: _plain_name(start, set())}
    waiting, texts = [start], {}
    for source in waiting:
        code = _MAIN.sub(lambda found: _blanked(found[0]), code_of(text_of(files[source])))

        def renamed(found: re.Match[str], source: str = source, code: str = code) -> str:
            if not (target := next((n for n in _names(source, found[1]) if n in files), None)):
                line = code.count("\n", 0, found.start()) + 1
                raise kit.CandidateFault(
                    f"{source}, line {line}: `{found[1][:200]}` is not among the files that the "
                    "harness lists under `gate.includes`"
                )
            if files[target] not in names:
                names[files[target]] = _plain_name(target, set(names.values()))
                waiting.append(target)
            return f'include "{names[files[target]]}"'

        texts[names[files[source]]] = _INCLUDE.sub(renamed, code)
    return texts


def _names(source: str, written: str) -> Iterator[str]:
    """Beside the file that includes it, then in a library."""
    yield posixpath.normpath(posixpath.join(posixpath.dirname(source), written))
    yield posixpath.normpath(written.rpartition(_MODULES)[2])


def _includes_of(path: Path, libraries: Sequence[Path]) -> dict[str, Path]:
    for library in libraries:
        if not library.is_dir():
            raise kit.BadInput(f"{library}: no such folder.")
    modules = [folder / "node_modules" for folder in path.parents]
    folders = [*libraries, *modules, *(m / "circomlib/circuits" for m in modules), Path.cwd()]
    found, waiting = {path.name: path}, [path.name]
    for name in waiting:
        code = code_of(_read(source := found[name]))
        for include in _INCLUDE.finditer(code):
            beside, in_library = _names(name, include[1])
            places = [(beside, source.parent / include[1])]
            places += [(in_library, folder / in_library) for folder in folders]
            key, file = next(((k, f) for k, f in places if os.path.isfile(f)), (None, None))
            if not (key and file):
                line = code.count("\n", 0, include.start()) + 1
                raise kit.BadInput(
                    f"{source}, line {line}: `{include[1]}` is not found.",
                    "Run `npm install` in its project, or name the library's folder: -l FOLDER "
                    "for `zk check`, --arg FOLDER for `new`.",
                )
            if key not in found:
                found[key] = Path(os.path.abspath(file))
                waiting.append(key)
            if len(found) > _MOST_FILES:
                raise kit.BadInput(f"{path} includes more than the limit of {_MOST_FILES:,} files.")
    return {name: file for name, file in found.items() if name != path.name}


def _read(path: Path) -> str:
    return text_of(kit.read_bytes(path, MOST_BYTES))


def _blanked(text: str) -> str:
    return re.sub(r"[^\n]", " ", text)


def _plain_name(path: str, taken: set[str]) -> str:
    name = re.sub(r"[^\w.-]", "_", posixpath.basename(path), flags=re.ASCII)
    return f"{len(taken)}_{name}" if name in taken else name
