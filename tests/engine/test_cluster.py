"""A real Dask scheduler and workers on loopback, with TLS."""

import os
import subprocess
import sys
import threading
import time

import pytest
from support.harnesses import BASELINE, HONEST, MEMORISED, Script, harness

import heldapart
from heldapart.engine.evaluation import executors as workers
from heldapart.gap import seeds
from heldapart.ledger.store import Ledger
from heldapart.seats.swordsman.call import CallGate

distributed = pytest.importorskip("distributed")
dask = pytest.importorskip("dask")

SCHEDULER = """
import asyncio, distributed
async def main():
    async with distributed.Scheduler(
        host="127.0.0.1", port=0, protocol="tls", dashboard=False, dashboard_address="127.0.0.1:0"
    ) as scheduler:
        print(scheduler.address, flush=True)
        await scheduler.finished()
asyncio.run(main())
"""
WORKER = """
import asyncio, distributed, sys
async def main():
    async with distributed.Worker(
        sys.argv[1], host="127.0.0.1", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0"
    ) as worker:
        print(worker.address, flush=True)
        await worker.finished()
asyncio.run(main())
"""
# While the file `trap` exists, a worker that draws says so and waits to be killed.
TRAPPED = """
import os, time
def witness(rng):
    if os.environ.get("IS_WORKER") and os.path.exists({trap!r}):
        os.remove({trap!r})
        open({trap!r} + "." + str(os.getpid()), "w").close()
        time.sleep(3)
    return {{"input": [rng.randrange(10**8, 10**9)]}}
"""


@pytest.fixture
def cluster(tmp_path):
    made = distributed.Security.temporary()
    (tmp_path / "cert.pem").write_text(made.tls_ca_file)
    (tmp_path / "key.pem").write_text(made.tls_client_key)
    pair = {"cert": str(tmp_path / "cert.pem"), "key": str(tmp_path / "key.pem")}
    config = {"require-encryption": True, "tls.ca-file": pair["cert"]}
    for role in ("client", "worker", "scheduler"):
        config |= {f"tls.{role}.{part}": path for part, path in pair.items()}
    config = {f"distributed.comm.{key}": value for key, value in config.items()}
    env = os.environ | {
        "DASK_" + key.upper().replace(".", "__").replace("-", "_"): str(value)
        for key, value in config.items()
    }
    processes = []

    def start(script, *words):
        folder = tmp_path / f"machine{len(processes)}"
        folder.mkdir()
        own = {"HELDAPART_HOME": str(folder / "home"), "TMPDIR": str(folder), "IS_WORKER": "1"}
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL, "text": True}
        command = [sys.executable, "-c", script, *words]
        processes.append(subprocess.Popen(command, env=env | own, cwd=folder, **streams))
        return processes[-1]

    try:
        address = start(SCHEDULER).stdout.readline().strip()
        for worker in [start(WORKER, address) for _ in range(2)]:
            assert worker.stdout.readline().startswith("tls://127.0.0.1")
        with dask.config.set(config):
            yield address, processes
    finally:
        for process in processes:
            process.kill()
            process.communicate()


def outcomes(done):
    return [(a["verdict"], a["reason"], a["metrics"]) for a in heldapart.attempts(done.run)]


def kill_when_trapped(trap, choose):
    def wait():
        while not (marks := list(trap.parent.glob("trap.*"))):
            time.sleep(0.02)
        marks[0].unlink()
        choose(int(marks[0].suffix[1:])).kill()

    trap.touch()
    threading.Thread(target=wait, daemon=True).start()


def test_the_same_verdicts_as_here_though_a_worker_and_the_scheduler_die(
    cluster, tmp_path, monkeypatch
):
    address, processes = cluster
    trap, secret = tmp_path / "trap", "5e" * 32
    folder = harness(tmp_path / "h", {"make.py": TRAPPED.format(trap=str(trap))})
    offers = ("def solve(:", MEMORISED, BASELINE, HONEST)
    monkeypatch.setattr(seeds, "new_secret", lambda: secret)
    here = outcomes(heldapart.run(folder, Script(*offers), "all"))
    assert [verdict for verdict, *_ in here] == ["failed", "mirage", "validated", "validated"]

    def sabotage(event):
        if event.kind == "attempt" and event.data["id"] == "2.1":
            kill_when_trapped(trap, lambda pid: next(p for p in processes if p.pid == pid))
        elif event.kind == "attempt" and event.data["id"] == "4.1":
            kill_when_trapped(trap, lambda pid: processes[0])

    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "other home"))
    blocked = heldapart.run(folder, Script(*offers), "all", cluster=address, watch=sabotage)
    assert (blocked.status, outcomes(blocked)) == ("blocked", here[:3])
    assert sum(process.poll() == -9 for process in processes) == 2
    done = heldapart.resume(blocked.run, Script(*offers))
    assert outcomes(done) == here
    with Ledger() as ledger:
        assert [e.data["number"] for e in ledger.events(done.run, kinds=["attempt"])] == [1, 2, 3]
    kept = b"".join(p.read_bytes() for p in tmp_path.glob("machine*/*/ledger.db*"))
    assert BASELINE.encode() in kept
    assert secret.encode() not in kept
    assert b"PRIVATE KEY" not in kept


SLOW_JUDGE = """
import os
from heldapart.kit import Gate
class Where(Gate):
    def measure(self, candidate):
        return {"process": os.getpid()}
"""


@pytest.mark.skipif(workers.cores() < 2, reason="needs two cores")
def test_a_gate_that_is_slow_in_python_gets_further_processes(tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "_HEAVY", 0)
    gate = {"class": "gate.py:Where", "call": "solution:solve"}
    folder = harness(tmp_path, {"gate.py": SLOW_JUDGE}, gate=gate, finders=4)
    slow = "import time; time.sleep(0.05)\n" + HONEST
    done = heldapart.run(
        folder, lambda b: slow + "#" * (20 - 4 * b.round - b.finder.index), "all", 2
    )
    assert sum(done.verdicts.values()) == 8 and done.verdicts.keys() <= {"validated", "no-gain"}
    assert len({a["metrics"]["process"] for a in heldapart.attempts(done.run)}) == 2


@pytest.mark.skipif(workers.cores() < 2, reason="needs two cores")
def test_a_slow_draw_is_spread_over_the_cores_and_keeps_its_order(tmp_path):
    nap = "import time\ndef solve(n):\n    time.sleep(0.002)\n    return {}\n"
    honest, constant = (
        nap.format("sum(map(int, str(n)))"),
        nap.format("-1 if n > 999 else sum(map(int, str(n)))"),
    )
    folder = harness(tmp_path, {"solution.py": honest + "#" * 99}, gap={"draw": 150})
    done = heldapart.run(folder, Script(constant, honest), "all")
    assert done.verdicts == {"mirage": 1, "validated": 1}


@pytest.mark.skipif(workers.cores() < 2, reason="needs two cores")
def test_the_baselines_effects_are_read_on_several_cores_too(tmp_path, monkeypatch):
    running, most, complete = [], [], CallGate.complete

    def counted(gate, baseline, cases):
        running.append(None)
        most.append(len(running))
        try:
            return complete(gate, baseline, cases)
        finally:
            running.pop()

    monkeypatch.setattr(CallGate, "complete", counted)
    code = "import time\ndef solve(n):\n    time.sleep(0.004)\n    print({})\n"
    code += "    return sum(map(int, str(n)))\n"
    files, gate = (
        {"solution.py": code.format("n") + "#" * 99},
        {"call": "solution:solve", "hunt": 0},
    )
    files["make.py"] = (
        "def witness(rng):\n    n = rng.randrange(10**8, 10**9)\n"
        "    return {'input': [n], 'expected': sum(map(int, str(n)))}\n"
    )
    folder = harness(tmp_path, files, gap={"draw": 150}, gate=gate)
    script = Script(code.format("n if n < 999 else 0"), code.format("n"))
    assert heldapart.run(folder, script, "all").verdicts == {"mirage": 1, "validated": 1}
    assert max(most) > 1
