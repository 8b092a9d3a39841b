"""The same uses of heldapart, played once for a release's record and again by the tests."""

import contextlib
import json
import re
import shutil
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from pathlib import Path

from release.surface import events, fields, memory, query
from support import cli, write
from support.harnesses import BASELINE, HONEST, MEMORISED, harness, prove

import heldapart

LOOP = (
    "def solve(n):\n    t = 0\n    while n:\n        t += n % 10\n        n //= 10\n    return t\n"
)
SHORTEST = "solve=lambda n:sum(map(int,str(n)))\n"
OWN_GATE = """from heldapart import kit


class Digits(kit.Gate):
    def ask(self, subject, inputs):
        return subject.calls("solution:solve", inputs)
"""
ROUNDS = [
    [MEMORISED, LOOP, "def solve(n):\n    return 0\n"],
    [BASELINE + "# longer\n", "def solve(:\n", None],
    [HONEST, None, SHORTEST],
]
FINDERS = ("one", "two", "three")


def harnesses(work):
    """One of each kind of witness source, and one with a gate of its own."""
    small = {"solution.py": BASELINE}
    return {
        "generator": harness(work / "generator", small),
        "bank": harness(work / "bank", small, bank=90),
        "own gate": harness(
            work / "own", small | {"gate.py": OWN_GATE}, gate={"class": "gate.py:Digits"}
        ),
    }


def team(brief):
    """A Mage for three finders."""
    if brief.round > len(ROUNDS):
        return None
    return ROUNDS[brief.round - 1][brief.finder.index]


def park(folder):
    """A run that has played two rounds and waits for a decision in its third."""
    files = {"solution.py": BASELINE + "# padding\n"}
    finders = [{"name": name} for name in FINDERS]
    harness(folder, files, name="parked", finders=finders, stop={"rounds": 4, "dry": 9})
    run = heldapart.run(folder, team, "pause").run
    for _ in ROUNDS[:-1]:
        for one in heldapart.pending(run):
            heldapart.decide(run, one.id, heldapart.Decision(one.id != "2.2", "it is cut short"))
        heldapart.resume(run, team, "pause")
    return run


def identities(home, folders):
    """The names that a wrong candidate leaves in the ledger, for each harness."""
    found = {}
    for name, folder in folders.items():
        before = memory(home, "seen") if (home / "ledger.db").exists() else {}
        proved = prove(folder, MEMORISED)
        assert proved.verdict == "mirage", proved.reason
        opened = events(home, proved.run)[0][2]
        ((key, attempt),) = (one for one in memory(home, "seen").items() if one[0] not in before)
        found[name] = {
            "harness": opened["harness"],
            "baseline": opened["baseline"],
            "account": opened["account"],
            "seen": key,
            **{f"terms.{term}": value for term, value in attempt["terms"].items()},
        }
    return found


def event_fields(home, run):
    """The fields of each kind of event in a run, and the events' keys, such as `1.2`."""
    found = {}
    for kind, key, data in events(home, run):
        found.setdefault(kind, set()).update(fields(data), [f"key {key}"])
    ((state,),) = query(home, "SELECT state FROM runs WHERE run = ?", run)
    return found | {"the cached state": fields(json.loads(state))}


def command_fields(sample, work):
    """The JSON fields of the commands, used on a copy of a release's sample, which is the home."""
    found = {}

    def do(label, *words):
        ran = cli(*label.split(), *words, "--json")
        assert "error" not in ran.json or label == "nonsense", ran.err
        found.setdefault(label, set()).update(fields(ran.json), [f"exit status {ran.code}"])
        return ran.json

    about = json.loads((sample / "about.json").read_bytes())
    folder = harness(work / "digits", {"solution.py": BASELINE}, gap={"draw": 120})
    offers = write(work / "offers", {"1.py": HONEST})
    for label in ("--help", "--version", "list", "status", "log", "fsck", "key", "nonsense"):
        do(label)
    do("key trust", about["colleague"], "--name", "A colleague")
    do("key untrust", about["colleague"])
    do("new", work / "made")
    do("check", folder)
    do("run --dry-run", folder, "--mage", f"files:{offers}")
    run = do("run", folder, "--mage", f"files:{offers}", "--approve", "pause")["run"]
    do("review", run)
    do("review --accept-all", run)
    kappa = do("resume", run, "--approve", "all")["best"]["kappa"]
    do("show", run)
    do("show", kappa)
    do("prove", folder, write(work, {"shortest.py": SHORTEST}) / "shortest.py")
    other = write(work / "other", {"1.py": SHORTEST})
    do("compare", folder, f"--mage=files:{offers}", f"--mage=files:{other}", "--approve", "all")
    do("apply", kappa)
    do("export", kappa)
    do("export --format bundle", kappa, "-o", work / "result.zip")
    do("verify", work / "result.zip")
    do("import", work / "result.zip")
    do("kappa", sample / "about.json")
    do("myterms status")
    do("myterms offer", about["terms"])
    do("myterms forge", about["terms"])
    with contextlib.chdir(write(work / "book", {"ferry.md": "# Ferry\n\nAt dawn — or not.\n"})):
        do("audit init")
        manifest = work / "book/manifest.yaml"  # only release 1's starter bans the em-dash
        manifest.write_text(manifest.read_text().replace("banned: []", "banned: [—]"))
        for label in ("check", "intake --check AP-STY-001", "triage --accept 1"):
            do(f"audit {label}")
        for label in ("plan", "cycle", "status", "verify", "agent --sample", "coverage --sample"):
            do(f"audit {label}")
        do("audit meta report . --reports ../reports --system desk")
        do("audit meta build --reports ../reports --system desk")
    return found


def route_fields(sample):
    """The status and the JSON fields of the console's routes, served by `heldapart console`."""
    about = json.loads((sample / "about.json").read_bytes())
    run, kappa = about["parked"], about["result"]
    decision = {"run": run, "id": "3.1", "accept": True}
    requests = [
        ("/", None),
        *((f"/api/{name}", None) for name in ("pulse", "runs", "pending", "records")),
        *((f"/api/{name}", None) for name in ("comparisons", "places", "critiques")),
        (f"/api/run?run={run}", None),
        (f"/api/proposal?run={run}&id=1.2", None),
        (f"/api/record?kappa={kappa}", None),
        (f"/api/verify?kappa={kappa}", None),
        (f"/api/download?kappa={kappa}&format=result", None),
        ("/api/place?panel=audit&id=none", None),
        ("/api/check", json.loads(heldapart.export(kappa, "result"))),
        ("/api/decide", decision),
        ("/api/decide", decision),
        ("/api/resume", {"run": about["done"]}),
        ("/api/triage", {"panel": "audit", "place": "none", "id": "none", "accept": True}),
    ]
    found = {}
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with _console() as (address, token):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        for path, body in requests:
            data = body and json.dumps(body).encode()
            try:
                answer = opener.open(urllib.request.Request(address + path, data, headers))
            except urllib.error.HTTPError as error:
                answer = error
            with answer:
                got = fields(json.load(answer)) if path != "/" else set()
            label = f"{'POST' if body else 'GET'} {path.partition('?')[0]}"
            found.setdefault(label, set()).update(got, [f"status {answer.status}"])
    return found


@contextlib.contextmanager
def _console():
    command = [sys.executable, "-m", "heldapart", "console", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        try:
            url = json.loads(process.stdout.readline())["url"]
            yield re.fullmatch(r"(http://127\.0\.0\.1:\d+)/\?token=(.*)", url).groups()
        finally:
            process.send_signal(signal.SIGTERM)


def opened_copy(sample, work):
    """A copy of a sample that may be changed. Git does not keep the key's mode."""
    copy = Path(shutil.copytree(sample, work / "sample"))
    (copy / "home/key.pem").chmod(0o600)
    return copy
