"""Finding the artefact on disk, and the project files that a candidate gets with it."""

import glob
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from heldapart.core.candidate import Candidate
from heldapart.core.credentials import holds_credentials
from heldapart.core.errors import BadInput
from heldapart.core.files import MB, is_inside, read_bytes
from heldapart.core.yamlfile import Place, YamlFile
from heldapart.engine.config.copies import backups, sharing_rows, versions
from heldapart.engine.config.mentions import closure
from heldapart.engine.config.schema import Config
from heldapart.sandbox.python import Python
from heldapart.sandbox.toolchains import NODE_MODULES

MOST_ARTEFACT = 64 * MB
MOST_CONTEXT = 256 * MB
MOST_FILES = 20_000
MODULE = "module:"
_NOT_SOURCE = ("pyvenv.cfg", "conda-meta", "CACHEDIR.TAG")  # the last marks cargo's `target`


@dataclass(frozen=True)
class Artefact:
    root: Path
    """The folder that a candidate's own folder stands in for."""
    paths: dict[str, Path]

    def read(self) -> Candidate:
        if sum(path.stat().st_size for path in self.paths.values()) > MOST_ARTEFACT:
            raise BadInput(f"The artefact is larger than the limit of {MOST_ARTEFACT // MB} MB.")
        return Candidate({name: read_bytes(p, MOST_ARTEFACT) for name, p in self.paths.items()})


@dataclass(frozen=True)
class Context:
    files: dict[str, bytes]
    copies: list[str]
    """The files that hold a bank's rows."""
    left_out: dict[str, str]
    """Those and some others, each with the reason."""


def expand(entry: str, folder: Path, source: YamlFile, place: Place) -> list[Path]:
    """The files that a path, a folder or a glob in the config means."""
    path = Path(os.path.normpath(folder / os.path.expanduser(entry)))
    if os.path.isfile(path):
        return [path]
    if os.path.isdir(path):
        found = list(_walk(path))
    else:
        matches = glob.glob(os.path.expanduser(entry), root_dir=folder, recursive=True)
        paths = (Path(os.path.normpath(folder / match)) for match in matches)
        found = [p for p in paths if p.is_file() and "__pycache__" not in p.parts]
    if not found:
        raise source.error(place, f"`{entry}`: no such file.", f"Paths start from {folder}.")
    return sorted(found)


def locate(
    config: Config, folder: Path, source: YamlFile, own: set[Path], python: Python
) -> Artefact:
    """`own` are the harness's own files, which no glob may take in."""
    paths: list[Path] = []
    for i, entry in enumerate(config.artefact):
        place = ("artefact", i)
        if entry.startswith(MODULE):
            paths.append(_module_file(entry.removeprefix(MODULE), python, source, place))
        elif found := [path for path in expand(entry, folder, source, place) if path not in own]:
            paths += found
        else:
            raise source.error(place, f"`{entry}` belongs to the gate.", "Keep the two apart.")
    if config.project:
        root = Path(os.path.normpath(folder / os.path.expanduser(config.project)))
    elif all(path.is_relative_to(folder) for path in paths) and not any(
        entry.startswith(MODULE) for entry in config.artefact
    ):
        root = folder
    else:
        root = Path(os.path.commonpath([_import_root(path) for path in paths]))
    for path in paths:
        if not path.is_relative_to(root) or not is_inside(path.relative_to(root).as_posix()):
            raise source.error(("artefact",), f"{path} is not a plain path inside {root}.")
    return Artefact(root, {path.relative_to(root).as_posix(): path for path in sorted(paths)})


def read_context(
    config: Config,
    artefact: Artefact,
    folder: Path,
    source: YamlFile,
    hidden: Iterable[Path],
    banks: list[Path],
) -> Context:
    """What a candidate can read besides itself.

    That is the whole `project`, if one is named. Otherwise it is the artefact's Python packages
    and whatever the artefact and the gate's commands name, since a harness folder may well hold
    answers under any name. Copies of hidden files and of the artefact are left out either way.
    """
    root, originals = artefact.root, set(artefact.paths.values())
    secret = {path.resolve() for path in (*hidden, *originals)}
    if config.project:
        inner = folder != root and not any(path.is_relative_to(folder) for path in originals)
        paths = {path for path in _walk(root) if not (inner and path.is_relative_to(folder))}
    else:
        tops = {_top_package(path, root) for path in originals}
        packages = (path for top in tops if top for path in _walk(top))
        words = " ".join(str(value) for key, value in config.gate.items() if key != "class")
        called = str(config.gate.get("call", "")).partition(":")[0].replace(".", "/")
        paths = closure([*originals, *packages], root, f"{words} {called}.py", secret - originals)
    named: set[Path] = set()
    for i, entry in enumerate(config.context):
        found = expand(entry, folder, source, ("context", i))
        if not all(path.is_relative_to(root) for path in found):
            raise source.error(("context", i), f"`{entry}` is outside {root}.", "Set `project`.")
        paths.update(found)
        named.update(found)
    paths = {
        p for p in paths if p.resolve() not in secret and p.resolve().is_relative_to(root.resolve())
    }
    if len(paths) > MOST_FILES or sum(path.stat().st_size for path in paths) > MOST_CONTEXT:
        raise source.error(
            ("project",),
            f"the project is past the limit of {MOST_FILES:,} files or {MOST_CONTEXT // MB} MB.",
            "List what is needed under `context`, and large data under `readable`.",
        )
    files = {p.relative_to(root).as_posix(): read_bytes(p, MOST_CONTEXT) for p in sorted(paths)}
    sizes = {len(data) for data in files.values()} - {0}
    copies = {p.read_bytes() for p in secret if p.is_file() and p.stat().st_size in sizes}
    shares_rows, alike = sharing_rows(banks), versions(banks) | backups(banks)
    rows = [name for name, data in files.items() if shares_rows(data)]
    why = dict.fromkeys(rows, "it holds the rows of the bank")
    for name, data in files.items():
        if (is_alike := root / name in alike) or holds_credentials(name, data):
            what = "a version of the bank" if is_alike else "credentials"
            if root / name not in named:
                why.setdefault(name, f"it looks like {what}; name it under `context` if needed")
    kept = (n for n, data in files.items() if n not in why and data not in copies and is_inside(n))
    return Context({name: files[name] for name in kept}, rows, why)


def _walk(top: Path) -> Iterator[Path]:
    """The files of a folder, less hidden ones, caches, editors' backups and environments."""
    count = 0
    for folder, folders, names in os.walk(top):
        folders[:] = [
            name
            for name in folders
            if not name.startswith(".")
            and name != "__pycache__"
            and (name != NODE_MODULES or NODE_MODULES in top.parts)
            and not any(os.path.exists(os.path.join(folder, name, mark)) for mark in _NOT_SOURCE)
        ]
        for name in names:
            path = Path(folder, name)
            if not name.startswith(".") and not name.endswith(("~", ".bak", ".orig", ".pyc")):
                yield from [path] if path.is_file() else ()
        if (count := count + len(names)) > 5 * MOST_FILES:
            raise BadInput(f"{top} holds more than the limit of {MOST_FILES:,} files.")


def _import_root(path: Path) -> Path:
    folder = path.parent
    while path.suffix == ".py" and (folder / "__init__.py").exists() and folder != folder.parent:
        folder = folder.parent
    return folder


def _top_package(path: Path, root: Path) -> Path | None:
    outside = _import_root(path)
    if outside == path.parent or not outside.is_relative_to(root):
        return None
    return outside / path.relative_to(outside).parts[0]


def _module_file(name: str, python: Python, source: YamlFile, place: Place) -> Path:
    if not (file := python.find_module(name)):
        raise source.error(
            place,
            f"no installed module `{name}` with Python source was found.",
            f"That was in {python.executable}; --python names another.",
        )
    return file
