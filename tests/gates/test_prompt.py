import re

import pytest
from support import cli
from support.model_server import Fault, ModelServer, Say, fenced

from heldapart.seats.swordsman import scorers

ROWS = 60
TABLE = "Question;Answer\r\n" + "".join(f"Double {n} (row{n}mark);{2 * n}\r\n" for n in range(ROWS))
MARK = re.compile(r"row\d+mark")
CAREFUL = fenced("Think carefully.")


def solve(seen):
    """Right when told to be careful or when given the question, else on one case in four."""
    n = int(re.findall(r"Double (\d+)", seen.user)[-1])
    right = "careful" in seen.text or n % 4 == 0 or seen.text.count(f"row{n}mark") > 1
    return f"So it is {2 * n + (not right)}."


@pytest.fixture
def serve(monkeypatch):
    with ModelServer([]) as server:

        def serve(mage=CAREFUL, solver=solve):
            def answer(seen):
                if seen.body["model"] == "solver":
                    return solver(seen)
                return mage(seen) if callable(mage) else mage

            server.answers = answer
            return server.seat(monkeypatch)

        yield serve


def lay(bench, files=(), gate=(), **config):
    return bench.lay(
        {"prompt.md": "Answer.\n", "cases.csv": TABLE.encode("utf-8-sig"), **dict(files)},
        artefact="prompt.md",
        gate={"prompt": "openai:solver", "scorer": "number", **dict(gate)},
        gap={"cases": "cases.csv"},
        seats={"impatient": {"mage": "openai:solver", "retries": 0}},
        **config or {"maximize": "accuracy"},
    )


def asked(server, model):
    return [seen for seen in server.requests if seen.body["model"] == model]


def sealed_marks(server):
    """The examples are what the solver is asked first."""
    shown = {MARK.search(seen.user)[0] for seen in asked(server, "solver")[: ROWS // 2]}
    return set(MARK.findall(TABLE)) - shown


def test_a_prompt_improves_from_a_csv_file_and_the_bank_stays_sealed(bench, serve, tmp_path):
    server = serve()
    ran = lay(bench).run("--set", "critic=openai:critic", rounds=3)
    kappa = ran.json["best"]["kappa"]
    assert ran.json["best"]["metrics"] == {"accuracy": 1}
    assert "McNemar" in ran.json["claim"]
    assert "provisional" in ran.err
    assert len(asked(server, "solver")) == 2 * ROWS
    bundle = tmp_path / "bundle"
    assert cli("export", kappa, "--format", "bundle", "-o", bundle).code == 0
    public = [ran.out, ran.err, bundle.read_bytes().decode("latin-1")]
    public += [cli("show", kappa).out, cli("show", kappa, "--json").out]
    public += [seen.text for seen in server.requests if seen.body["model"] != "solver"]
    assert b"Think carefully." in bundle.read_bytes()
    assert len(sealed_marks(server)) == ROWS // 2
    assert not sealed_marks(server) & set(MARK.findall(" ".join(public)))

    calls = len(server.requests)
    replayed = cli("verify", kappa, "--replay")
    assert replayed.code == 0, replayed.out + replayed.err
    assert len(server.requests) == calls


def test_a_prompt_that_memorises_the_examples_is_a_mirage(bench, serve):
    def memorise(seen):
        return fenced(" ".join(set(MARK.findall(TABLE)) - sealed_marks(server)))

    server = serve(memorise)
    ran = lay(bench).run()
    assert ran.json["best"] is None
    assert ran.json["verdicts"]["mirage"] == 1


def test_unreadable_replies_are_wrong_and_stay_in_the_count(bench, serve):
    def solver(seen):
        n = int(re.search(r"\d+", seen.user)[0])
        return [f"{2 * n}", Say(f"{2 * n}", stop="length"), "", "no idea"][n % 4]

    server = serve(solver=solver)
    ran = lay(bench).run(rounds=0)
    right = sum(int(re.search(r"\d+", seen.user)[0]) % 4 == 0 for seen in server.requests)
    assert ran.json["baseline"] == {"accuracy": right / (ROWS // 2)}


@pytest.mark.parametrize("status", [503, 400])
def test_an_outage_blocks_quotes_no_witness_and_resumes_unpaid(bench, serve, status):
    def failing(seen):
        is_down = len(asked(server, "solver")) > ROWS + 5
        return Fault(status, f"cannot serve {seen.user}") if is_down else solve(seen)

    server = serve(solver=failing)
    ran = lay(bench, gate={"prompt": "impatient"}).run()
    assert (ran.code, ran.json["status"]) == (4, "blocked"), ran.err
    assert not sealed_marks(server) & set(MARK.findall(ran.out + ran.err))
    before = len(asked(server, "solver"))
    serve()
    assert cli("resume", ran.json["run"], "--json").json["best"]["metrics"] == {"accuracy": 1}
    assert len(asked(server, "solver")) - before < ROWS


@pytest.mark.parametrize(("text", "wins"), [("Be careful.", True), ("Be.", False)])
def test_a_document_shrinks_only_above_the_accuracy_floor(bench, serve, text, wins):
    server = serve(fenced(text))
    ran = lay(
        bench,
        {"prompt.md": "Do please be very careful.\n"},
        {"instructions": "Use the document."},
        minimize="words",
        constraints={"accuracy": {"min": 0.8}},
    ).run()
    assert bool(ran.json["best"]) is wins
    assert wins or ran.json["verdicts"] == {"failed": 1}
    assert all("Use the document." in seen.text for seen in asked(server, "solver"))


@pytest.mark.parametrize("slot", ["{input}", "{{ question }}"])
def test_placeholders_and_a_scorer_of_ones_own(bench, serve, slot):
    server = serve(solver=lambda seen: seen.user)
    files = {
        "prompt.md": f'Say {slot} as {{"json": 1}}\n',
        "score.py": "def right(reply, expected, given):\n    return given in reply and "
        "int(expected) < 60 or None\n",
    }
    ran = lay(bench, files, {"scorer": "./score.py:right"}).run(rounds=0)
    numbers = [
        re.fullmatch(r'Say Double (\d+) \S+ as {"json": 1}\n', s.user) for s in server.requests
    ]
    assert ran.json["baseline"] == {"accuracy": sum(int(n[1]) < 30 for n in numbers) / 30}


@pytest.mark.parametrize(
    ("files", "gate", "message"),
    [
        ({"cases.csv": TABLE + "Double x;\r\n"}, {}, "case 61: it has no answer"),
        ({"cases.csv": TABLE + "Double x;1,5\r\n"}, {}, "'1,5' is not a number"),
        ({}, {"scorer": "fuzzy"}, "give one of exact, normalised"),
        ({}, {"field": "a"}, "`field` needs `scorer: json`"),
        ({"s.py": "def f(a): ...\n"}, {"scorer": "s.py:f"}, "s.py:f is not a scorer"),
    ],
)
def test_mistakes_are_refused_before_any_call(bench, serve, files, gate, message):
    server = serve()
    assert message in lay(bench, files, gate).refusal()
    assert not server.requests


def test_a_dry_run_counts_the_solvers_calls_and_makes_none(bench, serve):
    server = serve()
    roles = {role["role"]: role["calls"] for role in lay(bench).run("--dry-run").json["roles"]}
    assert roles == {"mage": 1, "solver": 2 * ROWS}
    assert not server.requests


def test_a_scorer_that_passes_anything_is_refused(bench, serve):
    serve()
    lay(bench, {"s.py": "def f(reply, expected):\n    return True\n"}, {"scorer": "s.py:f"})
    assert "one constant reply" in bench.refusal()


NUMBER, CLOSE = scorers.number(0), scorers.number(0.01)
FINAL, LABEL = scorers.regex(r"Answer: (.*)"), scorers.json_field("result.0")


@pytest.mark.parametrize(
    ("scorer", "expected", "right", "wrong"),
    [
        (scorers.exact, "Paris", [" Paris\n"], ["paris", "Paris."]),
        (scorers.exact, 4, ["4"], ["4.0"]),
        (
            scorers.normalised,
            "the Café",
            ["**CAFE\u0301.**", "_café_"],
            ["cafe", "a café or tea", ""],
        ),
        (scorers.normalised, "A", ["(a)", "A."], ["", "the", "a b"]),
        (scorers.normalised, "B", ["b"], ["A, B"]),
        (scorers.normalised, "-3.5", ["−3.5."], ["3.5", "-35", "-3 5"]),
        (scorers.normalised, "C++", ["c++"], ["C", "C#"]),
        (scorers.normalised, "<", [" < "], [">", ""]),
        (scorers.normalised, "की", ["की।"], ["का"]),
        (
            NUMBER,
            "1,200",
            ["3 × 400 = $1,200.00.", "1.2e3", "7-1200"],
            ["-1200", "1200 or 3", "no"],
        ),
        (NUMBER, -0.5, ["-1/2", "−.5"], ["0.5", "nan", "9" * 5000, "1e999999999"]),
        (NUMBER, 10**17, ["100000000000000000"], ["100000000000000001"]),
        (CLOSE, "0.001", ["0.001005"], ["0"]),
        (FINAL, "b", ["Answer: A\nNo.\nAnswer: B."], ["b", "Answer: B\nAnswer: C"]),
        (scorers.regex(None), r"^(?i:yes)\b", ["Yes, it is"], ["yesterday"]),
        (
            LABEL,
            "cat",
            ['See [1].\n```json\n{"result": ["Cat"]}\n```\n[2]'],
            ["cat", '{"result": 1}'],
        ),
        (LABEL, "TRUE", ['{"result": [true]}'], ['{"result": [1]}', '{"result": [' * 5000]),
        (scorers.json_field(None), {"a": [1]}, ['So {"a": [1.0]}'], ['{"a": [true]}', "{}"]),
    ],
    ids=lambda value: ascii(value)[:12] if not callable(value) else "",
)
def test_scorers(scorer, expected, right, wrong):
    assert [reply for reply in right + wrong if scorer(reply, expected)] == right


SOLVER = """import os
def reply(system, user):
    n = int(user.split()[1])
    if "careful" in system and os.environ.get("CALLS_LEFT"):
        os.environ["CALLS_LEFT"] = str(int(os.environ["CALLS_LEFT"]) - 1)
    if int(os.environ.get("CALLS_LEFT", 1)) < 0:
        raise ConnectionError(user)
    return 2 * n * ("careful" in system.format() or n % 4 == 0)
"""


def test_a_function_as_the_solver_blocks_only_when_it_is_down(bench, serve, monkeypatch):
    lay(bench, {"solver.py": SOLVER}, {"prompt": "solver.py:reply"})
    serve(mage=fenced("Think {carefully}."))
    ran = bench.run()
    assert (ran.code, ran.json["best"]) == (0, None)
    serve()
    monkeypatch.setenv("CALLS_LEFT", str(ROWS // 2 + 3))  # it goes down during the sealed look
    ran = bench.run()
    assert (ran.code, ran.json["verdicts"].get("mirage")) == (4, None)
    assert "raise ConnectionError." in ran.out
    monkeypatch.delenv("CALLS_LEFT")
    assert cli("resume", ran.json["run"], "--json").json["best"]["metrics"] == {"accuracy": 1}
