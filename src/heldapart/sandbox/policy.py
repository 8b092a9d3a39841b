"""What a candidate may read, and how much it may take."""

import functools
import os
import sysconfig
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from glob import glob
from pathlib import Path

from pydantic import Field

from heldapart.core.files import home
from heldapart.core.yamlfile import Settings
from heldapart.sandbox.python import Python, own_python
from heldapart.sandbox.toolchains import Toolchains

_PROGRAMS = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store")
_MACOS = (
    "/System",
    "/Library/Developer",
    "/Library/Frameworks",
    "/opt/homebrew",
    "/private/var/db",
)
_LOADER = ("ld.so.*", "alternatives", "java*", "python3*")
_TABLES = ("localtime", "locale.alias", "mime.types", "passwd", "group", "services", "protocols")
_RESOLVER = ("hosts", "host.conf", "nsswitch.conf")  # so that `localhost` has an address
_CERTIFICATES = ("ssl/openssl.cnf", "ssl/certs", "pki/ca-trust", "pki/tls/certs")
_SYSTEM = (
    *_PROGRAMS,
    *_MACOS,
    *(f"/etc/{name}" for name in _LOADER + _TABLES + _RESOLVER + _CERTIFICATES),
    "/sys/devices/system/cpu",
)
_OTHER_PYTHONS = (
    "/usr/lib*/python[23]*",
    "/usr/local/lib*/python[23]*",
    "/usr/lib*/python[23]*/*-packages",
    "/usr/local/lib*/python[23]*/*-packages",
)
PACKAGE = Path(__file__).resolve().parents[1]


class Limits(Settings):
    """What one candidate may take."""

    seconds: float = Field(10, gt=0, le=86_400)
    """Time on one case."""
    start: float = Field(10, gt=0, le=86_400)
    """Seconds to import a Python candidate."""
    total: float = Field(600, gt=0, le=604_800)
    """Seconds for a build, or for one pass over the examples or the witnesses."""
    memory: int = Field(2048, ge=32, le=1 << 24)
    """Megabytes, for its whole process tree."""
    processes: int = Field(128, ge=1)
    """Processes and threads."""
    output: int = Field(32, ge=1, le=1 << 14)
    """Megabytes in one answer."""
    disk: int = Field(512, ge=1, le=1 << 24)
    """Megabytes of scratch files."""


@dataclass(frozen=True)
class Policy:
    """The nearest entry above a path decides whether it can be read. With none, it cannot."""

    readable: tuple[Path, ...]
    hidden: tuple[Path, ...]
    links: tuple[tuple[Path, Path], ...] = ()
    """Symbolic links that lead to readable places, as (link, target)."""
    python: Python = field(default_factory=own_python)
    """The one that candidates run under."""
    toolchains: Toolchains = field(default_factory=Toolchains)

    @classmethod
    def hiding(
        cls,
        hidden: Iterable[Path],
        also_read: Iterable[Path] = (),
        python: Python | None = None,
        toolchains: Toolchains | None = None,
    ) -> "Policy":
        """The system, `python` and `toolchains`, less `hidden`, the home and heldapart.

        An environment inside a hidden folder stays readable; a source folder there does not.
        heldapart's own environment is readable too, for a gate that runs `sys.executable`.
        """
        pythons = _with_own(python)
        toolchains = toolchains or Toolchains()
        also_read = [*also_read, *toolchains.readable]
        secret = {_real(path) for path in (*hidden, *toolchains.hidden, home(), PACKAGE)}
        above = {folder for near in {p.parent for p in secret} for folder in (near, *near.parents)}
        secret |= {folder / ".git" for folder in above if (folder / ".git").exists()}
        secret -= {_real(path) for path in also_read if _real(path) == PACKAGE}
        named = [Path(found) for pattern in _SYSTEM for found in glob(pattern)]
        named += [*(path for each in pythons for path in each.installation), *also_read]
        for folder in (*pythons[0].import_path, *pythons[0].editable.values()):
            real = _real(folder)
            if folder not in named and secret.isdisjoint((real, *real.parents)):
                named.append(folder)
                secret |= {real / dotted.name for dotted in folder.glob(".*")}
        named = [path for path in named if path.exists()]
        steps = (link for each in pythons for link in each.links())
        links = {path: _real(path) for path in (*named, *steps)}
        return cls(
            readable=tuple(sorted({_real(path) for path in named} - secret)),
            hidden=tuple(sorted(secret)),
            links=tuple((link, target) for link, target in links.items() if link != target),
            python=pythons[0],
            toolchains=toolchains,
        )

    def can_read(self, path: Path) -> bool:
        entries = self._entries
        return next((entries[place] for place in (path, *path.parents) if place in entries), False)

    def changes(self) -> list[tuple[Path, bool]]:
        """The places where the answer changes, outermost first, with whether they are readable."""
        return list(self._changes)

    @functools.cached_property
    def _entries(self) -> dict[Path, bool]:
        return dict.fromkeys(self.readable, True) | dict.fromkeys(self.hidden, False)

    @functools.cached_property
    def _changes(self) -> list[tuple[Path, bool]]:
        """A large project hides thousands of files, and each worker that starts asks for this."""
        can_read = functools.cache(self.can_read)
        return sorted(
            (path, readable)
            for path, readable in self._entries.items()
            if readable != (path != path.parent and can_read(path.parent))
        )

    def allow_list(self) -> Iterator[tuple[Path, bool]]:
        """The same without exceptions: (path, True) to read all of it, or False to list it only."""
        changes = self.changes()
        hidden = {str(path) for path, readable in changes if not readable}
        split = {str(folder) for path in hidden for folder in Path(path).parents}
        places = [str(path) for path, readable in changes if readable]
        for place in places:
            yield Path(place), place not in split
            if place in split and os.access(place, os.R_OK):
                with os.scandir(place) as entries:
                    places += [e.path for e in entries if not (e.path in hidden or e.is_symlink())]


def is_foreign(path: Path, python: Python | None = None) -> bool:
    """Whether a file is not the user's to change: it is installed, or part of heldapart."""
    return is_installed(path, python) or path.resolve().is_relative_to(PACKAGE)


def is_installed(path: Path, python: Python | None = None) -> bool:
    """Whether a file belongs to a standard library or to an installed package."""
    path = _real(path)
    libraries = [sysconfig.get_path("stdlib"), *(p for g in _OTHER_PYTHONS for p in glob(g))]
    if python:
        libraries.append(str(python.standard_library))
    return bool({"site-packages", "dist-packages"} & set(path.parts)) or any(
        path.is_relative_to(_real(Path(library))) for library in libraries
    )


def originals(
    paths: Iterable[Path], names: Iterable[str], python: Python | None = None
) -> list[Path]:
    """The artefact's files, their copies wherever a Python would import them, and the bytecode.

    `names` are the files' paths from each folder that they are imported from.
    """
    pythons = _with_own(python)
    libraries = [Path(p) for g in _OTHER_PYTHONS for p in glob(g)]
    for each in pythons:
        libraries += [*each.import_path, *each.base_prefix.glob("lib/python*/site-packages")]
        libraries += (package.parent for package in each.editable.values())
    modules = {name.removeprefix("src/") for name in names if name.endswith(".py")}
    copies = (library / module for library in set(libraries) for module in modules)
    found = [*paths, *(copy for copy in copies if os.path.exists(copy))]
    for source in [path for path in found if path.suffix == ".py"]:
        cache = source.parent / "__pycache__"
        found += [*cache.glob(f"{source.stem}.*"), source.with_suffix(".pyc")]
        found += (cache / f"{source.stem}.{each.cache_tag}.pyc" for each in pythons)
    return found


def _with_own(python: Python | None) -> list[Python]:
    if python is None:
        return [own_python()]
    return [python] if python.is_own else [python, own_python()]


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))
