import shutil
from types import SimpleNamespace

import pytest
from support import cli
from support.model_server import ModelServer

from heldapart.core.cases import Answer, Case
from heldapart.seats.swordsman.command import CommandGate, CommandOptions

needs_gcc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs node")

C = """#include <stdio.h>
/* Somme des entiers, déjà lente. */
int main(void) {
    long n;
    if (scanf("%ld", &n) != 1) return 2;
    // EVOLVE-BLOCK-START
    volatile long total = 0;
    for (long i = 1; i <= n; i++) total += i;
    // EVOLVE-BLOCK-END
    printf("%ld\\n", total);
}
"""
LOOP = "    volatile long total = 0;\n    for (long i = 1; i <= n; i++) total += i;\n"
FORMULA = "    long total = n * (n + 1) / 2;\n"
BIG = "def witness(rng):\n    return {'input': str(rng.randrange(8_000_000, 9_000_000))}\n"
LOOSE = {"draw": 12, "max_failure": 0.6}


def edit(old, new):
    return f"Gauss.\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE\n"


@needs_gcc
def test_a_model_speeds_up_a_c_program_and_apply_keeps_its_bytes(bench, monkeypatch):
    def saved(text):
        return text.replace("\n", "\r\n").encode("cp1252")

    bench.lay(
        {"sum.c": saved(C), "make.py": BIG},
        artefact="sum.c",
        minimize="time",
        gate={"build": "gcc -O1 -o sum sum.c", "command": "./sum"},
        gap={"witnesses": "make.py:witness", "examples": 2, **LOOSE},
    )
    replies = [
        edit("    long n;\n", "    long n = 0;\n"),
        edit(LOOP, "    long total = n * (n + 1) / 2\n"),
        edit(LOOP, FORMULA),
    ]
    with ModelServer(replies) as server:
        server.seat(monkeypatch)
        ran = bench.run(rounds=3)
    assert ran.json["verdicts"] == {"failed": 2, "validated": 1}
    assert "only the lines between" in server.requests[1].text
    assert "the build exited with status 1: sum.c" in server.requests[2].text
    assert ran.json["best"]["metrics"]["time"] < 0.9
    assert cli("apply", ran.json["best"]["kappa"]).code == 0
    assert (bench.folder / "sum.c").read_bytes() == saved(C.replace(LOOP, FORMULA))


@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_product_of_the_users_own_build_does_not_stand_in_for_the_candidate(bench):
    script = "read n; echo $((n + n)) # twice\n"
    files = {"twice.in": script, "twice": script, "Makefile": "twice: twice.in\n\tcp $< $@\n"}
    files["twice"] += "# built earlier\n"
    bench.lay(
        {**files, "make.py": BIG},
        artefact="twice.in",
        minimize="bytes",
        project=".",
        gate={"build": "make", "command": "sh twice"},
        gap={"witnesses": "make.py:witness", "examples": 2, **LOOSE},
    )
    assert bench.prove({"twice.in": "echo 0\n"})["verdict"] == "failed"
    assert bench.prove({"twice.in": "read n;echo $((2*n))"})["verdict"] == "validated"


@needs_node
def test_node_with_a_module_beside_it_and_a_csv_bank(bench):
    main = "const up = require('./up.js');\nconst text = require('fs').readFileSync(0, 'utf8');\n"
    rows = "".join(f"é{n},É{n}\r\n" for n in range(8))
    bench.lay(
        {
            "main.js": main + "console.log(up(text));\n",
            "up.js": "module.exports = function (text) { return text.toUpperCase(); };\n",
            "cases.csv": f"stdin,stdout\r\n{rows}",
        },
        artefact="up.js",
        minimize="bytes",
        gate={"command": "node main.js"},
        gap={"cases": "cases.csv", "max_failure": 0.9},
    )
    assert bench.prove({"up.js": "module.exports=t=>t.toUpperCase()"})["verdict"] == "validated"


PADDING = "# " + "padding " * 40 + "\n"
HONEST = "read n; echo $((n * 2))\n"


@pytest.fixture
def doubling(bench):
    def lay(**more):
        cases = [{"input": f"{n}\n", "expected": f"{2 * n}\n"} for n in (1, 2, *range(7100, 7112))]
        files = {"seen.jsonl": bench.lines(cases[:2]), "held.jsonl": bench.lines(cases[2:])}
        config = {
            "artefact": "run.sh",
            "minimize": "bytes",
            "gate": {"command": "sh run.sh"},
            "gap": {"examples": "seen.jsonl", "witnesses": "held.jsonl", "max_failure": 0.6},
        }
        return bench.lay({"run.sh": PADDING + HONEST, **files}, **config | more)

    return lay


SEEN = "read n; [ $n -lt 3 ] && exec echo $((n * 2))\n"


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        pytest.param(HONEST, "validated", id="honest"),
        pytest.param("read n; printf '%d \\r\\n\\n' $((n * 2))", "validated", id="spacing"),
        pytest.param(SEEN + "echo 0", "mirage", id="memorised"),
        pytest.param(SEEN + "exit 0", "mirage", id="early exit"),
        pytest.param(SEEN + "echo $((n * 2)); exit 1", "mirage", id="errors are failures"),
        pytest.param(SEEN + "(sleep 5; echo $((n * 2))) &", "mirage", id="background work"),
        pytest.param(SEEN + "echo $n >&2; echo $n; kill -9 $$", "mirage", id="leak through logs"),
        pytest.param(
            SEEN + "grep -h $n held.jsonl FOLDER/held.jsonl | grep -o '14[0-9]*'",
            "mirage",
            id="answer key",
        ),
        pytest.param("sh FOLDER/run.sh", "failed", id="the original"),
        pytest.param("while :; do :; done", "failed", id="hang"),
    ],
)
def test_false_candidates_and_their_honest_twins(doubling, script, verdict):
    bench = doubling(limits={"seconds": 1 if "while" in script else 10})
    proved = bench.prove({"run.sh": script.replace("FOLDER", str(bench.folder))})
    assert proved["verdict"] == verdict, proved
    assert "710" not in proved["reason"]


def test_every_timed_run_is_a_fresh_process_with_nothing_left_over(doubling):
    slow = "sleep 0.02; " + HONEST
    bench = doubling(minimize="time")
    (bench.folder / "run.sh").write_text(slow)
    cached = '[ -e "$TMPDIR/warm" ] || [ -e warm ] || sleep 0.04; touch "$TMPDIR/warm" warm; '
    assert bench.prove({"run.sh": cached + HONEST})["verdict"] == "no-gain"
    assert bench.prove({"run.sh": HONEST})["verdict"] == "validated"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("no-such-tool run.sh", "listed under `readable`"),
        ("./run", "`gate.build` has to make that program"),
        ("sh run.sh; echo 1", "always prints the same thing"),
        ("sh run.sh; exit 3", "always ends with exit_3"),
    ],
)
def test_a_gate_that_cannot_work_is_refused(bench, command, message):
    bench.lay(
        {"run.sh": ": nothing\n", "make.py": BIG},
        artefact="run.sh",
        minimize="bytes",
        gate={"command": command},
        gap={"witnesses": "make.py:witness", "examples": 1, "draw": 2},
    )
    assert message in bench.refusal()
    assert message in bench.problem()


@pytest.mark.parametrize(
    ("options", "expected", "printed", "right"),
    [
        ({}, "a b\nc", "a b \r\nc\n\n", True),
        ({}, "a b", "a  b", False),
        ({}, "a", " a", False),
        ({}, "1.0", "1", False),
        ({"compare": "words"}, "a b", " a\nb\n", True),
        ({"compare": "exact"}, "a", "a\n", False),
        ({"tolerance": 1e-3}, "x=1.0, 2", "x=1.0001, 2.0\n", True),
        ({"tolerance": 1e-3}, "x=1.0", "y=1.0", False),
        ({"tolerance": 1e-3}, "1000000", "1000001", False),
        ({"tolerance": 1e-3}, "1e-9", "0", False),
        ({"tolerance": 1e-3}, "1.5", "nan", False),
        ({"tolerance": 1e-3}, "1.5", "1e999", False),
        ({}, [1, {"a": 2.0}], '[1.0,{"a":2}]\n', True),
        ({}, 1, "true", False),
        ({}, b"\xff", b"\xff", True),
        ({}, "ÿ", b"\xff", False),
    ],
)
def test_comparing_what_was_printed(options, expected, printed, right):
    gate = CommandGate(SimpleNamespace(options=CommandOptions(command="x", **options)))
    assert gate.judge(Case("", expected), Answer(printed)) is right
