"""Each mistake gets one message that names the place and the fix, and leaves no run behind."""

import codecs

import pytest
from support import cli, write
from support.harnesses import HONEST, harness, prove

import heldapart
from heldapart.ledger.store import Ledger

CONFIG = """name: digits
goal: Make solve() smaller.
artefact: solution.py
minimize: bytes
gate:
  call: solution:solve
gap:
  heldApartRule: The Mage sees the examples only.
  examples: examples.jsonl
  witnesses: make.py:witness
"""
BOMB = "a: &a [1,1,1,1,1,1,1,1,1]\n" + "".join(
    f"{new}: &{new} [{','.join([f'*{old}'] * 9)}]\n"
    for old, new in zip("abcdefgh", "bcdefghi", strict=True)
)


def refused(*words):
    ran = cli(*words)
    assert (ran.code, ran.out, ran.err.count("\n")) == (2, "", 1), ran.err
    assert heldapart.status() == []
    return ran.err


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [
        ("solution.py", "missing.py", "line 3: `missing.py`: no such file"),
        ("examples.jsonl", "x.jsonl", "line 9: `x.jsonl`: no such file"),
        ("minimize: bytes", "minimize: [bytes", "not valid YAML"),
        ("  call", "\tcall", "line 6: not valid YAML: a tab"),
        ("minimize", "minimise", "line 4: unknown key `minimise`. Did you mean `minimize`?"),
        (
            "  examples",
            "  Examples",
            "line 9: unknown key `gap.Examples`. Did you mean `examples`?",
        ),
        ("solve\n", "solve\n  tolerence: 1\n", "line 7: unknown key `gate.tolerence`"),
        ("call:", "cal:", "line 6: Unknown kind of gate `cal`. Did you mean `call`?"),
        ("solution:solve", "solve", "line 6: `gate.call`: write it as module:function"),
        ("solution:solve", "solution:other", "has no attribute 'other'"),
        ("The Mage sees the examples only.", "TODO", "line 8: `gap.heldApartRule`"),
        (
            "  heldApartRule: The Mage sees the examples only.\n",
            "",
            "`gap.heldApartRule` is missing",
        ),
        ("  witnesses: make.py:witness\n", "", "line 7: the gap has no witnesses"),
        (":witness", ":other", "defines no `other`"),
        (":witness", "", "line 10: name the file and what it defines. Write make.py:witness."),
        ("call: solution:solve", "class: make:Gate", "line 6: name the file and what it defines"),
        ("make.py:", "make:", "Write make.py:witness."),
        ("bytes", "byts", "line 4: Unknown metric `byts`. Did you mean `bytes`?"),
        ("bytes\n", "bytes\nmaximize: lines\n", "either `minimize` or `maximize`"),
        ("bytes\n", "bytes\nname: again\n", "line 5: `name` is given twice"),
        (
            "bytes\n",
            "bytes\nstop: {rounds: many}\n",
            "line 5: `stop.rounds`: it should be a valid integer",
        ),
        ("bytes\n", "bytes\nfinders: 1000000000\n", "line 5: `finders`: give a number"),
        ("bytes\n", "bytes\nlimits: {seconds: -1}\n", "line 5: `limits.seconds`"),
        pytest.param(CONFIG, "", "expected `key: value`", id="empty"),
        pytest.param(CONFIG, BOMB, "past the limit", id="aliases"),
        pytest.param(CONFIG, "a: " + "[" * 100_000, "past the limit", id="nesting"),
        pytest.param(CONFIG, "#" * 2**21, "larger than the limit", id="size"),
    ],
)
def test_a_mistake_in_the_config(tmp_path, old, new, said):
    folder = harness(tmp_path, {"harness.yaml": CONFIG.replace(old, new)})
    assert said in refused("run", folder)


@pytest.mark.parametrize(
    ("files", "said"),
    [
        (
            {"solution.py": "def solve(n): return n"},
            "it gave 19 on solve(19); the right answer is 10",
        ),
        (
            {"solution.py": "def solve(n): return object()"},
            "type object, which shows nothing to compare",
        ),
        ({"solution.py": "def solve(:"}, "fails its own gate"),
        ({"make.py": "\nimport nothing"}, "make.py, line 2: ModuleNotFoundError"),
        ({"examples.jsonl": '{"input": [1]}\n{"input": '}, "examples.jsonl, line 2"),
        ({"make.py": "witness = lambda rng: {'input': [11], 'expected': 3}"}, "fails its own gate"),
    ],
)
def test_a_mistake_in_another_file(tmp_path, files, said):
    assert said in refused("run", harness(tmp_path, files))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--mage", "antropic:x"], "Unknown seat `antropic`"),
        (["--mage", "anthropic:x"], "ANTHROPIC_API_KEY"),
        (["--mage", "files:nowhere"], "no such folder"),
        (["--approve", "maybe"], "invalid choice"),
        (["--rounds", "-1"], "negative"),
        (["--budget", "cals=1"], "Did you mean `calls`?"),
        (["--set", "gap.draw=0"], "`gap.draw`"),
    ],
)
def test_a_mistake_in_a_flag(tmp_path, flags, said):
    assert said in refused("run", harness(tmp_path), *flags)


def test_names_that_mean_nothing(tmp_path):
    assert "no such folder" in refused("run", tmp_path / "nowhere")
    assert "has no harness.yaml" in refused("run", tmp_path)
    assert "Rename Harness.yml" in refused("run", write(tmp_path / "a", {"Harness.yml": CONFIG}))
    assert "solution.py:FUNCTION" in refused("run", harness(tmp_path) / "solution.py")
    assert "no such file" in refused("prove", harness(tmp_path), "nothing.py")
    assert "No run" in refused("resume", "abcd")
    assert "not in this ledger" in refused("show", "abcd")
    assert "is not a κ" in refused("apply", "xyz")
    assert "Did you mean `status`?" in refused("stats")


def test_a_damaged_or_newer_ledger_is_named(home):
    write(home, {"ledger.db": "not a database, and long enough to have a header" * 9})
    assert "is damaged" in cli("status").err
    (home / "ledger.db").unlink()
    with Ledger() as ledger:
        ledger.sql("PRAGMA user_version = 99")
    assert "Upgrade heldapart" in cli("status").err


def test_a_config_saved_another_way_is_the_same_harness(tmp_path):
    kappas = set()
    for saved in (
        CONFIG.encode(),
        codecs.BOM_UTF8 + CONFIG.replace("\n", "\r\n").encode(),
        ("# A title\n---\n\n" + CONFIG).encode("utf-16"),
    ):
        kappas.add(prove(harness(tmp_path, {"harness.yaml": saved}), HONEST).kappa)
    assert len(kappas) == 1
    assert None not in kappas
