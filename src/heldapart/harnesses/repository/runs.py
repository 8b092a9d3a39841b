"""Running one version's tests, doctests or workload in the sandbox, and reading the records."""

import functools
import json
import re
import shlex
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeVar

from heldapart import kit

from .layout import Layout, is_test
from .options import RepositoryOptions

T = TypeVar("T")

TESTS, DOCTESTS, WORKLOAD = "tests", "doctests", "workload"
OURS = ".heldapart"
CODE, BYTECODE = f"{OURS}/code/", f"{OURS}/bytecode/"
_SITE = f"{OURS}/site"
_INSIDE = "_heldapart.harnesses.repository.inside"
_COMPILER_ERROR = re.compile(r"\S+\.(pyx|px[di]|[ch](c|pp|xx)?):\d+:\d+: (?!warning|note)")
_SANDBOX_PATH = re.compile(r"/\S*?/heldapart-sandbox-\w+/\w+/(scratch/work/|scratch/|work/)?")


@dataclass(frozen=True)
class Plan:
    """What the processes of one run do."""

    mode: str
    """`plain`; `trace`, with probes; `scout`, which also lists calls; or `watch`."""
    units: Sequence[str] | None = None
    """The tests to run. None for all."""
    noise: int = 0
    """Above 0, the hash seed; and the heap and the clocks are disturbed."""
    intercepted: Sequence[str] = ()
    """The files whose public functions are watched."""
    only: Sequence[str] = ()
    """Functions to watch in their place, public or not, as `Class.method`."""
    changed: Sequence[int] = ()
    affected: Sequence[int] = ()
    near: Sequence[int] = ()
    classes: Sequence[str] = ()
    everything: bool = False
    doctests: Mapping[str, Any] = field(default_factory=dict)
    hints: Mapping[str, Any] = field(default_factory=dict)
    seed: str = ""
    sampled: Sequence[str] = ()
    """The tests from which arguments for methods are collected."""
    watch: Sequence[str] = ()
    explore: Mapping[str, float] = field(default_factory=dict)
    """The seconds to spend on new variants of each of these calls."""
    replay: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    shrink: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    patience: float = 0.5
    """Seconds of CPU for one variant."""
    apart: bool = False
    """Whether each variant gets a fork of its own."""
    describe: bool = False
    leave: bool = False
    """Whether to end after the last call that the plan names."""


@dataclass(frozen=True)
class Run:
    done: kit.Completed
    records: Mapping[str, list[dict[str, Any]]]
    """By kind."""
    files: Mapping[str, bytes]
    """What the command itself wrote."""

    @property
    def ending(self) -> str:
        """How it ended, with its last words."""
        said = (self.done.stderr.strip() or self.done.stdout.strip()).decode(errors="replace")
        lines = [line for line in said.splitlines() if any(map(str.isalnum, line))]
        errors = [line for line in lines if re.match(r"(E +)?\w*(Error|ERROR|error)\b", line)]
        errors += [line for line in lines if _COMPILER_ERROR.match(line)][:1]  # it says more
        last = kit.clip(without_paths((errors or lines or [""])[-1].removeprefix("E ")), 300)
        how = self.done.fault or f"exited with status {self.done.status}"
        return f"{how}: {last.rstrip('.')}" if last else how


class Version:
    """The baseline or a candidate. `kept` is compiled code from earlier runs, and grows."""

    def __init__(
        self,
        subject: kit.Subject,
        options: RepositoryOptions,
        seconds: float,
        kept: Mapping[str, bytes],
    ) -> None:
        self.subject, self._options, self._seconds = subject, options, seconds
        self.kept = dict(kept)
        self.files = {**subject.context, **subject.files}
        layout = Layout(options.roots)
        self.sources = [path for path in self.files if path.endswith(".py") and not is_test(path)]
        modules = (layout.module(path) for path in self.sources if layout.is_source(path))
        self._packages = sorted({module.partition(".")[0] for module in modules})

    def run(self, program: str, plan: Plan, seed: int = 0, seconds: float | None = None) -> Run:
        line = {
            TESTS: self._options.tests,
            WORKLOAD: (self._options.workload or "").replace("{seed}", str(seed)),
            DOCTESTS: f"python -m {_INSIDE}.doctests",
        }[program]
        named = {name.rpartition("/")[2] for name in shlex.split(line)} if program == TESTS else ()
        sources = [path for path in self.sources if "/" in path or path not in named]
        whole = vars(plan) | {"program": program, "sources": sources}
        files = {name: data for name, data in list(self.kept.items()) if name.startswith(CODE)}
        files |= {f"{OURS}/plan.json": json.dumps(whole).encode(), f"{CODE}.keep": b""}
        env = {"PYTHONHASHSEED": str(plan.noise), "HELDAPART_SEED": str(seed)}
        if program == TESTS:
            env["PYTEST_PLUGINS"] = f"{_INSIDE}.pytest_plugin"
            if plan.mode in ("scout", "watch"):
                env["PYTEST_ADDOPTS"] = "--assert=plain --tb=line"
        if program == WORKLOAD or (program == TESTS and plan.units == [TESTS]):
            env["HELDAPART_UNIT"] = program
        done = self.subject.with_files(inside_files() | files).run(
            f'{self._exports()} HELDAPART_PLAN="$PWD/{OURS}/plan.json"\n{line}',
            env=env,
            writable=True,
            loopback=True,
            seconds=min(self._seconds, seconds or self._seconds),
        )
        self.kept |= {name: data for name, data in done.files.items() if name.startswith(CODE)}
        written = {n: data for n, data in done.files.items() if not n.startswith(f"{OURS}/")}
        return Run(done, _records(done.files.get(f"{OURS}/records.jsonl", b"")), written)

    def time(self, line: str, seed: int) -> Run:
        """Run a command with nothing watching, and its modules compiled beforehand."""
        files = {
            name.removeprefix(BYTECODE).replace("@cache@", "__pycache__"): data
            for name, data in list(self.kept.items())
            if name.startswith(BYTECODE)
        }
        return self.shell(line.replace("{seed}", str(seed)), files, seed)

    def shell(self, line: str, files: Mapping[str, bytes] = {}, seed: int | None = None) -> Run:
        """Run a line in a copy with these files added. With a seed, it is measured."""
        start = f"{_SITE}/sitecustomize.py"
        done = self.subject.with_files({**files, start: inside_files()[start]}).run(
            f"{self._exports()}\n{line}",
            env={"HELDAPART_SEED": str(seed or 0)},
            writable=True,
            loopback=True,
            seconds=self._seconds,
            pin=seed is not None,
        )
        return Run(done, {}, done.files)

    def scripts(self, paths: Sequence[str]) -> list[str]:
        """Those of the files that the build runs."""
        return kit.build_scripts(self._options.build, paths)

    def ran_in_build(self, scripts: Sequence[str]) -> list[str]:
        line = f"{self._exports()}\n{self._options.build}"
        return sorted(kit.ran_in_build(self.subject, line, scripts, self._seconds))

    def with_files(self, files: Mapping[str, bytes]) -> "Version":
        return Version(self.subject.with_files(files), self._options, self._seconds, self.kept)

    def compile(self, paths: Sequence[str]) -> dict[str, bytes]:
        """Their bytecode, to be `kept`."""
        made = self.tool("bytecode", paths, {}).files if paths else {}
        return {name: data for name, data in made.items() if name.startswith(BYTECODE)}

    def tool(self, name: str, request: Any, files: Mapping[str, bytes]) -> kit.Completed:
        """Run one of our own programs, which imports nothing of the project."""
        start = f"import sys; sys.path.append({_SITE!r}); import {_INSIDE}.{name} as m; m.main()"
        done = self.subject.with_files(inside_files() | dict(files)).run(
            ["python", "-I", "-S", "-B", "-c", start],
            json.dumps(request),
            writable=name == "bytecode",
            seconds=self._seconds,
        )
        if done.fault or done.status:
            raise kit.Blocked(f"Reading the project's code {Run(done, {}, {}).ending}.")
        return done

    def _exports(self) -> str:
        roots = ":".join(f'"$PWD"/{shlex.quote(root)}' for root in self._options.roots)
        roots = roots.replace("/''", "")
        return (
            f'export PYTHONPATH="$PWD/{_SITE}":{roots} HELDAPART_ROOTS={roots} '
            f"HELDAPART_PACKAGES={shlex.quote(' '.join(self._packages))} "
            'HELDAPART_SCRATCH="${PWD%/*}"'
        )


def together(*jobs: Callable[[], T]) -> list[T]:
    """Two at a time: one for each side."""
    pool = ThreadPoolExecutor(2)
    try:
        return list(pool.map(lambda job: job(), jobs))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)  # an interrupt does not wait for them


def without_paths(text: str) -> str:
    return _SANDBOX_PATH.sub("", text)


@functools.cache
def inside_files() -> dict[str, bytes]:
    """Our own code for the sandbox, laid out as it is here so that its imports hold."""
    package = f"{_SITE}/{_INSIDE.replace('.', '/')}"
    files = {
        f"{package}/{file.name}": file.read_bytes()
        for file in sorted(Path(__file__).with_name("inside").glob("*.py"))
    }
    files[f"{_SITE}/sitecustomize.py"] = files.pop(f"{package}/sitecustomize.py")
    for folder in list(Path(package).parents)[:3]:
        files[f"{folder}/__init__.py"] = b""
    return files | kit.behaviour_files(package=f"{_SITE}/_heldapart/behaviour")


def _records(data: bytes) -> dict[str, list[dict[str, Any]]]:
    found = defaultdict(list)
    for line in data.splitlines():
        try:
            record = json.loads(line)
            found[record["kind"]].append(record)
        except (ValueError, TypeError, KeyError):  # its process was killed as it wrote
            continue
    return found
