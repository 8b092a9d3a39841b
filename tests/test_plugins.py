"""The package that ECOSYSTEMS.md spells out: built, installed beside heldapart, and used."""

import json
import os
import re
import subprocess
import sys

from support import ROOT, write

import heldapart

_FILE = re.compile(r"^`([\w./]+)`\n\n```\w+\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def test_a_package_adds_a_harness_a_gate_a_seat_and_a_command(tmp_path):
    page = (ROOT / "ECOSYSTEMS.md").read_text(encoding="utf-8")
    source, installed = (
        write(tmp_path / "source", dict(_FILE.findall(page))),
        tmp_path / "installed",
    )

    def python(*words):
        env = os.environ | {"PYTHONPATH": str(installed)}
        command = [sys.executable, "-m", *words]
        done = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path, env=env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def command(*words):
        return json.loads(python("heldapart", *words, "--json"))

    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    python("pip", "--isolated", "install", *offline, "--target", installed, source)

    listed = command("list")
    summary = "shorten an SQL query without changing its answers"
    assert {"name": "short-query", "summary": summary} in listed["harnesses"]
    assert {"name": "drop-lines", "summary": "deletes one line at a time; no model"} in listed[
        "seats"
    ]
    assert command("--help")["commands"]["clauses"] == "count the clauses of a query"

    run = command("run", "short-query", "--approve", "all")
    assert (run["status"], run["mages"], run["verdicts"]["validated"]) == (
        "done",
        ["drop-lines"],
        1,
    )
    heldapart.apply(run["best"]["kappa"], tmp_path / "best")
    query = tmp_path / "best/query.sql"
    assert query.read_text() == "SELECT count(*) FROM orders\nWHERE price > 10\nAND paid\n"
    assert command("clauses", query) == {"clauses": 3}
