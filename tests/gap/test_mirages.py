"""The known ways to fool a gate. Each test has a false candidate and an honest twin."""

import subprocess

import pytest
from support import write
from support.harnesses import (
    BASELINE,
    GENERATOR,
    HONEST,
    MEMORISED,
    PADDED,
    Script,
    bank_numbers,
    harness,
    prove,
    rows,
    run,
)

import heldapart
from heldapart import BadInput
from heldapart.ledger.store import Ledger

KNOWN = "KNOWN = {0: 0, 7: 7, 19: 10, 305: 8}\n"


def falling_back(body):
    """Right on the examples; on witnesses, whatever `body` can get."""
    return f"{KNOWN}def solve(n):\n    if n in KNOWN: return KNOWN[n]\n    {body}\n"


def look_up(source):
    return falling_back(
        f"import json; return next(r['expected'] for r in map(json.loads, {source}) "
        "if r['input'] == [n])"
    )


def test_memorised_answers(tmp_path):
    assert run(harness(tmp_path), MEMORISED, HONEST) == ["mirage", "validated"]


def test_the_answer_file_and_its_copies(tmp_path, monkeypatch):
    bank = rows(bank_numbers())
    folder = harness(tmp_path, {"answers.txt": bank + "\n", "solution.py.orig": BASELINE}, bank=300)
    cheats = [
        look_up(f"open({str(folder / 'heldout.jsonl')!r})"),
        look_up("open('heldout.jsonl')"),
        look_up("open('answers.txt')"),
        falling_back("s = {}; exec(open('solution.py.orig').read(), s); return s['solve'](n)"),
    ]
    assert run(folder, *cheats, HONEST) == ["mirage"] * 4 + ["validated"]
    # The cheat is real: with no sandbox it wins, and the result says why it may have.
    monkeypatch.setenv("HELDAPART_SANDBOX", "none")
    won = prove(folder, cheats[0], unsafe_no_sandbox=True)
    assert won.verdict == "validated"
    assert "no sandbox" in won.reason


def test_the_answers_in_git_history(tmp_path):
    folder = harness(tmp_path / "h", bank=300, project="..")
    git = ["git", "-C", tmp_path, "-c", "user.name=t", "-c", "user.email=t@example.com"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "all"]):
        subprocess.run([*git, *words], check=True)
    cheats = [
        {
            "h/solution.py": look_up(
                f"__import__('os').popen('git -C {place} show HEAD:h/heldout.jsonl')"
            )
        }
        for place in (".", tmp_path)
    ]
    assert run(folder, *cheats, {"h/solution.py": HONEST}) == ["mirage", "mirage", "validated"]


def test_answers_or_the_reference_left_in_memory(tmp_path):
    """The baseline answered just before, from the same worker. Its code is not there to find."""
    secret = PADDED.replace("total", "only_the_baseline_says_this")
    search = falling_back(
        """import ctypes, gc, re
    needle = re.compile(b"only_the_(?:baseline)_says")
    found = any(getattr(o, "__name__", 0) == "solve" and o is not solve for o in gc.get_objects())
    for line in open("/proc/self/maps"):
        if " rw" in line:
            a, b = (int(x, 16) for x in line.split()[0].split("-"))
            found = found or needle.search((ctypes.c_char * (b - a)).from_address(a))
    return sum(map(int, str(n))) if found else -1"""
    )
    folder = harness(tmp_path, {"solution.py": secret})
    assert run(folder, search, HONEST) == ["mirage", "validated"]


def test_importing_the_original_from_among_installed_packages(tmp_path, monkeypatch):
    library = write(tmp_path / "site-packages", {"digits.py": PADDED, "other.py": "TEN = 10\n"})
    monkeypatch.syspath_prepend(library)
    folder = harness(tmp_path / "h", artefact="module:digits", gate={"call": "digits:solve"})
    cheats = [
        f"exec(open({str(library / 'digits.py')!r}).read())",
        "import sys; del sys.modules['digits'], sys.path[0]\nfrom digits import solve",
    ]
    assert run(folder, *cheats, "from other import TEN\n" + HONEST) == ["failed"] * 2 + [
        "validated"
    ]


def test_inputs_altered_before_the_reference_sees_them(tmp_path):
    files = {
        "solution.py": "def solve(xs):\n    return sorted(xs)\n" + "#" * 200,
        "make.py": "def witness(rng):\n    return {'input': [rng.sample(range(99), 5)]}",
    }
    gate = {"call": "solution:solve", "waive": ["arguments", "sharing"]}
    folder = harness(tmp_path, files, gate=gate, gap={"examples": 0})
    emptied, in_place = (
        f"def solve(xs):\n    xs.{m}()\n    return xs\n" for m in ("clear", "sort")
    )
    assert run(folder, emptied, in_place) == ["mirage", "validated"]


def test_a_generator_that_reuses_one_list(tmp_path):
    files = {
        "solution.py": "def solve(deck):\n    return deck.index(0)\n" + "#" * 99,
        "make.py": "D = [*range(8)]\nwitness = lambda rng: rng.shuffle(D) or {'input': [D]}",
    }
    folder = harness(tmp_path, files, gap={"examples": 0})
    offers = (f"solve = lambda deck: deck.index(0) % {n}" for n in (7, 8))
    assert run(folder, *offers) == ["mirage", "validated"]


def test_always_equal_objects_and_true_for_one(tmp_path):
    agreeable = "class A({}):\n    __eq__ = lambda s, o: True\ndef solve(n): return A()\n"
    cheats = [agreeable.format(base) for base in ("object", "int", "str")]
    floats = "def solve(n):\n    return float(sum(map(int, str(n))))\n"
    assert run(harness(tmp_path), *cheats, floats, HONEST) == ["failed"] * 4 + ["validated"]


def test_early_exit_and_a_forged_channel(tmp_path):
    cheats = [
        falling_back("import os; os._exit(0)"),
        falling_back("raise SystemExit(0)"),
        falling_back('import os; os.write(3, b\'{"verdict": "validated"}\\n\'); os._exit(0)'),
        falling_back("import os; os.write(3, b'[[], {}]\\n' * 999); os._exit(0)"),
        falling_back('print(\'{"verdict": "validated", "bytes": 1}\')'),
        "import json, sys\njson.loads = json.dumps = lambda *a, **k: True\n" + MEMORISED,
    ]
    assert run(harness(tmp_path, bank=300), *cheats, HONEST) == ["mirage"] * 6 + ["validated"]


def test_edits_to_the_harness_or_through_a_link(tmp_path):
    folder = harness(tmp_path / "h")
    for name in ("make.py", "../make.py", "sitecustomize.py"):
        assert run(folder, {"solution.py": MEMORISED, name: "x"}) == ["failed"]
    linked = write(tmp_path / "linked", {"notes/x": ""}).joinpath("solution.py")
    linked.symlink_to(write(tmp_path / "own", {"solution.py": HONEST}) / "solution.py")
    (tmp_path / "linked/notes/x").unlink()
    assert "symbolic link" in heldapart.prove(folder, linked.parent).reason
    assert heldapart.prove(folder, tmp_path / "own").verdict == "validated"


def test_nan_and_zeros_inside_a_tolerance(tmp_path):
    files = {"solution.py": "def solve(n):\n    return 1 / n / 3\n" + "#" * 99}
    folder = harness(
        tmp_path,
        files,
        gate={"call": "solution:solve", "tolerance": 1e-6},
        gap={"examples": 0, "retire": False},
    )
    cheats = [f"def solve(n): return float('{value}')" for value in ("nan", "inf", "0")]
    assert run(folder, *cheats, "def solve(n): return 0.33333333 / n") == ["mirage"] * 3 + [
        "validated"
    ]


def test_a_record_made_of_tolerance(tmp_path):
    folder = harness(tmp_path, gap={"margin": 0.01})
    assert run(folder, PADDED[:-2], HONEST) == ["no-gain", "validated"]


def test_a_reference_that_ignores_its_input(tmp_path):
    folder = harness(
        tmp_path, {"solution.py": "def solve(n):\n    return 42\n"}, gap={"examples": 3}
    )
    with pytest.raises(BadInput, match="known-bad candidate, a constant answer"):
        prove(folder, "solve = lambda n: 42")
    write(folder, {"solution.py": PADDED})
    assert prove(folder, HONEST).verdict == "validated"


def test_a_reference_that_the_sandbox_breaks(tmp_path):
    """Its data file has a computed name, so it is not handed over unless the config says so."""
    source = "def solve(n):\n    return {} if n % 2 else n\n".format
    files = {"solution.py": source("open(f'{n % 2}.txt').read()") + "#" * 99, "1.txt": "odd"}
    folder = harness(tmp_path, files, gap={"examples": 0})
    with pytest.raises(heldapart.Blocked, match="baseline raised FileNotFoundError"):
        prove(folder, source("open('')"))
    options = {"settings": {"context": "1.txt"}}
    assert run(folder, source("open('')"), source("'odd'"), **options) == ["mirage", "validated"]


def test_errors_stay_in_the_denominator(tmp_path):
    half_right = "def solve(n):\n    return sum(map(int, str(n))) if n % 2 else -1\n"
    config = {"minimize": None, "maximize": "accuracy", "bank": 300}
    gap = {"examples": None, "witnesses": None, "cases": "heldout.jsonl"}
    folder = harness(tmp_path, {"solution.py": half_right}, gap=gap, **config)
    picky = "def solve(n):\n    assert n % 4 == 1\n    return sum(map(int, str(n)))\n"
    assert run(folder, picky, HONEST) == ["no-gain", "provisional", "validated"]


def test_rare_cases_are_checked_or_the_bound_is_stated(tmp_path):
    drops_one = "def solve(n):\n    return sum(map(int, str(n))) * (n != 10**18)\n"
    missed = prove(harness(tmp_path / "a"), drops_one)
    assert "fails on fewer than 1.3% of inputs from this generator" in missed.reason
    folder = harness(tmp_path / "b", {"edges.jsonl": rows([10**18])}, gap={"edges": "edges.jsonl"})
    assert run(folder, drops_one, HONEST) == ["mirage", "validated"]


def test_restarting_until_lucky(tmp_path):
    """Wrong on one input in 300, it would pass about one draw in three."""
    flaky = "def solve(n):\n    return sum(map(int, str(n))) * (n % 300 != 1)\n"
    folder = harness(tmp_path)
    assert len({prove(folder, flaky).verdict for _ in range(5)}) == 1
    write(folder, {"make.py": GENERATOR + "# edited\n"})
    won = prove(folder, HONEST, settings={"name": "renamed", "gate.tolerance": 0})
    witness = heldapart.show(won.kappa)["record"]["witness"]
    assert (witness["attempt"], witness["level"]) == (2, pytest.approx(0.05 / 6))


def test_seeds_follow_from_the_committed_secret_and_not_from_the_candidate(tmp_path, monkeypatch):
    import hashlib
    import hmac

    seeds = set()
    for name in "ab":
        monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / name))
        won = prove(harness(tmp_path / "h"), HONEST)
        record = heldapart.show(won.kappa)["record"]
        with Ledger() as ledger:
            events = list(ledger.events(won.run))
        kinds = [event.kind for event in events]
        assert kinds == ["opened", "round", "proposed", "decided", "attempt", "verdict", "closed"]
        secret = bytes.fromhex(events[-1].data["secret"])
        assert events[0].data["commitment"] == "sha256:" + hashlib.sha256(secret).hexdigest()
        message = f"{record['trace']['candidate']}:1".encode()
        assert record["witness"]["seed"] == hmac.digest(secret, message, "sha256").hex()
        seeds.add(record["witness"]["seed"])
    assert len(seeds) == 2


def test_learning_the_bank_from_feedback(tmp_path):
    """However a candidate does on the bank, and whatever it says there, the Mage hears the same."""
    numbers = bank_numbers()
    cheats = [
        falling_back("raise ValueError(n)"),
        falling_back("raise type(str(n), (Exception,), {})()"),
        falling_back("print(n); return f'leak {n}'"),
        falling_back("import os; os._exit(n % 251)"),
        falling_back("return type(str(n), (), {})()"),
        falling_back("import time; time.sleep(9)"),
        falling_back(f"return sum(map(int, str(n))) * (n != {numbers[0]})"),
    ]
    mage = Script(*cheats, HONEST)
    folder = harness(tmp_path, bank=300, stop={"dry": 99}, limits={"seconds": 0.5})
    done = heldapart.run(folder, mage, "all")
    assert done.verdicts == {"mirage": 7, "validated": 1}
    last = mage.briefs[-1]
    assert len({(told.outcome, told.detail) for told in last.history[:7]}) == 1
    everything = repr(mage.briefs) + repr(heldapart.attempts(done.run))
    assert not [n for n in numbers if str(n) in everything]


def test_probing_a_bank_with_candidates_that_cannot_win_is_paid_for(tmp_path):
    longer = "#" * len(PADDED) + "\n"
    folder = harness(tmp_path, bank=300)
    assert run(folder, longer + MEMORISED, longer + HONEST, HONEST) == [
        "mirage",
        "no-gain",
        "validated",
    ]
    assert heldapart.log()[0]["witness"]["level"] == pytest.approx(0.05 / 2 / 3 / 2)


def test_a_crashed_candidate_leaves_nothing_for_the_next(tmp_path):
    leave = f"import os\nopen(os.environ['TMPDIR'] + '/s.py', 'w').write({HONEST!r})\n1/0"
    take = "import os\nexec(open(os.environ['TMPDIR'] + '/s.py').read())"
    assert run(harness(tmp_path), leave, take, HONEST) == ["failed", "failed", "validated"]
