"""The trust rules of docs/architecture.md lead to the code, and the layout stays as it says."""

import graphlib
import re

import grimp
from support import ROOT

SOURCE = ROOT / "src/heldapart"
PAGE = (ROOT / "docs/architecture.md").read_text()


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
    sql = re.compile(r"import sqlite3|\.sql\(|ledger\.one\(")
    users = {path for path in SOURCE.rglob("*.py") if sql.search(path.read_text())}
    assert {path.parent.name for path in users} == {"ledger"}


def test_no_files_import_each_other_in_a_circle():
    graph = grimp.build_graph("heldapart", cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert len(list(graphlib.TopologicalSorter(imports).static_order())) == len(imports)
