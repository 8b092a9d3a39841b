"""The Python that candidates run under: the project's own, in which heldapart need not be."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from importlib.machinery import PathFinder
from pathlib import Path
from typing import Any

from heldapart.core.errors import BadInput
from heldapart.sandbox.inside import survey

PythonSpec = str | os.PathLike[str]
"""An interpreter's path, its name on PATH, or the folder of an environment."""

OLDEST = (3, 10)
_PATIENCE = 30  # seconds
_ADVICE = "Name another with --python, or with `python:` in harness.yaml."
_PROJECT_FILES = ("pyproject.toml", "setup.py", "setup.cfg", "requirements.txt")
_OF_A_PREFIX = ("bin", "lib", "lib64", "include", "share", "pyvenv.cfg")
# Any Python can run these lines, so one that is too old still says which it is.
_PREAMBLE = f"""
import sys
sys.path[:] = [entry for entry in sys.path if entry]
if sys.version_info < {OLDEST}:
    sys.exit("it is Python %d.%d, and %d.%d or later is needed" % (sys.version_info[:2] + {OLDEST}))
exec(sys.stdin.read())
"""


@dataclass(frozen=True)
class Python:
    """An interpreter with its environment."""

    executable: Path
    """In a virtual environment, the link there and not its target."""
    version: str
    """Such as 3.12.4. It is all that a result says of this Python."""
    is_own: bool
    """Whether it is the one that runs heldapart."""
    import_path: tuple[Path, ...]
    installation: tuple[Path, ...]
    """The interpreter, its standard library and its installed packages."""
    standard_library: Path
    prefix: Path
    base_prefix: Path
    magic: str
    """The version of its bytecode."""
    cache_tag: str
    editable: Mapping[str, Path]
    """The packages that an import hook finds in their projects, by name."""
    hooks: tuple[str, ...]
    """The modules that hold those hooks."""

    @property
    def minor_version(self) -> str:
        """Such as 3.12."""
        return ".".join(self.version.split(".")[:2])

    def find_module(self, name: str) -> Path | None:
        """The source file of an installed module, found without importing it."""
        editable = self.editable.get(name.partition(".")[0])
        return module_source(name, self.import_path) or (
            editable and module_source(name, [editable.parent])
        )

    def packages(self) -> list[Path]:
        """The folders of its installed and editable packages; none if heldapart has them too."""
        if self.is_own:
            return []
        folders = (*self.import_path, *(package.parent for package in self.editable.values()))
        return [
            folder
            for folder in folders
            if folder.is_dir()
            and (
                folder.name.endswith("-packages")
                or not folder.is_relative_to(self.standard_library)
            )
        ]

    def on_path(self, spare: Path) -> list[Path]:
        """The folders to put first on PATH, so that `python` is this one.

        If its own folder has another Python by that name, or none, links are made in `spare`.
        """
        folder, names = self.executable.parent, ("python", "python3")
        if all((folder / name).resolve() == self.executable.resolve() for name in names):
            return [folder]
        spare.mkdir()
        for name in names:
            (spare / name).symlink_to(self.executable)
        return [spare, folder]

    def links(self) -> Iterator[Path]:
        """Each step from `executable` to the program itself."""
        path = self.executable
        while path.is_symlink():
            yield path
            path = Path(os.path.normpath(path.parent / path.readlink()))
        yield path


def find_python(
    named: PythonSpec | None = None,
    *projects: Path,
    check: Callable[[Path], Path] = lambda executable: executable,
) -> Python:
    """The Python that is `named`, else the active environment's, else a project's, else our own.

    A project's is in `.venv` or `venv`, in a folder of `projects` or above it in its repository.
    It is started outside the sandbox. `check` gets its path first, and returns it or raises.
    """
    if named is not None:
        return _inspect(check(_executable_of(os.fspath(named))))
    active = [os.environ.get("VIRTUAL_ENV")]
    if os.environ.get("CONDA_DEFAULT_ENV") != "base":  # conda activates that one in every shell
        active.append(os.environ.get("CONDA_PREFIX"))
    nearby = (
        folder / name
        for project in projects
        for folder in _up_to_project_root(project.absolute())
        for name in (".venv", "venv")
    )
    for environment in (*map(Path, filter(None, active)), *nearby):
        executable = environment.absolute() / "bin" / "python"
        marks = (environment / "pyvenv.cfg", environment / "conda-meta")
        if os.path.lexists(executable) and any(map(os.path.exists, marks)):
            return _inspect(check(executable))
    return own_python()


def own_python() -> Python:
    """The Python that runs heldapart."""
    script = getattr(sys.modules.get("__main__"), "__file__", None)
    script_folder = [Path(script).resolve().parent] if script else []
    return _from_survey(survey.survey(), is_own=True, left_out=[Path.cwd(), *script_folder])


def module_source(name: str, folders: Sequence[Path]) -> Path | None:
    """The source file that an import path of `folders` gives for a module. Nothing is imported."""
    search, origin = [os.path.abspath(folder) for folder in folders], None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, search) if part else None
        origin = spec.origin if spec else None
        # A namespace package's list would look for its parent among our own modules.
        search = [path for folder in search if os.path.isdir(path := os.path.join(folder, part))]
        if origin:
            is_package = os.path.basename(origin).startswith("__init__.")
            search = [os.path.dirname(origin)] if is_package else []
    return Path(origin) if origin and origin.endswith(".py") else None


def import_roots(names: Iterable[str], files: Container[str]) -> list[str]:
    """The folders from which the Python files among `names` are imported, as "" or "src/".

    `files` are all the project's, and say which folders are packages.
    """
    roots: set[str] = set()
    for folder in {name[: name.rfind("/") + 1] for name in names if name.endswith(".py")}:
        roots |= {"", "src/"} if folder.startswith("src/") else {""}
        root = folder
        while root and f"{root}__init__.py" in files:
            root = root[: root.rfind("/", 0, -1) + 1]
        if root != folder:
            roots.add(root)
    return sorted(roots, key=lambda root: (root.count("/"), root != "src/", root))


def _up_to_project_root(start: Path) -> list[Path]:
    """`start` and the folders above it, as far as its repository's root or else its project's."""
    folders = [start, *start.parents]
    for marks in ((".git",), _PROJECT_FILES):
        for depth, folder in enumerate(folders):
            if any(os.path.exists(folder / mark) for mark in marks):
                return folders[: depth + 1]
    return folders[:2] if start.name == "src" else [start]


def _executable_of(named: str) -> Path:
    path = Path(os.path.abspath(os.path.expanduser(named)))
    if os.path.lexists(path / "bin" / "python"):
        return path / "bin" / "python"
    if found := shutil.which(str(path) if "/" in named else named):
        return Path(os.path.abspath(found))
    raise BadInput(
        f"There is no Python at `{named}`.",
        "Give an interpreter's path, its name on PATH, or the folder of a virtual environment.",
    )


def _inspect(executable: Path) -> Python:
    """Like the harness's own code, the environment is trusted: its start-up files run here."""
    if _is_own(executable):
        return own_python()
    try:
        done = subprocess.run(
            [executable, "-B", "-c", _PREAMBLE],
            input=Path(survey.__file__).read_bytes(),
            capture_output=True,
            timeout=_PATIENCE,
            check=False,
        )
        if done.returncode:
            said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
            raise OSError(said[:300] or f"it exited with status {done.returncode}")
        found = json.loads(done.stdout.rstrip().rpartition(b"\n")[2])
        if found["implementation"] != "CPython":
            raise OSError(f"it is {found['implementation']}, and CPython is needed")
    except (OSError, subprocess.TimeoutExpired) as error:
        why = getattr(error, "strerror", None) or error
        raise BadInput(f"Candidates cannot run under {executable}: {why}.", _ADVICE) from None
    except (ValueError, TypeError, KeyError):
        raise BadInput(f"{executable} is not a Python.", _ADVICE) from None
    return _from_survey(found, is_own=False, left_out=[Path.cwd()])


def _is_own(executable: Path) -> bool:
    """Environments share one program, so the folder that it is called from counts too."""
    own = Path(sys.executable)
    return executable.parent.resolve() == own.parent.resolve() and (
        executable.resolve() == own.resolve()
    )


def _from_survey(found: Mapping[str, Any], is_own: bool, left_out: Sequence[Path]) -> Python:
    """`left_out` are folders that are on the import path only because of how it was started."""
    executable, prefixes = Path(found["executable"]), (found["prefix"], found["base_prefix"])
    installation = [Path(prefix, part) for prefix in prefixes for part in _OF_A_PREFIX]
    installation += [*map(Path, found["libraries"]), executable.resolve()]
    path = dict.fromkeys(Path(entry).absolute() for entry in found["path"])
    return Python(
        executable=executable,
        version=found["version"],
        is_own=is_own,
        import_path=tuple(p for p in path if p in installation or p.resolve() not in left_out),
        installation=tuple(dict.fromkeys(installation)),
        standard_library=Path(found["libraries"][0]),
        prefix=Path(found["prefix"]),
        base_prefix=Path(found["base_prefix"]),
        magic=found["magic"],
        cache_tag=found["cache_tag"],
        editable={n: Path(p) for hook in found["hooks"].values() for n, p in hook.items()},
        hooks=tuple(found["hooks"]),
    )
