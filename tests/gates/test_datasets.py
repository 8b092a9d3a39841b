"""Data sets as they are published give the right score, or a message that names the cause."""

import datetime
import json

import pytest
import yaml
from support import write

import heldapart
from heldapart.core.cases import ANY_OF
from heldapart.gap.casefiles import Columns, Reading, read_cases
from heldapart.seats.swordsman import answers, scorers

SCORE = answers.published(scorers.with_symbols, False)


def read(tmp_path, content, name="set.jsonl", questions="scored", **columns):
    if isinstance(content, list):
        content = "".join(json.dumps(row) + "\n" for row in content)
    if content is not None:
        (tmp_path / name).write_text(content)
    reading = Reading(name, Columns(**columns), questions != "no", questions)
    return list(read_cases(tmp_path / name, reading)), " ".join([*reading.notes, *reading.warnings])


CITIES = ["Rome", "Paris"]
LABELLED = [{"label": "A", "text": "Rome"}, {"label": "B", "text": "Paris"}]


@pytest.mark.parametrize(
    "row",
    [
        {"question": "Where?", "choices": CITIES, "answer": "B"},
        {"question": "Where?", "choices": CITIES, "answer": 2},
        {"question": "Where?", "options": ["A) Rome", "B) Paris"], "correct": "b"},
        {"question": "Where?", "options": {"A": "Rome", "B": "Paris"}, "answer": "Paris"},
        {"question": "Where?", "choices": {"label": ["1", "2"], "text": CITIES}, "answerKey": "2"},
        {"question": {"stem": "Where?", "choices": LABELLED}, "answerKey": "B"},
        {"Question": "Where?", "A": "Rome", "B": "Paris", "C": None, "Answer": "(B)"},
        {"sentence": "Where?", "option1": "Rome", "option2": "Paris", "answer": "2"},
        {"ctx": "Where?", "endings": str(CITIES), "label": "B"},
    ],
)
def test_the_solver_sees_the_options_and_may_name_the_right_one_either_way(tmp_path, row):
    ((case,), _) = read(tmp_path, [row])
    assert case.input == "Where?\nA. Rome\nB. Paris"
    assert all(SCORE(reply, case.expected) for reply in ("B", "(b)", "Paris", "B. Paris"))
    assert not any(SCORE(reply, case.expected) for reply in ("A", "Rome", "B. Rome", "2", ""))


def test_the_whole_file_decides_where_positions_start(tmp_path):
    def rows(*numbers):
        return [{"question": f"{n}?", "choices": ["x", "y", "z"], "answer": n} for n in numbers]

    def letters(content, **columns):
        return [case.expected[ANY_OF][0] for case in read(tmp_path, content, **columns)[0]]

    assert letters(rows(1, 2, 0)) == ["B", "C", "A"]
    assert letters(rows(1, 2, 3)) == ["A", "B", "C"]
    assert letters(rows(1, 2), answer_is="index") == ["B", "C"]
    with pytest.raises(heldapart.BadInput, match=r"from 0 or by its position from 1.*answer_is"):
        letters(rows(1, 2))
    with pytest.raises(heldapart.BadInput, match="case 2: the answer names no option"):
        letters(rows(0, 3))


def test_a_passage_is_shown_and_unused_columns_are_named(tmp_path):
    row = {"id": 1, "context": "Ann ran.", "question": "Who?", "answers": {"text": ["Ann", "she"]}}
    ((case,), told) = read(tmp_path, [row])
    assert case.input == "Ann ran.\n\nWho?"
    assert SCORE("She.", case.expected) and not SCORE("Bob", case.expected)
    assert "ignored: id." in told


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        ("2+2=<<2+2=4>>4\n#### 1,200", "So:\n#### 1,200", "#### 4"),
        (r"Thus $\boxed{\frac{1}{2}}$.", r"It is \boxed{\frac{1}{2}}", r"\boxed{\frac{1}{3}}"),
        ("So 1200.\n#### 1,200", "1200", "120"),
        ("So 1200.\n#### 1200", "#### 1,200", "12,00"),
        ("] ) >", "])>.", "] )"),
        ("❤️", "❤", "✔️"),
        ("__", "`__`", "_"),
        ("x < y", "X<Y", "x > y"),
        ("Paris", "→ paris.", "Rome"),
    ],
)
def test_worked_answers_and_symbols(expected, right, wrong):
    assert SCORE(right, expected) and not SCORE(wrong, expected)


@pytest.mark.parametrize(
    ("cells", "right", "wrong"),
    [
        ("icontains:Hi,", "oh HI there", "icontains:H"),
        ('"contains-any:a1, b2",not-contains:c3', "b2", "b2 c3"),
        ("regex:^\\d+$,starts-with:4", "42", "24"),
        ("contains: rain,starts-with: r", "rain falls", "the rain"),
        ('"contains-any: a1, b2,",not-contains: c3', "b2", "d4"),
        ("is-json,", '{"a": 1}', 'see {"a": 1}'),
        ("note: plain text,", "Note: plain text", "note"),
    ],
)
def test_promptfoo_assertions(tmp_path, cells, right, wrong):
    table = f"language,body,__expected1,__expected2,__description\nfr,hello,{cells},x\n"
    ((case,), _) = read(tmp_path, table, "tests.csv")
    assert case.input == {"language": "fr", "body": "hello"}
    assert SCORE(right, case.expected) and not SCORE(wrong, case.expected)


def harness(folder, files, gate, **gap):
    config = {"name": "set", "goal": "Be right.", "artefact": "it", "gate": gate}
    config |= {"minimize": "bytes"} if "command" in gate else {"maximize": "accuracy"}
    config["gap"] = {"heldApartRule": "The Mage sees the examples only."} | gap
    return write(folder, files | {"harness.yaml": yaml.safe_dump(config)})


def test_check_shows_a_case_and_refuses_an_assertion_that_needs_a_model(tmp_path):
    table = "question,A,B,answer\n" + "".join(f"Q{n},x,y,{'AB'[n % 2]}\n" for n in range(9))
    files = {"it": "Answer.", "set.csv": table, "solver.py": "def reply(system, user): return ''"}
    folder = harness(tmp_path, files, {"prompt": "solver.py:reply"}, cases="set.csv")
    said = " ".join(finding.message for finding in heldapart.check(folder).findings)
    assert r"\nA. x\nB. y'" in said and "A right reply has to give `" in said
    write(folder, {"set.csv": "question,__expected\nHi,contains:a\nHo,llm-rubric:is kind\n"})
    with pytest.raises(heldapart.BadInput, match="case 2: the promptfoo assertion `llm-rubric`"):
        heldapart.check(folder)


def test_a_folder_of_inputs_and_answers_is_held_out_and_replays(tmp_path, monkeypatch):
    files = {"it": "tr a-z A-Z  # shout", "sample/1.in": "a\n", "sample/1.ans": "A\n"}
    files |= {"secret/big/2.IN": "b\r\n", "secret/big/2.OUT": "B\r\n", "secret/3.in": "c\n"}
    gap = {"examples": "sample", "witnesses": "secret", "census": True}
    folder = harness(tmp_path / "h", files, {"command": "sh it"}, **gap)

    def prove(text):
        return heldapart.prove(folder, heldapart.Candidate({"it": text}))

    assert prove(b"tr ab AB").verdict == "mirage"
    heldapart.export(prove(b"tr a-z A-Z").kappa, to=tmp_path / "x.zip", include=["private"])
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "other"))
    assert heldapart.verify(tmp_path / "x.zip", replay=True).problems == []
    write(folder, {"secret/4.out": "D"})
    with pytest.raises(heldapart.BadInput, match=r"secret/4\.in is missing"):
        heldapart.check(folder)


def test_comment_rows_are_skipped_and_totals_are_noticed(tmp_path):
    table = 'text,expected\n# added "later, March\n#ff0,a\n"# Title",b\n"x\n# y",c\nTotal,3\n'
    cases, told = read(tmp_path, table, "set.csv")
    assert [case.input for case in cases] == ["#ff0", "# Title", "x\n# y", "Total"]
    assert "1 comment row" in told and "row of totals" in told
    with pytest.raises(heldapart.BadInput, match="line 3: this looks like a row of totals"):
        read(tmp_path, "input,expected\n1,2\nTotal,2\n", "set.csv", "no")


def test_a_workbook(tmp_path):
    openpyxl = pytest.importorskip("openpyxl")
    book = openpyxl.Workbook()
    rows = [["Our cases"], [], ["Question", "Answer"], ["two\nlines", 0.1 + 0.2], [], [7, True]]
    for row in [*rows, ["when", datetime.datetime(2020, 1, 2)], ["# a note"]]:
        book.active.append(row)
    book.create_sheet("Old")
    book.save(tmp_path / "set.xlsx")
    cases, told = read(tmp_path, None, "set.xlsx")
    found = [(case.input, case.expected) for case in cases]
    assert found == [("two\nlines", "0.3"), ("7", "True"), ("when", "2020-01-02")]
    assert "several sheets" in told
    book.active["B4"] = "=1+1"
    book.save(tmp_path / "set.xlsx")
    with pytest.raises(heldapart.BadInput, match="row 4: the formula in B4 has no saved value"):
        read(tmp_path, None, "set.xlsx")


def test_parquet_keeps_types_and_a_damaged_file_gets_a_message(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    table = pyarrow.table({"input": [[1, 2], [3]], "expected": [3, None], "source": ["a", "b"]})
    parquet.write_table(table, tmp_path / "set.parquet")
    cases, told = read(tmp_path, None, "set.parquet", "no")
    assert [case.as_dict() for case in cases] == [{"input": [1, 2], "expected": 3}, {"input": [3]}]
    assert "ignored: source" in told
    for name in ("set.parquet", "set.xlsx"):
        with pytest.raises(heldapart.BadInput, match=f"{name} is not a readable"):
            read(tmp_path, "input\n1\n", name)


def test_answers_may_be_a_list_of_spans_and_another_list_gets_a_note(tmp_path):
    spans = [{"answer_start": 0, "text": "Ann"}, {"answer_start": 9, "text": "she"}]
    ((case,), _) = read(tmp_path, [{"question": "Who?", "answers": spans}])
    assert SCORE("Ann", case.expected) and not SCORE("Bob", case.expected)
    assert "answer_is: any" in read(tmp_path, [{"question": "Who?", "answer": ["Ann", "she"]}])[1]


@pytest.mark.parametrize("options", [["Aa", "AA"], ["[0, 1]", "(0, 1)"], ["-1", "1"]])
def test_an_option_does_not_pass_for_one_that_looks_like_it(tmp_path, options):
    ((case,), _) = read(tmp_path, [{"question": "Which?", "choices": options, "answer": "B"}])
    assert [SCORE(reply, case.expected) for reply in options] == [False, True]


def test_an_empty_option_keeps_its_position(tmp_path):
    ((case,), _) = read(
        tmp_path, "question,A,B,C,D,answer\nQ,x,,y,z,2\n", "a.csv", answer_is="index"
    )
    assert SCORE("y", case.expected) and not SCORE("z", case.expected)


def test_a_missing_header_and_nested_cases_are_named_as_causes(tmp_path):
    with pytest.raises(heldapart.BadInput, match="no header row"):
        read(tmp_path, "Two and two?,3,4,B\n", "a.csv")
    with pytest.raises(heldapart.BadInput, match="nested deeper"):
        read(tmp_path, [{"data": [{"paragraphs": [{"qas": []}]}]}])


def test_a_body_and_numbered_answers_reach_the_solver(tmp_path):
    row = {"Body": "Al is here.", "Question": "Who?", "ans0": "Bo", "ans1": "Al", "ans2": "Cy"}
    cases, _ = read(tmp_path, [row | {"label": 1}, row | {"label": 0}])
    assert cases[0].input == "Al is here.\n\nWho?\nA. Bo\nB. Al\nC. Cy"
    assert SCORE("Al", cases[0].expected) and not SCORE("Bo", cases[0].expected)


@pytest.mark.parametrize("name", ["set.jsonl", "set.csv", "set.parquet"])
def test_sentences_that_the_solver_does_not_get_are_warned_of(tmp_path, name):
    row = {"id": "a-b-c-d-e", "question": "Who?", "sentence": "It was Al all along.", "label": "y"}
    row |= {"rationale": "It says so right there.", "背景": "这是一个很长的中文句子"}
    path = tmp_path / name
    if name.endswith("parquet"):
        table = pytest.importorskip("pyarrow").Table.from_pylist([row])
        pytest.importorskip("pyarrow.parquet").write_table(table, path)
    else:
        table = f"{','.join(row)}\n{','.join(row.values())}"
        path.write_text(table if name.endswith("csv") else json.dumps(row), "utf-8")

    def warnings(**columns):
        reading = Reading(name, Columns(**columns), True, "scored")
        assert len(list(read_cases(path, reading))) == 1
        return "".join(reading.warnings)

    assert "does not get, in sentence, 背景. " in warnings()
    assert not warnings(input=["question", "sentence"]) and not warnings(input="question")


def test_a_whole_number_is_right_however_the_set_stores_it(tmp_path):
    for stored in (1200.0, "1200.00", "1,200", 1200):
        assert all(SCORE(reply, stored) for reply in ("1200", "1,200.", "1200.0"))
        assert not any(SCORE(reply, stored) for reply in ("1200.5", "12", "-1200", "1200%", "1.2"))
    assert not SCORE("7", "007") and not SCORE("1.1", "1.10")
    ((case,), _) = read(tmp_path, [{"question": "?", "choices": ["5", "5.0"], "answer": "A"}])
    assert SCORE("5", case.expected) and not SCORE("5.0", case.expected)


@pytest.mark.parametrize(
    ("expected", "right", "wrong"),
    [
        (
            r"$-\frac{1}{4}$",
            [r"-\frac14", r"\(-\dfrac{1}{4}\).", r"**-\frac14**"],
            [r"\frac{1}{4}"],
        ),
        (r"So \boxed{\frac{1}{23}}.", [r"\boxed{\frac1{23}}"], [r"\frac{12}{3}", r"-\frac{1}{23}"]),
        ("$10-4 n$", ["10 - 4n", "`10−4n`"], ["10 + 4 n", "10-4 N"]),
        ("x - y", ["x-y", "$x - y$"], ["x + y", "x y"]),
        ("[0, 1)", [r"\left[0,1\right)"], ["(0, 1]", "0, 1"]),
        ("x", ["$x$", "X."], ["-x"]),
        (204, ["$204$", r"\boxed{204}"], [r"\{204\}", "2^04"]),
        ("2^3", ["2^{3}"], ["2*3", "2 3"]),
        ("$1200$", ["1,200", r"\$1{,}200"], ["-1200", r"\{1200\}"]),
        (r"\text{Monday}", ["monday."], ["Tuesday"]),
        ("–7", ["-7", "−7"], ["7"]),
        ("1914–1918", ["1914-1918"], ["1914"]),
        ("Jay-Z", ["jay z"], ["Jay"]),
        ("n/a", ["N/A"], ["a"]),
    ],
)
def test_a_sign_or_a_bracket_counts_in_a_formula(expected, right, wrong):
    assert [reply for reply in [*right, *wrong] if SCORE(reply, expected)] == right


def test_a_dash_before_a_number_is_its_sign():
    assert scorers.number(0)("It is –7.", -7) and not scorers.number(0)("It is –7.", 7)


@pytest.mark.parametrize("other", ["along the +x axis", "along the x axis"])
def test_an_option_does_not_pass_for_one_that_differs_in_a_sign(tmp_path, other):
    row = {"question": "?", "choices": ["along the -x axis", other], "answer": "A"}
    ((case,), _) = read(tmp_path, [row])
    assert SCORE("along the -x axis", case.expected) and not SCORE(other, case.expected)


def test_a_copy_of_the_question_or_a_worked_answer_is_not_warned_of(tmp_path):
    row = dict.fromkeys(["question", "problem"], "What is two and two?") | {"answer": 4}
    row["output"] = "Two and two make four."
    assert "does not get" not in read(tmp_path, [row], expected="answer")[1]


@pytest.mark.parametrize("options", [{}, {"choices": CITIES}])
def test_a_case_with_no_question_is_warned_of(tmp_path, options):
    (case,), said = read(tmp_path, [{"question": None, "answer": "B"} | options])
    assert "question is empty" in said and "None" not in (case.input or "")


def test_a_cover_sheet_is_named_as_the_cause(tmp_path):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active.append(["Exported today"])
    book.create_sheet("Data").append(["question", "answer"])
    book.save(tmp_path / "set.xlsx")
    with pytest.raises(heldapart.BadInput, match="sheet` can name another: Data"):
        read(tmp_path, None, "set.xlsx")
