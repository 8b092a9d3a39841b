"""A contract's project: its root, its compiler settings, and the files that it imports.

Foundry's and Hardhat's settings are read as text. Neither tool is run.
"""

import os
import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from heldapart import kit

MOST_BYTES = 4 * kit.MB
_MOST_FILES = 2000
_HARDHAT = [f"hardhat.config.{suffix}" for suffix in ("ts", "js", "cjs", "mjs", "cts")]
_MARKS = ("foundry.toml", "remappings.txt", *_HARDHAT)
_WEAK_MARKS = ("package.json", "pyproject.toml", "moccasin.toml", "ape-config.yaml", ".git")
_STRING = r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'"""
_SOLIDITY_COMMENT = re.compile(rf"({_STRING})|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_VYPER_COMMENT = re.compile(rf'""".*?(?:"""|\Z)|({_STRING})|#[^\n]*', re.DOTALL)
_SOLIDITY_IMPORT = re.compile(rf"""\bimport\b[^;"']{{0,5000}}["']([^"'\n]+)["']|{_STRING}""")
_VYPER_IMPORT = re.compile(r"^(?:from +([\w.]+) +)?import +(\([^()]*\)|[^\n]+)", re.MULTILINE)


@dataclass
class Project:
    root: Path
    unit: str
    """The compiler's name for the contract's file."""
    imports: dict[str, Path] = field(default_factory=dict)
    remappings: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    """Options of the gate, as the project's own configuration has them."""


def text_of(data: bytes) -> str:
    return data.decode("utf-8-sig", "replace")


def without_comments(text: str, unit: str) -> str:
    pattern = _SOLIDITY_COMMENT if unit.endswith(".sol") else _VYPER_COMMENT
    return pattern.sub(lambda found: found[1] or " ", text)


def read_project(path: Path) -> Project:
    path = Path(os.path.abspath(path))
    marked = (
        folder
        for marks in (_MARKS, _WEAK_MARKS)
        for folder in path.parents
        if any((folder / mark).exists() for mark in marks)
    )
    root = next(marked, path.parent)
    project = Project(root, path.relative_to(root).as_posix())
    if path.suffix == ".sol":
        _read_hardhat(project)
        _read_foundry(project)
    found, waiting, used = {project.unit: path}, [project.unit], set[str]()
    for unit in waiting:
        code = without_comments(_read(found[unit]), unit)
        if path.suffix == ".sol":
            imported = _solidity_imports(project, unit, code, used)
        else:
            imported = _vyper_imports(project, unit, code)
        for name, file in imported:
            if name not in found:
                found[name] = file
                waiting.append(name)
        if len(found) > _MOST_FILES:
            raise kit.BadInput(f"{path} imports more than the limit of {_MOST_FILES:,} files.")
    project.imports = {name: file for name, file in found.items() if name != project.unit}
    project.remappings = [each for each in dict.fromkeys(project.remappings) if each in used]
    return project


def _read(path: Path) -> str:
    return text_of(kit.read_bytes(path, MOST_BYTES))


def _read_hardhat(project: Project) -> None:
    """The configuration is a program, so only what it states once, literally, is found."""
    for path in (project.root / name for name in _HARDHAT if (project.root / name).is_file()):
        code = without_comments(_read(path), ".sol")

        def stated(pattern: str, code: str = code) -> Any:
            values = set(re.findall(pattern, code))
            return values.pop() if len(values) == 1 else None

        is_optimized = re.search(r"optimizer\W{1,40}[^{}]{0,200}enabled\W{1,9}true", code)
        runs = int(stated(r"\bruns\W{1,9}(\d[\d_]{0,12})") or 200)
        project.settings = {
            "solc": stated(r"""\b(?:solidity|version)["']?\s*:\s*["'](0\.\d+\.\d+)["']"""),
            "optimizer_runs": runs if is_optimized else None,
            "via_ir": bool(re.search(r"viaIR\W{1,9}true", code)),
            "evm_version": stated(r"evmVersion\W{1,9}(\w+)"),
        }


def _read_foundry(project: Project) -> None:
    root, profile = project.root, _foundry_profile(project.root)
    if (root / "foundry.toml").is_file():
        version = str(profile.get("solc_version") or profile.get("solc"))
        is_optimized = profile.get("optimizer", "optimizer_runs" in profile)
        project.settings = {
            "solc": version if re.fullmatch(r"\d+\.\d+\.\d+", version) else None,
            "optimizer_runs": profile.get("optimizer_runs", 200) if is_optimized else None,
            "via_ir": profile.get("via_ir", False),
            "evm_version": str(profile.get("evm_version", "")).lower() or None,
        }
    project.remappings = list(_stated_remappings(root))
    libraries = [path for name in profile.get("libs", ["lib"]) for path in _folders(root / name)]
    for library in libraries:  # Foundry gives each library a remapping, and follows their own
        place = Path(os.path.relpath(library, root)).as_posix()
        for remapping in _stated_remappings(library):
            prefix, _, target = remapping.partition("=")
            project.remappings.append(f"{prefix}={place}/{target}")
        inner = next((f"{name}/" for name in ("src", "contracts") if (library / name).is_dir()), "")
        project.remappings.append(f"{library.name}/={place}/{inner}")
        if len(libraries) < _MOST_FILES:
            libraries += _folders(library / "lib")
    first = {each.partition("=")[0]: each for each in reversed(project.remappings)}
    project.remappings = list(reversed(first.values()))


def _folders(folder: Path) -> list[Path]:
    is_library_folder = folder.is_dir() and folder.name != "node_modules"
    return sorted(filter(Path.is_dir, folder.iterdir())) if is_library_folder else []


def _foundry_profile(root: Path) -> dict[str, Any]:
    if not (path := root / "foundry.toml").is_file():
        return {}
    try:
        return dict(tomllib.loads(_read(path)).get("profile", {}).get("default", {}))
    except tomllib.TOMLDecodeError as error:
        raise kit.BadInput(f"{path}: {error}.", "Mend it, so that `forge` reads it too.") from None


def _stated_remappings(root: Path) -> Iterator[str]:
    path = root / "remappings.txt"
    lines = _read(path).splitlines() if path.is_file() else []
    for line in map(str.strip, [*lines, *_foundry_profile(root).get("remappings", [])]):
        prefix, _, target = map(str.strip, line.partition("="))
        if target and not line.startswith("#"):
            slash = "/" if prefix.endswith("/") and not target.endswith("/") else ""
            yield f"{prefix}={target.removeprefix('./')}{slash}"


def _solidity_imports(
    project: Project, unit: str, code: str, used: set[str]
) -> Iterator[tuple[str, Path]]:
    for written in filter(None, _SOLIDITY_IMPORT.findall(code)):
        name = written
        if written.startswith(("./", "../")):
            name = posixpath.normpath(posixpath.join(posixpath.dirname(unit), written))
        fitting = []
        for remapping in project.remappings:
            source, _, target = remapping.partition("=")
            context, _, prefix = source.rpartition(":")
            if unit.startswith(context) and name.startswith(prefix):
                fitting.append((len(context), len(prefix), remapping, target + name[len(prefix) :]))
        if fitting:
            _, _, remapping, name = max(fitting)
            used.add(remapping)
        modules = (folder / "node_modules" for folder in (project.root, *project.root.parents))
        if not (file := _first_file([project.root, *modules], name)):
            raise kit.BadInput(
                f"{unit} imports {written[:200]!a}, and there is no {name[:200]} in {project.root} "
                "or its node_modules.",
                "Run `npm install` or `forge install`, or add a line to remappings.txt.",
            )
        yield name, file


def _vyper_imports(project: Project, unit: str, code: str) -> Iterator[tuple[str, Path]]:
    """One that is not found is built in, or else the compiler will name it."""
    folders = [project.root, *kit.find_python(None, project.root).import_path]
    for package, names in _VYPER_IMPORT.findall(code):
        for name in re.findall(r"([\w.]+)(?:\s+as\s+\w+)?", names):
            dots = len(package) - len(package.lstrip("."))
            module = f"{package.lstrip('.')}.{name}".strip(".").replace(".", "/")
            beside = posixpath.join(posixpath.dirname(unit), *[".."] * (dots - 1), module)
            stems = [posixpath.normpath(beside)] if dots else [module, beside]
            units = (stem + suffix for stem in stems for suffix in (".vy", ".vyi", ".json"))
            yield from [(u, file) for u in units if (file := _first_file(folders, u))][:1]


def _first_file(folders: Sequence[Path], name: str) -> Path | None:
    return next((folder / name for folder in folders if os.path.isfile(folder / name)), None)
