"""The `repository` gate: a project's own tests and workload, watched and varied on both sides."""

import os
import shlex
import threading
import time
import zlib
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any

from heldapart import kit

from . import cache, suite, workload
from .layout import Layout, is_fixed
from .optimizing import diagnosis, profiling
from .options import RepositoryOptions
from .proving import Baseline, Proving
from .runs import BYTECODE, Version, inside_files
from .suite import Results

_RESULTS = "results.json"
_HEAD_START = 2  # seconds, in which tests that cannot run at all have mostly said so


class RepositoryGate(kit.Gate):
    Options = RepositoryOptions
    census = True
    samples_cases = False
    uses_baseline = False
    portable = True
    caveat = (
        "The tests and the observer share a process with the candidate, so they "
        "find mistakes, and do not stop code that was written to deceive them."
    )
    options: RepositoryOptions

    def __init__(self, setup: kit.Setup) -> None:
        super().__init__(setup)
        self._layout = Layout(self.options.roots)
        self._baseline: Baseline | None = None
        self._products: dict[str, Mapping[str, bytes]] = {}
        self._timed: dict[str, Mapping[str, bytes]] = {}
        self._lock = threading.RLock()
        self._key = ""
        self._profiler = profiling.Profiler(self.options.workload or "", self._layout)

    def describe(self) -> str:
        text = f"The gate runs the tests as they are now (`{self.options.tests}`). "
        if self.options.workload:
            text += f"It times `{self.options.workload}`, whose output must stay the same. "
        if self.options.build:
            text += f"First it runs `{self.options.build}`. "
        return text + (
            "It compares each public call that reaches changed code with the original, on inputs "
            "that you do not see: values, types, order, exceptions and their messages, changes to "
            "arguments, shared objects, laziness and output. Every line that you add or delete "
            "has to be run by some check. Tests may not change."
        )

    def may_change(self, path: str) -> bool:
        # With one known candidate, any file may come; a search keeps to the package's code.
        is_code = not self._layout.is_around(path) or kit.build_scripts(self.options.build, [path])
        return not is_fixed(path) and bool(self.options.head or is_code)

    def cases(self, baseline: kit.Subject) -> None:
        """There are none, but here a baseline that cannot be checked is refused as bad input."""
        self.baseline(baseline)

    def warnings(self, baseline: kit.Subject, cases: Sequence[kit.Case]) -> Sequence[str]:
        line = self.options.workload
        if line and "{seed}" not in line:
            return ["The workload takes no {seed}, so the gain was measured on one fixed input."]
        return ()

    def build(self, candidate: kit.Subject) -> Mapping[str, bytes]:
        if not self.options.build:
            return {}
        name = candidate.candidate.kappa
        if name not in self._products:
            with kit.step("running the build command"):
                version = self._version(candidate, {})
                run = version.shell(self._newest(candidate) + self.options.build)
            if run.done.fault or run.done.status:
                raise kit.CandidateFault(f"the build `{self.options.build}` {run.ending}")
            if name != self.setup.baseline.kappa:
                return run.files
            self._products[name] = run.files
        return self._products[name]

    def prove(self, candidate: kit.Subject, baseline: kit.Subject, draw: kit.Draw) -> kit.Proof:
        known = self.baseline(baseline)
        had = len(known.version.kept)
        version = self._version(candidate, known.version.kept)
        proving = Proving(self.options, known, version, draw)
        try:
            proof = proving.proof()
        except (LookupError, TypeError, ValueError, zlib.error) as error:
            # The candidate can write in the records. Even so, this shows no difference.
            return proving.ends("unknown", f"the records of the checks cannot be read: {error!r}")
        if len(known.version.kept) > had:
            self._remember(known.version, known.results)
        return proof

    def sample(
        self, candidate: kit.Subject, inputs: Sequence[Any], warm_up: Sequence[Any], seed: int
    ) -> tuple[kit.Metrics, Sequence[kit.Answer]]:
        run = self.timed(candidate).time(self.options.workload or self.options.tests, seed)
        if run.done.fault or run.done.status:
            raise kit.CandidateFault(f"the workload {run.ending}")
        return workload.usage(run), []

    def diagnose(self, parent: kit.Subject, finder: kit.Finder) -> kit.Diagnosis | None:
        if not (self.options.workload and self._baseline):
            return None
        measured = self._profiler.measure(self.timed(parent), self._baseline)
        return diagnosis.diagnose(measured, parent, finder, self.options, self.setup.python)

    def known_bad(self, cases: Sequence[kit.Case]) -> Mapping[str, kit.Candidate]:
        """None: each candidate's own reach shows that the checks ran its code."""
        return {}

    def baseline(self, subject: kit.Subject) -> Baseline:
        """The baseline's tests and workload, run once for each content and environment."""
        with self._lock:
            if self._baseline is None:
                self._baseline = self._prepare(subject)
            return self._baseline

    def timed(self, subject: kit.Subject) -> Version:
        """A version whose modules are compiled, ready for `Version.time`."""
        kept = self._baseline.version.kept if self._baseline else {}
        version = self._version(subject, {n: kept[n] for n in list(kept) if n.startswith(BYTECODE)})
        name, before = subject.candidate.kappa, self.setup.baseline.files
        with self._lock:
            if name not in self._timed:
                changed = [path for path, data in subject.files.items() if before.get(path) != data]
                fresh = version.compile([path for path in changed if path.endswith(".py")])
                self._timed = dict(list(self._timed.items())[-8:]) | {name: fresh}
            version.kept |= self._timed[name]
        return version

    def _newest(self, candidate: kit.Subject) -> str:
        """A line that writes the changed files again, so that no tracked product looks newer."""
        before = self.setup.baseline.files
        changed = [path for path, data in candidate.files.items() if before.get(path) != data]
        again = 'cat <"$f" >"$TMPDIR/f"; cat <"$TMPDIR/f" >"$f"'
        return f"sleep 0.02; for f in {shlex.join(changed)}; do {again}; done\n" if changed else ""

    def _prepare(self, subject: kit.Subject) -> Baseline:
        try:
            subject = subject.with_files(self.build(subject))
        except kit.CandidateFault as fault:
            raise kit.BadInput(
                f"On the base, {fault.message}.", "It runs in a sandbox with no network."
            ) from None
        self._key = self._name(subject)
        kept = cache.recall(self._key)
        stored = kept.pop(_RESULTS, None)
        version, line = self._version(subject, kept), self.options.workload

        def test() -> Results:
            if stored:
                return Results.from_bytes(stored)
            results = suite.run_baseline(version, self.options.tests, bool(line))
            self._remember(version, results)
            return results

        pool, due = ThreadPoolExecutor(1), time.monotonic() + _HEAD_START
        testing = pool.submit(test)
        pool.shutdown(wait=False)
        if line and not any(name.startswith(BYTECODE) for name in kept):
            sources = list(filter(self._layout.is_source, version.sources))
            version.kept.update(version.compile(sources))
        seconds = workload.check(version, line) if line else 0.0
        # With one known candidate, a long suite goes on while the candidate's tests run.
        if not self.options.head or wait([testing], max(0, due - time.monotonic())).done:
            testing.result()
        return Baseline(version, testing, seconds)

    def _remember(self, version: Version, results: Results) -> None:
        cache.remember(self._key, version.kept | {_RESULTS: results.to_bytes()})

    def _name(self, subject: kit.Subject) -> str:
        """The κ of all that the baseline's work depends on."""
        python = self.setup.python
        folders = [folder for folder in python.import_path if "-packages" in folder.name]
        installed = [sorted(os.listdir(folder)) for folder in folders if folder.is_dir()]
        files = {**subject.context, **subject.files, **inside_files()}
        options = self.options.model_dump(include={"tests", "build", "roots", "copies"})
        tools = [str(python.executable), python.version, installed]
        return kit.kappa([kit.Candidate(files).kappa, options, ascii(tools)])

    def _version(self, subject: kit.Subject, kept: Mapping[str, bytes]) -> Version:
        files = self.setup.baseline.files
        copies = {
            path: files[other] for path, other in self.options.copies.items() if other in files
        }
        return Version(subject.with_files(copies), self.options, self.setup.limits.total, kept)
