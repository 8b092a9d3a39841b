"""Which files a file needs: those that it imports or names, and so on. Nothing is run."""

import ast
import os
import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from heldapart.core.errors import CandidateFault
from heldapart.core.files import MB, is_inside
from heldapart.seats.swordsman.metrics import parse

_NAME = re.compile(r"[\w./-]{1,200}")
_QUOTED = re.compile(r"""["'<]([\w./ -]{1,200})["'>]""")
_SOURCE = {".c", ".h", ".cc", ".cpp", ".hpp", ".js", ".mjs", ".cjs", ".ts", ".rs", ".rb", ".lua"}
_SCRIPTS = {".sh", ".mk", ""}


def closure(
    files: Iterable[Path], root: Path, words: str = "", skip: Container[Path] = ()
) -> set[Path]:
    """`files`, what `words` (a command line, say) name in `root`, and all that those need."""
    names = _NAME.findall(words) + (["Makefile"] if re.search(r"\bmake\b", words) else [])
    found = {*files, *(p for p in _existing(names, [root]) if p.is_relative_to(root))}
    queue = list(found)
    is_library = _is_library(root)  # a candidate can import its modules anyway
    for path in queue:
        if path in skip or (is_library and path.is_relative_to(root)):
            continue
        new = {p for p in _needs(path, root) if p.is_relative_to(root)} - found
        found |= new
        queue += new
    return found


def _is_library(folder: Path) -> bool:
    """Whether it is the folder of some Python's standard library or installed packages."""
    is_standard = (folder / "os.py").exists() and (folder / "encodings").is_dir()
    return is_standard or folder.name in ("site-packages", "dist-packages")


def _needs(path: Path, root: Path) -> Iterable[Path]:
    if path.suffix not in {".py", *_SOURCE, *_SCRIPTS} or path.stat().st_size > 4 * MB:
        return ()
    source, places = path.read_bytes(), [path.parent, root]
    if path.suffix == ".py":
        try:
            return _existing(_python_names(parse(source, path.name)), [*places, root / "src"])
        except CandidateFault:
            return ()
    text = source.decode(errors="replace")
    if path.suffix in _SCRIPTS:
        return _existing(_NAME.findall(text), places)
    names = [*_QUOTED.findall(text), *re.findall(r"\bmod (\w+);", text)]
    return _existing((name + end for name in names for end in ("", path.suffix)), places)


def _python_names(tree: ast.AST) -> Iterator[str]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            if len(node.value) < 200 and is_inside(node.value):
                yield node.value
        elif isinstance(node, ast.Import | ast.ImportFrom):
            up = "../" * max(0, getattr(node, "level", 0) - 1)
            for alias in node.names:
                parts = f"{getattr(node, 'module', None) or ''}.{alias.name}".strip(".").split(".")
                for end in range(1, len(parts) + 1):
                    yield from (up + "/".join(parts[:end]) + e for e in (".py", "/__init__.py"))


def _existing(names: Iterable[str], places: list[Path]) -> set[Path]:
    paths = {os.path.normpath(f"{place}/{name}") for name in set(names) for place in places}
    return {Path(p) for p in paths if os.path.isfile(p) and os.path.basename(p)[0] != "."}
