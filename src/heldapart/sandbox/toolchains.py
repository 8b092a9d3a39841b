"""Rust, Go and Node, which are often installed in the home folder that a sandbox hides.

A project that has a language's files may read its tools and the packages that were downloaded for
it. Nothing can be downloaded in the sandbox.
"""

import os
import shutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path

NODE_MODULES = "node_modules"
# Tools keep compiled copies of the project's own files there, held-out tests among them.
_NODE_CACHES = (".cache", ".vite", ".vite-temp", ".vitest", ".tmp")
_SCRIPTS = (".js", ".cjs", ".mjs", ".jsx", ".ts", ".cts", ".mts", ".tsx", "package.json")


@dataclass
class Toolchains:
    readable: list[Path] = field(default_factory=list)
    hidden: list[Path] = field(default_factory=list)
    programs: list[Path] = field(default_factory=list)
    """Folders for PATH."""
    environment: dict[str, str] = field(default_factory=dict)
    links: dict[str, str] = field(default_factory=dict)
    """Symbolic links to make in a candidate's folder: the target of each, by its path there."""
    has_node: bool = False


def toolchains_for(names: Collection[str], root: Path, trusted: bool = True) -> Toolchains:
    """For a project with these files, whose packages are installed in `root`.

    Someone else's harness gets no user-wide store of packages, which may hold private code.
    """
    found = Toolchains()
    if any(name.endswith((".rs", "Cargo.toml")) for name in names):
        _add_rust(found, trusted)
    if any(name.endswith((".go", "go.mod")) for name in names):
        _add_go(found, trusted)
    if any(name.endswith(_SCRIPTS) for name in names):
        _add_node(found)
        packages = {os.path.dirname(n) for n in names if os.path.basename(n) == "package.json"}
        for folder in sorted({"", *packages}):
            if NODE_MODULES not in folder.split("/"):
                _add_node_modules(found, root.resolve(), os.path.join(folder, NODE_MODULES))
    return found


def make_links(folder: Path, links: Mapping[str, str]) -> list[str]:
    """Make those of `links` whose place is free, and return their paths.

    Write no file in `folder` while they are there: it could go through one, into the project.
    """
    made = []
    for name, target in links.items():
        path = os.path.join(folder, name)
        try:
            os.makedirs(os.path.dirname(path), exist_ok=True)
            os.symlink(target, path)
        except (FileExistsError, NotADirectoryError):
            continue
        made.append(name)
    return made


def _add_rust(found: Toolchains, trusted: bool) -> None:
    rustup, cargo = _place("RUSTUP_HOME", "~/.rustup"), _place("CARGO_HOME", "~/.cargo")
    found.readable += [rustup, cargo / "bin"]
    found.environment |= {"RUSTUP_HOME": str(rustup), "CARGO_NET_OFFLINE": "true"}
    if toolchain := os.environ.get("RUSTUP_TOOLCHAIN"):
        found.environment["RUSTUP_TOOLCHAIN"] = toolchain
    # The configuration names the registry that the packages came from, and may hold its token.
    settings = [path for path in (cargo / "config.toml", cargo / "config") if path.is_file()]
    if trusted and not any(b"token" in path.read_bytes() for path in settings):
        found.readable += [cargo / "registry", cargo / "git", *settings]
        found.environment["CARGO_HOME"] = str(cargo)


def _add_go(found: Toolchains, trusted: bool) -> None:
    if (root := _prefix_of("go")) and (root / "pkg" / "tool").is_dir():
        found.readable.append(root)
        found.programs.append(root / "bin")
    found.environment["GOPROXY"] = "off"
    workspace = os.environ.get("GOPATH", "").partition(os.pathsep)[0] or "~/go"
    if trusted and (modules := _place("GOMODCACHE", f"{workspace}/pkg/mod")).is_dir():
        found.readable.append(modules)
        found.environment["GOMODCACHE"] = str(modules)


def _add_node(found: Toolchains) -> None:
    found.has_node = True
    if (root := _prefix_of("node")) and (npm := root / "lib" / NODE_MODULES).is_dir():
        found.readable += [root / "bin", npm]
        found.programs.append(root / "bin")
    found.environment |= {"npm_config_offline": "true", "npm_config_update_notifier": "false"}


def _add_node_modules(found: Toolchains, root: Path, name: str) -> None:
    """Each package is linked by itself, so that tools can write their caches beside them."""
    if not (installed := root / name).is_dir():
        return
    found.readable.append(installed)
    found.hidden += [path for cache in _NODE_CACHES if (path := installed / cache).exists()]
    entries = [e for e in installed.iterdir() if e.name not in _NODE_CACHES]
    for entry in entries:
        for package in entry.iterdir() if entry.name[0] == "@" and entry.is_dir() else [entry]:
            target = package.resolve()
            inside = os.path.relpath(target, root).split(os.sep)
            is_workspace = inside[0] != os.pardir and NODE_MODULES not in inside
            # A package of the project itself has to be the candidate's copy of it.
            link = os.path.relpath(target, package.parent) if is_workspace else str(target)
            found.links[str(package.relative_to(root))] = link


def _place(variable: str, default: str) -> Path:
    return Path(os.path.realpath(os.path.expanduser(os.environ.get(variable) or default)))


def _prefix_of(program: str) -> Path | None:
    """The folder above the `bin` that really holds a program on PATH."""
    found = shutil.which(program)
    return Path(found).resolve().parent.parent if found else None
