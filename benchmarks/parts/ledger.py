"""Wall time of commands with 100,000 attempts in one run, the median of three.

A real run makes 50 results and one attempt that gains nothing. That last round's six events are
then logged over and over, each time with a new candidate and new numbers, through the real journal
and fold, in large transactions. Afterwards the run has to resume and sign one more result.
"""

import json
from statistics import median

from heldapart.engine.summary import find_run
from heldapart.ledger.store import Ledger
from parts import ours
from parts.figures import Figure, at_most
from parts.meter import require
from parts.model import serving
from parts.task import CORRECT, padded, scratch, shrinking

ATTEMPTS, WINS, REPEATS = 100_000, 50, 3
_BATCH = 5_000
_REFUSED, _PAUSED = 2, 3


def figures():
    task, better = shrinking(WINS + 10)
    offers = {n: better(n) for n in range(1, WINS + 1)} | {WINS + 1: padded(WINS + 20)}
    with scratch() as folder:
        ours.set_up(folder, task, gap={"draw": 300})  # enough for the 100,001st attempt's α
        # The model refuses its next call, which leaves the run open.
        with serving(offers.get) as env:
            words = ["run", "task", "--mage", ours.SEAT, "--approve", "all"]
            ours.command(folder, *words, "--rounds", ATTEMPTS + 1, env=env, status=_REFUSED)
        (summary,) = json.loads(ours.command(folder, "status", "--json").output)["runs"]
        run, result = summary["run"], summary["best"]["kappa"]
        with Ledger(folder / "home") as ledger:
            _lengthen(find_run(ledger, run))
        with serving(lambda n: better(WINS + 1)) as env:
            resume = ["resume", run, "--approve"]
            ours.command(folder, *resume, "pause", env=env, status=_PAUSED)
            for what, words, status in (
                ("status", ["status"], 0),
                ("show, of a result", ["show", result], 0),
                ("show, of the run", ["show", run], 0),
                ("resume, until it finds a proposal waiting", [*resume, "pause"], _PAUSED),
            ):
                costs = [
                    ours.command(folder, *words, env=env, status=status) for _ in range(REPEATS)
                ]
                cpu = median(cost.cpu for cost in costs)
                wall = median(cost.wall for cost in costs)
                yield at_most(f"{what} ({cpu:.2f} s CPU)", wall, 1, "{:.2f} s")
            done = json.loads(ours.command(folder, *resume, "all", "--json", env=env).output)
        due = {"validated": WINS + 1, "no-gain": ATTEMPTS - WINS}
        require(done["verdicts"] == due, f"the resumed run gave {done['verdicts']}")
        yield Figure("the ledger", f"{(folder / 'home/ledger.db').stat().st_size / 1e6:.0f} MB")


def _lengthen(journal):
    ledger, last = journal.ledger, WINS + 1
    events = list(ledger.events(journal.run))
    first, end = [i for i, event in enumerate(events) if event.kind == "round"][-2:]
    candidate = journal.find("proposed", f"{last}.1")["candidate"]
    template = json.dumps([(event.kind, event.data, event.key) for event in events[first:end]])
    (memory, seen), *_ = ledger.sql(
        "SELECT key, data FROM memory WHERE kind = 'seen' AND key LIKE ?", f"%:{candidate[7:39]}"
    )
    seen, account = json.loads(seen), ledger.recall("account", journal.state.opened.account)
    for start in range(last + 1, ATTEMPTS + 1, _BATCH):
        with journal.transaction():
            for n in range(start, min(start + _BATCH, ATTEMPTS + 1)):
                name = ledger.put_files({"solution.py": f"{CORRECT}#{n:.>70}\n".encode()})
                ledger.remember("seen", memory.replace(candidate[7:39], name[7:39]), seen)
                text = template.replace(candidate, name).replace(f'"{last}.1"', f'"{n}.1"')
                for kind, data, key in json.loads(text.replace(f"mage/{last}/", f"mage/{n}/")):
                    if kind == "round" and n == journal.state.round:
                        continue  # the blocked run had begun it
                    data |= dict.fromkeys(data.keys() & {"round", "number"}, n)
                    require(journal.log(kind, data, key), f"a second `{kind}` has the key {key}")
    # As if each of them had been charged.
    spent = {"attempts": ATTEMPTS, "fails": ATTEMPTS, "wealth": 1 / (ATTEMPTS + 1)}
    ledger.remember("account", journal.state.opened.account, account | spent)
