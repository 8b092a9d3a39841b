"""The programs that a gate declares: where they are installed, and which builds they are.

Nothing here runs a program outside the sandbox, not even `npm`.
"""

import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from heldapart.core.errors import BadInput

NODE = "node"
NPM_INSTALL = "npm install -g --ignore-scripts"
_PROGRAM = re.compile(r"[A-Za-z0-9][\w.+-]{0,63}", re.ASCII)
_PACKAGE = re.compile(r"(@[a-z0-9][\w.-]{0,99}/)?[A-Za-z0-9][\w.-]{0,99}", re.ASCII)
_MODULES = "node_modules"


@dataclass(frozen=True)
class Tool:
    """A program that a gate needs, such as a compiler."""

    name: str
    """Its name on PATH."""
    install: str = ""
    """The command that installs it, for the message when it is missing."""
    npm: str | None = None
    """An npm package that will do in its place. Node is then part of the toolchain too."""
    version: str = ""
    """The first numbers of the version that is needed, as in `2` or `0.8.24`; any, if empty."""
    npm_version: str | None = None
    """The same for the npm package, where its versions are not the program's."""
    version_arguments: Sequence[str] = ("--version",)

    def __post_init__(self) -> None:
        if not _PROGRAM.fullmatch(self.name):
            raise BadInput(f"{self.name[:100]!a} is no name of a program.", "Give no path.")
        if self.npm is not None and not _PACKAGE.fullmatch(self.npm):
            raise BadInput(f"{self.npm[:100]!a} is no name of an npm package.", "Give no version.")

    @property
    def advice(self) -> str:
        command = self.install or (self.npm and f"{NPM_INSTALL} {self.npm}")
        return f"Install it with: {command}" if command else "Put it on PATH."


@dataclass(frozen=True)
class InstalledTool:
    """A tool as it was found. Run it with `Subject.run`."""

    name: str
    path: str
    """The program, or the folder of the npm package, which a script can `require`."""
    command: Sequence[str]
    """The words that start it. For an npm package: Node, and the package's own command."""
    npm: str | None = None
    """The package, if that is what was found."""
    version: str = ""
    digest: str = ""
    """The SHA-256 of the program, or of the package's files without its dependencies."""
    reads: Sequence[str] = field(default=(), repr=False)

    def record(self) -> dict[str, str]:
        """What a result says of it."""
        stated = {"name": self.name, "version": self.version, "digest": self.digest}
        return stated | ({"npm": self.npm} if self.npm else {})


def installations(tool: Tool, near: Sequence[Path]) -> Iterator[InstalledTool]:
    """On PATH, then in a `node_modules` at or above the folders `near`, then in the global one."""
    if found := shutil.which(tool.name):
        program = Path(found).resolve()
        if package := _package_around(program):
            yield from _from_npm(tool, package, program)
        else:
            # Some programs, such as rustup's, act by the name under which they were started.
            command = os.path.abspath(found)
            yield InstalledTool(tool.name, command, [command], reads=[command])
    if tool.npm:
        folders = (folder / tool.npm for folder in _module_folders(near))
        for package in dict.fromkeys(folder.resolve() for folder in folders if folder.is_dir()):
            yield from _from_npm(tool, package, None)


def hashed(tool: InstalledTool) -> InstalledTool:
    path = Path(tool.path)
    if not tool.npm:
        return replace(tool, digest=f"sha256:{_hash(path)}")
    files: dict[str, str] = {}
    for folder, folders, names in os.walk(path):
        folders[:] = [name for name in folders if name != _MODULES]
        found = [file for name in names if (file := Path(folder, name)).is_file()]
        files |= {file.relative_to(path).as_posix(): _hash(file) for file in found}
    listing = json.dumps(files, sort_keys=True).encode()
    return replace(tool, digest=f"sha256:{hashlib.sha256(listing).hexdigest()}")


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def _from_npm(tool: Tool, package: Path, script: Path | None) -> Iterator[InstalledTool]:
    if not (manifest := _manifest(package)):
        return
    scripts = manifest.get("bin") or {}
    if isinstance(scripts, dict):
        scripts = scripts.get(tool.name) or next(iter(scripts.values()), "")
    command = [os.path.realpath(shutil.which(NODE) or NODE), str(script or package / scripts)]
    name, version = str(manifest.get("name", package.name)), str(manifest.get("version", ""))
    yield InstalledTool(tool.name, str(package), command, name, version, reads=_closure(package))


def _manifest(package: Path) -> dict[str, Any]:
    with contextlib.suppress(OSError, ValueError):
        if isinstance(found := json.loads((package / "package.json").read_bytes()), dict):
            return found
    return {}


def _package_around(program: Path) -> Path | None:
    """npm puts links to its packages' scripts on PATH."""
    for folder in program.parents:
        parent = folder.parent.parent if folder.parent.name.startswith("@") else folder.parent
        if parent.name == _MODULES and _manifest(folder):
            with program.open("rb") as file:
                return folder if re.match(rb"#!.*\bnode\b", file.read(100)) else None
    return None


def _closure(package: Path) -> list[str]:
    """A package and all that it depends on, as Node would find them."""
    found, waiting = {package: None}, [package]
    while waiting:
        manifest = _manifest(folder := waiting.pop())
        kinds = ("dependencies", "optionalDependencies", "peerDependencies")
        for name in filter(_PACKAGE.fullmatch, (n for k in kinds for n in manifest.get(k) or ())):
            places = (above / _MODULES / name for above in (folder, *folder.parents))
            if (place := next(filter(Path.is_dir, places), None)) and place not in found:
                found[place] = None
                waiting.append(place.resolve())
    return list(map(str, found))


def _module_folders(near: Sequence[Path]) -> Iterator[Path]:
    for folder in map(Path.resolve, near):
        yield from (above / _MODULES for above in (folder, *folder.parents))
    yield from map(Path, filter(None, os.environ.get("NODE_PATH", "").split(os.pathsep)))
    prefixes = [os.environ.get("npm_config_prefix"), os.environ.get("NPM_CONFIG_PREFIX")]  # noqa: SIM112
    with contextlib.suppress(OSError):
        settings = (Path.home() / ".npmrc").read_text("utf-8", "replace")
        prefixes += re.findall(r"(?m)^\s*prefix\s*=\s*\"?(.+?)\"?\s*$", settings)
    if node := shutil.which(NODE):
        prefixes += [str(path.parent.parent) for path in (Path(node), Path(node).resolve())]
    for prefix in filter(None, [*prefixes, "/usr/local"]):
        yield Path(os.path.expandvars(prefix)).expanduser() / "lib" / _MODULES
