import csv
import json
import random
import tracemalloc

import pytest

from heldapart.core.cases import Case
from heldapart.core.errors import BadInput
from heldapart.gap.casefiles import Columns, Reading, objects, read_cases, tables


@pytest.fixture
def read(tmp_path):
    def read(name, content, as_text=False, **columns):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return list(read_cases(path, Reading(name, Columns(**columns), as_text)))

    return read


ROWS = ['{"input": ["é"], "expected": 1}', '{"input": {"a": 2}, "raises": "KeyError"}']
LINES, ARRAY = "\n".join(ROWS) + "\n", f"[{', '.join(ROWS)}]"


@pytest.mark.parametrize(
    "content",
    [
        LINES,
        LINES.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        f"```json\n{LINES}```",
        LINES.encode("utf-16"),
        LINES.encode("utf-16-be"),
        LINES.encode("cp1252"),
        "# mine\n" + LINES.replace("\n", ",\n") + "// end",
        LINES.replace("input", "Input").replace("expected", "output"),
        LINES.replace('{"input', '{"id": 7, "input'),
        ARRAY,
        json.dumps(json.loads(ARRAY), indent=2),
        "\n".join(json.dumps(json.loads(row), indent=2) for row in ROWS),
        f'{{"version": 1, "cases": {ARRAY}, "by": "me"}}',
    ],
)
@pytest.mark.parametrize("name", ["c.json", "c.jsonl"])
def test_json_as_it_is_saved(read, name, content):
    assert read(name, content) == [Case(["é"], 1), Case({"a": 2}, raises="KeyError")]


def test_json_spellings_and_named_fields(read):
    assert read("c.txt", '{"input": [{"$bytes": "00"}], "expected": {"$tuple": [1]}}') == [
        Case([b"\0"], (1,))
    ]
    row = '{"xs": [{"text": 1}], "n": 2, "y": null}'
    assert read("c.json", row, input="xs", expected="y") == [Case([[{"text": 1}]], None)]
    assert read("c.json", row, input=["n"]) == [Case({"n": 2})]


TABLE = 'question,answer\n"Café, or ""tea""?",007\n"two\nlines", 1.50\n'


@pytest.mark.parametrize(
    "content",
    [
        TABLE,
        TABLE.replace("\n", "\r\n").encode("utf-8-sig"),
        TABLE.replace("\n", "\r"),
        TABLE.encode("cp1252"),
        TABLE.replace('",', '"\t').replace("n,", "n\t").encode("utf-16"),
        "sep=;\n" + TABLE.replace('",', '";').replace("n,", "n;"),
        TABLE.replace('",', '";').replace("n,", "n;"),
        "My questions,\nExported today, by me\n,\n" + TABLE + ",\n\n",
        TABLE.replace("question,answer", "Question,ANSWER"),
        TABLE.replace("007\n", "007\n# more\nquestion,answer\n"),
        TABLE.replace("007", "007,").replace("answer", "answer,"),
    ],
)
def test_tables_as_they_are_saved(read, content):
    assert read("c.csv", content, as_text=True) == [
        Case('Café, or "tea"?', "007"),
        Case("two\nlines", " 1.50"),
    ]


@pytest.mark.parametrize(
    ("cell", "value"),
    [
        ("12", 12),
        (" -1.500 ", -1.5),
        ("1E+3", 1000.0),
        ("1,5", 1.5),
        ("1,234.5", 1234.5),
        ("1.234,5", 1234.5),
        ("1,234,567", 1234567),
        ("−3", -3),
        ("TRUE", True),
        ("-inf", float("-inf")),
        ("None", None),
        ("Paris ", "Paris "),
        ("'tis", "'tis"),
        ("2024-01-02", "2024-01-02"),
        ('"12"', "12"),
        ('[1, {"$set": [2]}]', [1, {2}]),
        ("{'a': (1, None)}", {"a": (1, None)}),
    ],
)
def test_a_cell_is_the_value_that_it_spells(read, cell, value):
    quoted = cell.replace('"', '""')
    (case,) = read("c.csv", f'input,expected\n[],"{quoted}"\n')
    assert repr(case.expected) == repr(value)


@pytest.mark.parametrize(("first", "values"), [("0,5", [0.5, 1200]), ("0.5", [0.5, 1.2])])
def test_earlier_numbers_show_the_decimal_mark(read, first, values):
    assert read("c.tsv", f"input\n{first}\n1.200\n") == list(map(Case, values))


def test_options_settle_what_is_ambiguous(read):
    table = "W;Zip;Area;raises\n1.500;007;2,500;\n2;x;;ValueError\n3;;;\n"
    assert read("c.csv", table, input=["w", "zip"], expected="area", text="zip", decimal=",") == [
        Case({"w": 1500, "zip": "007"}, 2.5),
        Case({"w": 2, "zip": "x"}, raises="ValueError"),
        Case({"w": 3, "zip": ""}),
    ]
    bare = "привет:1\n".encode("cp1251")
    options = {"header": ["word", "expected"], "separator": ":", "encoding": "cp1251"}
    assert read("c.csv", bare, input="word", **options) == [Case(["привет"], 1)]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.jsonl", LINES + '{"inptu": 1}', "line 3: there is no field `input`, but there is `inp"),
        ("c.jsonl", LINES + '{"input": 1, "expcted": 2}', "line 3: there is no field `expected`"),
        ("c.jsonl", '\n{"a": 1}', "line 2: there is no field `input`; found a."),
        ("c.jsonl", '{"input": 1, "output": 2, "label": 3}', "either `output` or `label`"),
        ("c.jsonl", '{"input": 1, "input": 2}', "`input` is given twice"),
        ("c.jsonl", '{"input": 1, "expected": 2, "raises": "E"}', "both an answer and `raises`"),
        ("c.jsonl", '{"input": 1, "raises": true}', "Name an exception"),
        ("c.jsonl", '{"input": {"$bytes": "x"}}', "a malformed $bytes"),
        ("c.jsonl", LINES + "{'input': 1}", "line 3: not valid JSON"),
        ("c.jsonl", '{"input": [1\n' + LINES, "line 2: not valid JSON in the case from line 1"),
        ("c.jsonl", "[1, 2]", "expected a JSON object"),
        ("c.json", ARRAY[:-1], "never closed"),
        ("c.json", f'{{"train": {ARRAY}, "test": {ARRAY}}}', "more than one list"),
        ("c.json", '{"input": ' + "[" * 101 + "]" * 101 + "}", "limit of 100 levels"),
        ("c.json", '{"input": ' + "[" * 500_000, "limit of 100 levels"),
        ("c.json", '{"input": ' + "9" * 5000 + "}", "too many digits"),
        ("c.csv", "q,a\n1,2\ntext,3\n", "line 1: there is no column `input`; found q, a."),
        ("c.csv", "input,input\n1,2\n", "more than one column"),
        ("c.csv", "input,expected\n[1, 2],3\n", "line 2: this row has 3 cells"),
        ("c.csv", 'input,expected\n"a\nb",c\nTotal\n', "line 4: this row has 1 cell,"),
        ("c.csv", 'input,expected\n"1,2\n3,4\n', "line 2: a quotation is never closed"),
        ("c.csv", 'input\n"1,234"\n', "could be 1234 or 1.234"),
        ("c.csv", "input;expected\n1.234;1\n", "could be 1.234 or 1234"),
        ("c.csv", "input\n007\n", "not plainly a number"),
        ("c.csv", "input\nabc\n12\n", "line 3: the column `input` holds the text `abc`"),
        ("c.csv", "input\n[1\n", "not a JSON or Python value"),
        ("c.csv", "input\n" + "[" * 150 + "]" * 150, "limit of 100 levels"),
        ("c.csv", "input\né\n".encode("utf-8-sig") + b"\xe9\n", "line 3: this is not UTF-8"),
        ("c.xlsx", b"PK\x03\x04", "Save it as CSV"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_what_cannot_be_read_is_named(read, name, content, message):
    if name.endswith(".xlsx"):
        pytest.importorskip("openpyxl")
    with pytest.raises(BadInput) as refusal:
        read(name, content)
    assert str(refusal.value).startswith(name)
    assert message in str(refusal.value)


@pytest.mark.parametrize(("name", "start"), [("c.json", '{"input": "'), ("c.csv", 'input\n"')])
def test_a_case_past_the_limit(read, monkeypatch, name, start):
    for module in (objects, tables):
        monkeypatch.setattr(module, "MAX_CASE", 1000)
    with pytest.raises(BadInput, match="longer than the limit"):
        read(name, start + "x" * 3000)


def test_cases_that_straddle_the_window(read, monkeypatch):
    rng = random.Random(0)
    values = [True, None, -1.5e-7, "é\U0001f600" * 9, [[]], {"a": "}\n"}, 10**15]
    rows = [{"input": rng.choices(values, k=rng.randrange(5))} for _ in range(300)]
    text = json.dumps(rows, indent=1)
    for window in (1, 7, 64):
        monkeypatch.setattr(objects, "MB", window)
        assert read("c.json", text) == [Case(row["input"]) for row in rows]
        with pytest.raises(BadInput, match=f"line {text.count(chr(10)) + 2}:"):
            read("c.json", text + "\n{}")


@pytest.mark.parametrize("name", ["c.json", "c.csv"])
def test_a_large_file_is_never_held_whole(tmp_path, name):
    rows = [{"input": "x" * 5000, "expected": "y"}] * 4000
    with (tmp_path / name).open("w", newline="") as file:
        if name == "c.json":
            json.dump(rows, file)
        else:
            csv.writer(file).writerows([rows[0], *(row.values() for row in rows)])
    tracemalloc.start()
    count = sum(1 for _ in read_cases(tmp_path / name, Reading(name, text=True)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 4000
    assert peak < 8e6
