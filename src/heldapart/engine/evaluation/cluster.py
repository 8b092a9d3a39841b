"""Proving on a Dask cluster.

A task names everything by κ. A worker that lacks an object says so, is sent it, and keeps it. It
gets the harness with its witnesses and each attempt's seed, and never the run's secret or the key.
A task that is run twice, because its worker died, meets the same witnesses, and only the engine
writes verdicts; so nothing is counted twice.
"""

import atexit
import contextlib
import functools
import logging
import os
import secrets
import threading
from collections import OrderedDict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from heldapart.attestation.canonical import body, digest
from heldapart.core import plain
from heldapart.core.candidate import Candidate
from heldapart.core.cases import Case
from heldapart.core.errors import BadInput, Blocked, HeldapartError, MissingExtra
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.evaluator import Evaluator
from heldapart.engine.evaluation.examples import Screened
from heldapart.engine.evaluation.toolchain import named
from heldapart.engine.evaluation.witnesses import Job
from heldapart.gap.acceptance import Evidence
from heldapart.gap.sources import Bank
from heldapart.ledger.store import Ledger
from heldapart.sandbox.folders import TemporaryFolder

PROTOCOL = 3
_CONNECT_SECONDS = 10
_NO_WORKER_SECONDS = 60
_FETCH_SECONDS = 600
_MOST_FETCHES = 50
_KEPT_HARNESSES = 4

Blobs = dict[str, bytes]


class ClusterExecutor:
    """The engine's side."""

    width = 64

    def __init__(self, address: str, evaluator: Evaluator, ledger: Ledger, unsafe: bool) -> None:
        try:
            import distributed
        except ImportError:
            raise MissingExtra.of("dask", "--cluster") from None
        if not evaluator.gate.runs_candidate:
            raise BadInput("This gate runs no candidate, so --cluster has nothing to do.")
        self._address, self._ledger = address, ledger
        logging.getLogger("distributed.client").setLevel(logging.CRITICAL)
        try:
            self._client: Any = distributed.Client(
                address, timeout=_CONNECT_SECONDS, set_as_default=False
            )  # type: ignore[no-untyped-call]
        except (ValueError, TypeError) as error:
            raise BadInput(f"--cluster {address}: {error}", "See docs/cluster.md.") from None
        except (OSError, RuntimeError) as error:
            raise Blocked(f"No Dask scheduler answers at {address}: {error}") from None
        harness, source = evaluator.harness, evaluator.source
        setting = {
            "protocol": PROTOCOL,
            "harness": harness.kappa,
            "baseline": harness.baseline.kappa,
            "shown": sorted(source.shown) if isinstance(source, Bank) else [],
            "hidden": [str(path) for path in (*harness.hidden, ledger.folder)],
            "trusted": harness.trusted,
            "unsafe": unsafe,
            "python": str(harness.python.executable),
            "python_version": harness.python.minor_version,
            "toolchain": evaluator.toolchain,
        }
        self._setting = body(setting)

    def screen(self, candidate: Candidate, retired: Sequence[Case]) -> Screened:
        blobs: Blobs = {}
        cases = [plain.dumps(case.as_dict()) for case in retired]
        task = {"step": "screen", "built": _pack(Screened(candidate), blobs), "retired": cases}
        return Screened(candidate, **self._do(task, blobs, sent=blobs))

    def test(self, job: Job) -> Evidence:
        blobs: Blobs = {}
        task: dict[str, Any] = {"step": "look", "seed": job.seed, "level": job.level}
        task["would_win"] = job.would_win
        task["built"] = _pack(job.screened, blobs)
        task["incumbent"] = job.incumbent and _pack(job.incumbent, blobs)
        return Evidence.from_dict(self._do(task, blobs, sent={}))

    def close(self) -> None:
        with contextlib.suppress(Exception):
            self._client.close(timeout=2)

    def _do(self, task: dict[str, Any], blobs: Blobs, sent: Blobs) -> dict[str, Any]:
        blobs = {**blobs, digest(self._setting): self._setting}
        task["setting"], worker = digest(self._setting), None
        for _ in range(_MOST_FETCHES):
            answer = self._submit(task, sent, worker)
            if "blocked" in answer:
                raise Blocked(f"On the worker {answer['worker']}: {answer['blocked']}")
            if "done" in answer:
                return dict(answer["done"])
            worker = answer["worker"]
            sent = {
                n: blobs[n] if n in blobs else self._ledger.get_bytes(n) for n in answer["missing"]
            }
        raise Blocked("The cluster's workers keep losing the objects that they are sent.")

    def _submit(self, task: Mapping[str, Any], sent: Blobs, worker: str | None) -> dict[str, Any]:
        where = {"workers": [worker], "allow_other_workers": True} if worker else {}
        try:
            future = self._client.submit(
                _Call(task, sent), key=f"heldapart-{secrets.token_hex(16)}", **where
            )
            # Not by polling `result`: a time-out that falls while it fetches breaks inside Dask.
            done, idle = threading.Event(), 0
            future.add_done_callback(lambda _: done.set())
            while not done.wait(1):
                if self._client.status != "running":
                    raise OSError("the scheduler is gone")
                idle = 0 if self._client.nthreads() else idle + 1
                if idle > _NO_WORKER_SECONDS:
                    raise OSError("it has no workers")
            return dict(future.result(timeout=_FETCH_SECONDS))
        except Exception as error:
            why = f"{type(error).__name__}: {error}".rstrip(".")
            raise Blocked(
                f"The cluster at {self._address} could not prove: {why}.",
                "Resume with --cluster, or without it to prove here.",
            ) from None


def _pack(screened: Screened, blobs: Blobs) -> dict[str, Any]:
    for data in (*screened.candidate.files.values(), *screened.product.values()):
        blobs[digest(data)] = data
    trees = [screened.candidate.tree, Candidate(screened.product).tree]
    return {"trees": trees, "metrics": screened.metrics}


# The worker's side


class _Missing(Exception):
    pass


class _Call:
    """One opaque object, so that Dask reads no task or key into a candidate's data."""

    def __init__(self, task: Mapping[str, Any], sent: Blobs) -> None:
        self.task, self.sent = task, sent

    def __call__(self) -> dict[str, Any]:
        from distributed import get_worker

        answer: dict[str, Any] = {"worker": get_worker().address}
        try:
            with _starting:
                site = _site()
            return answer | {"done": site.do(self.task, self.sent)}
        except _Missing as missing:
            return answer | {"missing": missing.args[0]}
        except HeldapartError as error:
            return answer | {"blocked": str(error)}


class _Site:
    """One worker process's objects and harnesses."""

    def __init__(self) -> None:
        self.folder = TemporaryFolder()
        self.store = Ledger(self.folder.path)
        self.store.skip_syncing()
        self.evaluators: OrderedDict[str, Evaluator] = OrderedDict()
        # Proofs take turns: one could be a timing, and each spreads over the idle cores anyway.
        self.turn = threading.Lock()
        atexit.register(self.folder.close)

    def do(self, task: Mapping[str, Any], sent: Blobs) -> dict[str, Any]:
        with self.turn:
            for data in sent.values():
                self.store.put_bytes(data)
            packed = [task["built"], *filter(None, [task.get("incumbent")])]
            names = [n for p in packed for tree in p["trees"] for n in tree["files"].values()]
            self.need([task["setting"], *names])
            evaluator = self.evaluator(task["setting"])
            screened, *rival = map(self.unpack, packed)
            if task["step"] == "look":
                job = Job(screened, task["seed"], task["level"], next(iter(rival), None))
                return evaluator.test(replace(job, would_win=task["would_win"])).to_dict()
            retired = [Case.of(plain.loads(text)) for text in task["retired"]]
            found = vars(evaluator.screen(screened.candidate, retired))
            return {key: value for key, value in found.items() if key != "candidate"}

    def need(self, names: Iterable[str]) -> None:
        if missing := sorted({name for name in names if not self.store.has(name)}):
            raise _Missing(missing)

    def unpack(self, packed: Mapping[str, Any]) -> Screened:
        candidate, product = (Candidate.of_tree(t, self.store.get_bytes) for t in packed["trees"])
        return Screened(candidate, product.files, packed["metrics"])

    def evaluator(self, name: str) -> Evaluator:
        if name not in self.evaluators:
            setting = self.store.get(name)
            if setting["protocol"] != PROTOCOL:
                raise Blocked("It runs another version of heldapart.")
            self.need([setting["harness"], setting["baseline"]])
            record = self.store.get(setting["harness"])
            self.need([record["context"], *record["files"].values(), *record["private"].values()])
            trees = [self.store.get(each) for each in (record["context"], setting["baseline"])]
            self.need(blob for each in trees for blob in each["files"].values())
            python = setting["python"] if os.path.exists(setting["python"]) else None
            harness = Harness.provision(self.store, setting["harness"], setting["baseline"], python)
            if (version := harness.python.minor_version) != setting["python_version"]:
                harness.close()
                raise Blocked(
                    f"It has Python {version} for candidates, and this run uses "
                    f"{setting['python_version']}.",
                    f"Install that at {setting['python']}, or start the worker in its environment.",
                )
            harness.trusted = setting["trusted"]
            harness.hidden += [self.folder.path, *map(Path, setting["hidden"])]
            shown = frozenset(setting["shown"])
            harness.signed_tools = setting["toolchain"]
            evaluator = Evaluator(harness, None, lambda *_: shown, unsafe=setting["unsafe"])
            for ours, theirs in zip(evaluator.toolchain, setting["toolchain"], strict=False):
                if ours != theirs:
                    evaluator.close()
                    harness.close()
                    raise Blocked(f"It has {named(ours)}, and this run uses {named(theirs)}.")
            self.evaluators[name] = evaluator
            if len(self.evaluators) > _KEPT_HARNESSES:
                _, oldest = self.evaluators.popitem(last=False)
                oldest.close()
                oldest.harness.close()
        self.evaluators.move_to_end(name)
        return self.evaluators[name]


_starting = threading.Lock()
_site = functools.cache(_Site)
