"""From a git repository to an ordinary harness, and from another version of it to a candidate."""

import contextlib
import json
import os
import posixpath
import re
import tempfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from heldapart import kit

from . import layout as kinds
from .commands import Command, with_neighbours
from .git import MOST_BYTES, Range, Repository
from .layout import Layout
from .settings import SEARCH, TESTS, TOLERANCE, read_settings, stored_tests

RULE = (
    "The variants of the watched calls and the workload's seeds are drawn after the candidate is "
    "fixed, and the baseline's tests serve on both sides."
)
_LIMITS = {"total": 1800, "memory": 4096, "processes": 256, "disk": 2048}
_SECRET = re.compile(r"(.*/)?\.(env(\.local)?|netrc|pypirc|npmrc)")
_GENERATED = re.compile(r"(?!.*(__pycache__|(^|/)\.)).*\.(py|so|pyd|dylib|json|txt|pickle|dat)")


class Project:
    """The Python project that `folder` is in. The keywords are the keys of `[tool.heldapart]`."""

    def __init__(self, folder: str | os.PathLike[str] = ".", **given: Any) -> None:
        start = Path(folder).resolve()
        self.repository = Repository(start)
        self.folder = _top_of_project(start, self.repository.top)
        self._prefix = f"{self.folder.relative_to(self.repository.top).as_posix()}/".removeprefix(
            "./"
        )
        self.settings = read_settings(self.folder, given)
        self._names_tests = given.get("tests") is not None
        lines = {"tests": TESTS} | self.settings
        self.commands = {
            what: Command.parse(lines[what], self.folder, what)
            for what in ("tests", "workload", "build")
            if what in lines
        }
        named = next((c.python for c in self.commands.values() if c.python), None)
        named = self.settings.get("python") or named
        check = Path if given.get("python") else self._untracked
        self.python = kit.find_python(named, self.folder, check=check).executable

    def range(self, text: str | None = None) -> Range:
        return self.repository.range(text or self.settings.get("base"), self._is_dirty())

    def name_of_work_tree(self) -> str:
        """HEAD's commit, if the work tree is just that."""
        return WORK_TREE if self._is_dirty() else self.repository.commit("HEAD")

    def files(self, commit: str | None) -> dict[str, bytes]:
        """The project's files at a commit, or in the work tree."""
        if commit:
            files = self.repository.files(commit)
        else:
            files = self.repository.work_tree(self._prefix + name for name in self._new_code())
        inner = {
            n.removeprefix(self._prefix): d for n, d in files.items() if n.startswith(self._prefix)
        }
        return {n: d for n, d in inner.items() if kit.is_inside(n) and not _SECRET.fullmatch(n)}

    @contextlib.contextmanager
    def harness(self, base: str, head: str | None = None, **config: Any) -> Iterator["Staged"]:
        """A harness folder, which lasts until the block ends.

        `head` is a commit or `WORK_TREE`, if the candidate is already known. Other keywords are
        keys of `harness.yaml`.
        """
        before = self.files(base)
        after = before if head is None else self.files(None if head == WORK_TREE else head)
        if not self._names_tests and (line := stored_tests(before.get("pyproject.toml", b""))):
            self.commands["tests"] = Command.parse(line, self.folder, "tests")
        layout = Layout.of(before | after)
        shared, scripts = self._for_both_sides(before, after, layout)

        def is_free(path: str) -> bool:
            return not kinds.is_fixed(path) and path not in shared and path not in scripts

        edited = sorted(n for n in {*before, *after} if before.get(n) != after.get(n))
        packages = tuple(f"{name}/" for name in layout.packages(before))
        build = self.commands["build"].line if "build" in self.commands else None
        artefact = [
            path
            for path in filter(is_free, before)
            if path in edited
            or layout.is_source(path)
            or kit.build_scripts(build, [path])
            or (path.startswith(packages) and kinds.is_compiled_source(path))
        ]
        if not any(layout.is_source(path) for path in before):
            raise kit.BadInput(
                f"{self.folder} has no Python package or module at {base[:10]}.",
                "Run this in the folder of a Python project, on a base that has its code.",
            )
        added = [path for path in edited if path not in before and is_free(path)]
        candidate = {path: after[path] for path in (*artefact, *added) if path in after}
        files = before | shared
        gate: dict[str, Any] = {
            "repository": base,
            **({"head": head} if head else {}),
            **{what: command.line for what, command in self.commands.items()},
            "roots": layout.roots,
            "search": self.settings.get("search", SEARCH),
            "tolerance": self.settings.get("tolerance", TOLERANCE),
            "copies": _copies(files, artefact),
        }
        with tempfile.TemporaryDirectory(prefix="heldapart-vet-") as temporary:
            folder = Path(temporary)
            for name, data in files.items():
                (folder / "project" / name).parent.mkdir(parents=True, exist_ok=True)
                (folder / "project" / name).write_bytes(data)
            config = self._config(gate, artefact, files) | config
            (folder / "harness.yaml").write_text(json.dumps(config, indent=1, ensure_ascii=False))
            unused = [path for path in edited if not is_free(path) and path not in shared]
            yield Staged(folder, kit.Candidate(candidate), [*filter(is_free, edited)], unused)

    def _config(
        self, gate: dict[str, Any], artefact: list[str], files: Mapping[str, bytes]
    ) -> dict[str, Any]:
        workload = self.commands.get("workload")
        goal = f"Make `{workload.line}` faster, and keep" if workload else "Keep"
        # A folder stands for all its files but hidden ones and backups.
        hidden = [n for n in files if "/." in f"/{n}" or n.endswith(("~", ".bak", ".orig", ".pyc"))]
        return {
            "name": self.folder.name.encode(errors="replace").decode()[:100] or "project",
            "goal": f"{goal} all behaviour of the public API.",
            "artefact": [f"project/{name}" for name in artefact],
            "project": "project",
            "context": ["project", *(f"project/{name}" for name in hidden)],
            **({"minimize": "time"} if workload else {"preserve": True}),
            "gate": gate,
            "gap": {"heldApartRule": RULE, "accept": self.settings["accept"]},
            "limits": _LIMITS | self.settings.get("limits", {}),
        }

    def _for_both_sides(
        self, before: Mapping[str, bytes], after: Mapping[str, bytes], layout: Layout
    ) -> tuple[dict[str, bytes], set[str]]:
        """Files that the base lacks and both sides need; and the scripts that the commands run."""
        folders = [self._prefix + name for name in layout.packages({*before, *after})]
        shared = {
            name: kit.read_bytes(self.folder / name, MOST_BYTES)
            for name in (
                path.removeprefix(self._prefix) for path in self.repository.ignored(folders)
            )
            if _GENERATED.fullmatch(name)
            and name not in before
            and name not in after
            and (self.folder / name).is_file()
            and not ("build" in self.commands and kinds.is_binary(name))
        }
        named = {
            name: path
            for what in ("tests", "workload")
            if what in self.commands
            for name, path in self.commands[what].files.items()
        }
        in_package = tuple(f"{name}/" for name in layout.packages(before))
        scripts = {name for name in named if not name.startswith(in_package)}
        for name, path in with_neighbours(named, self.folder).items():
            is_new_code = name in after and name not in scripts and layout.is_source(name)
            if name not in before and not is_new_code and not _SECRET.fullmatch(name):
                shared[name] = after[name] if name in after else kit.read_bytes(path, MOST_BYTES)
        return shared, scripts

    def _untracked(self, python: Path) -> Path:
        """A pull request could commit an interpreter, or a file that one runs as it starts."""
        top = self.repository.top
        for path in {python, python.parent.resolve() / python.name}:
            if not path.is_relative_to(top):
                continue
            inner = path.relative_to(top)
            own = {step.as_posix() for step in (inner, *inner.parents)}
            starts = [inner.parent.parent / n for n in ("pyvenv.cfg", "lib/python", "lib64")]
            beside = tuple(start.as_posix() for start in starts)
            for name in self.repository.tracked(""):
                if name in own or name.startswith(beside):
                    raise kit.BadInput(
                        f"The Python {python} would start outside the sandbox, and git tracks "
                        f"{name}, which is part of it.",
                        "Name one that you trust with --python.",
                    )
        return python

    def _is_dirty(self) -> bool:
        return bool(self.repository.modified() or self._new_code())

    def _new_code(self) -> list[str]:
        """Untracked files that belong to the change: those in a package, and modules it names."""
        new = [n.removeprefix(self._prefix) for n in self.repository.untracked(self._prefix)]
        if not new:
            return []
        tracked = [n.removeprefix(self._prefix) for n in self.repository.tracked(self._prefix)]
        layout = Layout.of(dict.fromkeys(tracked, b""))
        packages = tuple(f"{name}/" for name in layout.packages(tracked))
        edits = (self.repository.top / name for name in self.repository.modified())
        text = b"".join(p.read_bytes() for p in edits if p.suffix == ".py" and p.is_file())
        words = {word.decode() for word in re.findall(rb"\w+", text)}
        return [
            name
            for name in new
            if not kinds.is_test(name)
            and "__pycache__" not in name
            and not posixpath.basename(name).startswith(".")
            and (
                name.startswith(packages)
                or (layout.is_source(name) and layout.module(name).partition(".")[0] in words)
            )
        ]


WORK_TREE = "the work tree"


class Staged:
    """A harness folder for the base, and the other version as a candidate of it."""

    def __init__(
        self, folder: Path, candidate: kit.Candidate, changed: list[str], unused: list[str]
    ) -> None:
        self.folder, self.candidate, self.changed = folder, candidate, changed
        self.unused = unused
        """The files whose edits are not used: tests, their settings and the workload."""


def _top_of_project(start: Path, top: Path) -> Path:
    inside = (folder for folder in (start, *start.parents) if folder.is_relative_to(top))
    return next((folder for folder in inside if kinds.is_project(os.listdir(folder))), top)


def _copies(files: Mapping[str, bytes], artefact: list[str]) -> dict[str, str]:
    """The engine withholds a file that equals one of the artefact's. The gate puts these back."""
    sources, own = {files[path]: path for path in artefact if files[path]}, set(artefact)
    return {path: sources[d] for path, d in files.items() if d in sources and path not in own}
