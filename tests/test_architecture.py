"""The trust rules of docs/architecture.md lead to the code, and the layout stays as it says."""

import ast
import graphlib
import re
from dataclasses import fields

import grimp
import pytest
from support import ROOT

from heldapart.ledger import events
from heldapart.results.verify import runlog

SOURCE = ROOT / "src/heldapart"
PAGE = (ROOT / "docs/architecture.md").read_text()
TEXTS = {path.relative_to(SOURCE).as_posix(): path.read_text() for path in SOURCE.rglob("*.py")}


def files_with(pattern):
    return {name for name, text in TEXTS.items() if re.search(pattern, text)}


def test_each_trust_rule_is_cited_in_the_files_that_enforce_it():
    rules = dict(re.findall(r"^\| (\d+) \|.*\|(.*)\|$", PAGE, re.MULTILINE))
    assert list(rules) == [str(n + 1) for n in range(len(rules))] != []
    for number, places in rules.items():
        for path in re.findall(r"`(\S+\.py)`", places):
            assert re.search(rf"[Rr]ule {number}\b", (SOURCE / path).read_text()), (number, path)


def test_each_function_that_it_names_is_in_its_file():
    named = re.findall(r"`([\w.]+)` (?:in |\()`(\S+\.py)`", PAGE)
    assert len(named) > 20
    for name, path in named:
        definition = rf"(def|class) {name.rpartition('.')[2]}\b"
        assert re.search(definition, (SOURCE / path).read_text()), (name, path)


def test_all_sql_is_in_the_ledger():
    users = files_with(r"import sqlite3|\.sql\(|ledger\.one\(|SELECT .* FROM|INSERT .*INTO")
    assert {name.partition("/")[0] for name in users} == {"ledger"}


def test_no_event_is_written_as_a_free_dict():
    assert files_with(r"""(journal\.log|ledger\.append)\((\S+, )?["']""") == set()


@pytest.mark.parametrize(
    ("part", "event", "added"),
    [
        (runlog.LoggedOpening, events.Opened, ()),
        (runlog.LoggedProposal, events.Proposed, runlog.LoggedVerdict.__annotations__),
        (runlog.LoggedAttempt, events.Charged, ()),
        (runlog.LoggedVerdict, events.Judged, ()),
        (runlog.LoggedCall, events.Called, ("key",)),
    ],
)
def test_a_log_takes_only_fields_that_its_event_has(part, event, added):
    assert part.__annotations__.keys() - added <= {field.name for field in fields(event)}


def test_the_engine_has_at_most_a_dozen_loose_files():
    assert len(list(SOURCE.glob("engine/*.py"))) <= 12


def test_one_shim_asks_whether_a_method_is_overridden():
    compared = r"(is|is not|==|!=) (getattr\()?(kit\.)?\w*(Gate|Mage)[.,]"
    looked_up = r"(hasattr|vars)\((type\()?(\w+\.)*(gate|mage)[),]"
    assert files_with(f"{compared}|{looked_up}") == {"seats/swordsman/base.py"}


def test_one_file_finds_out_encodings_with_one_call():
    assert files_with(r"charset_normalizer|detect_encoding|codecs\.BOM") == {"core/text.py"}
    assert TEXTS["core/text.py"].count("from_bytes(") == 1


def times_a_flag(source):
    """The lines on which a text or a list is multiplied by something that is true or false."""
    flag = re.compile(r"(bool|any|all|isinstance)\(|not |([\w.]+\.)?_?(is|has|are|may|can)_\w+$")
    return [
        node.lineno
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Mult)
        for one, other in ((node.left, node.right), (node.right, node.left))
        if isinstance(one, ast.JoinedStr | ast.List | ast.Tuple)
        or isinstance(getattr(one, "value", None), str | bytes)
        if isinstance(other, ast.Compare) or flag.match(ast.unparse(other))
    ]


@pytest.mark.parametrize("source", ['"s" * (n > 1)', "[x] * self.is_new", 'bool(x) * f"{x}"'])
def test_the_search_for_a_text_times_a_flag(source):
    assert times_a_flag(source) == [1]


def test_no_text_is_multiplied_by_a_flag():
    names = files_with(r"""["'\]] \* | \* f?["'\[]|,\) \* """)  # parsing every file is slow
    assert {name: lines for name in names if (lines := times_a_flag(TEXTS[name]))} == {}


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("heldapart", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)
