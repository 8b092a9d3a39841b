"""What each file of a project is: a test, the package's code or data, or something around them."""

import posixpath
import re
import tomllib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

_TEST_FILE = re.compile(r"(conftest|tests?|test_.*|.*_tests?)\.py")
_TEST_FOLDERS = {"tests", "test", "unit_tests", "unittests", "integration_tests", "__snapshots__"}
_TEST_SETTINGS = {"pytest.ini", ".pytest.ini", "pytest.toml", "tox.ini", ".coveragerc"}
_SHARED_SETTINGS = {"pyproject.toml", "setup.cfg"}
_PROJECT_FILES = (*_SHARED_SETTINGS, "setup.py")
_AROUND_FOLDER = re.compile(
    r"\..*|_outside|docs?|examples?|samples?|demos?|bench.*|asv.*|perf|scripts?|tools?|tasks|ci|fuzz.*"
)
_AROUND_FILE = re.compile(r"(setup|noxfile|tasks|fabfile|conf|versioneer|(.*_)?bench.*)\.py")
_COMPILED = re.compile(r".*\.(c|cc|cpp|cxx|h|hpp|pyx|pxd|pxi|rs|f|f90|cu|zig|go)")
_BINARY = (".so", ".pyd", ".dylib")


def is_test(path: str) -> bool:
    """Whether a file is a test, a test's data, or settings that only tests read."""
    *folders, name = path.split("/")
    return (
        bool(_TEST_FILE.fullmatch(name))
        or name in _TEST_SETTINGS
        or not _TEST_FOLDERS.isdisjoint(folders)
        or folders[:1] == ["testing"]
    )


def is_fixed(path: str) -> bool:
    """Whether the baseline's version serves on both sides, since it decides what is tested."""
    return is_test(path) or posixpath.basename(path) in _SHARED_SETTINGS


def is_project(names: Collection[str]) -> bool:
    """Whether a folder with these files is the top of a Python project."""
    return any(name in names for name in _PROJECT_FILES)


def is_compiled_source(path: str) -> bool:
    return bool(_COMPILED.fullmatch(path))


def is_binary(path: str) -> bool:
    return path.endswith(_BINARY)


class Layout:
    """`roots` are the folders that packages are imported from. The top is `""`."""

    def __init__(self, roots: Sequence[str]) -> None:
        self.roots = list(roots)

    @classmethod
    def of(cls, files: Mapping[str, bytes]) -> "Layout":
        projects = {""} | {
            posixpath.dirname(path)
            for path in files
            if posixpath.basename(path) in _PROJECT_FILES
            and not is_test(path)
            and not _AROUND_FOLDER.fullmatch(path.partition("/")[0])
        }
        folders = {posixpath.dirname(path) for path in files if path.endswith(".py")}
        roots = []
        for project in sorted(projects):
            settings = files.get(posixpath.join(project, "pyproject.toml"), b"")
            for name in (*_declared_roots(settings), "src", "lib", "python"):
                root = posixpath.normpath(posixpath.join(project, name))
                has_code = any(f"{folder}/".startswith(f"{root}/") for folder in folders)
                if has_code and f"{root}/__init__.py" not in files:
                    roots.append(root)
            if f"{project}/__init__.py" not in files:
                roots.append(project)
        return cls(list(dict.fromkeys(roots)))

    def module(self, path: str) -> str:
        """The name that a file is imported by."""
        return self._inner(path).removesuffix(".py").removesuffix("/__init__").replace("/", ".")

    def is_around(self, path: str) -> bool:
        """Whether a file only goes with the code: documents, examples, benchmarks and tools."""
        first, slash, rest = self._inner(path).partition("/")
        if rest.startswith("benchmarks/"):
            return True
        if path.startswith("src/"):
            return False
        if slash:
            return bool(_AROUND_FOLDER.fullmatch(first))
        return bool(_AROUND_FILE.fullmatch(first)) or not first.endswith(".py")

    def is_source(self, path: str) -> bool:
        """Whether a file is Python of the package itself."""
        return path.endswith(".py") and not is_test(path) and not self.is_around(path)

    def packages(self, files: Collection[str]) -> list[str]:
        """The folders of the top-level packages, and the top-level modules."""
        found = set()
        for path in filter(self.is_source, files):
            inner = self._inner(path)
            found.add(path[: len(path) - len(inner)] + inner.partition("/")[0])
        return sorted(found)

    def _inner(self, path: str) -> str:
        root = max(
            (root for root in self.roots if path.startswith(f"{root}/")), key=len, default=""
        )
        return path[len(root) :].removeprefix("/")


def _declared_roots(pyproject: bytes) -> list[str]:
    """The folders that the usual build tools are told to find packages in."""
    try:
        tools = tomllib.loads(pyproject.decode("utf-8-sig")).get("tool", {})
    except ValueError:
        return []

    def setting(*keys: str) -> list[Any]:
        value = tools
        for key in keys:
            value = value.get(key, []) if isinstance(value, dict) else []
        return value if isinstance(value, list) else [value]

    wheel = setting("hatch", "build", "targets", "wheel", "packages")
    found = [
        *setting("setuptools", "package-dir", ""),
        *setting("setuptools", "packages", "find", "where"),
        *(entry.get("from") for entry in setting("poetry", "packages") if isinstance(entry, dict)),
        *(posixpath.dirname(entry) for entry in wheel if isinstance(entry, str)),
        *setting("maturin", "python-source"),
        *setting("pdm", "build", "package-dir"),
        *setting("uv", "build-backend", "module-root"),
    ]
    return [root for root in found if isinstance(root, str) and root.strip("./")]
