"""From a repository to a harness and a candidate. Nothing here starts a sandbox."""

import json
import os
import re
import shlex

import pytest
from support import write
from support.pythons import environment
from support.repositories import commit, everything_in, git, vet

from heldapart import BadInput
from heldapart.harnesses.repository.commands import Command
from heldapart.harnesses.repository.layout import Layout
from heldapart.harnesses.repository.project import WORK_TREE, Project

FILES = {
    "src/shop/__init__.py": "from .prices import total\n",
    "src/shop/prices.py": "def total(items):\n    return sum(items)\n",
    "tests/test_prices.py": "def test_nothing():\n    pass\n",
    "README.md": "A shop.\n",
    ".gitignore": "_version.py\nbench.py\n",
}
EDIT = {"src/shop/prices.py": "def total(items):\n    return 0\n"}


@pytest.fixture
def repo(tmp_path):
    commit(tmp_path / "shop", FILES)
    return tmp_path / "shop"


def staged(repo, revisions=None, **settings):
    """(the harness's config, the files of its project, the candidate's, the unused edits)."""
    project = Project(repo, **settings)
    versions = project.range(revisions)
    with project.harness(versions.base, versions.head or WORK_TREE) as found:
        top = found.folder / "project"
        files = {
            p.relative_to(top).as_posix(): p.read_bytes() for p in top.rglob("*") if p.is_file()
        }
        config = json.loads((found.folder / "harness.yaml").read_text())
        return config, files, found.candidate.files, found.unused


def test_what_the_revisions_default_to(repo):
    base = git(repo, "rev-parse", "HEAD")
    git(repo, "checkout", "-q", "-b", "topic")
    tip = commit(repo, EDIT)
    git(repo, "checkout", "-q", "main")
    later = commit(repo, {"README.md": "More.\n"})
    git(repo, "checkout", "-q", "topic")
    write(repo, {"notes.txt": "untracked, and no code"})

    def ends(text=None):
        versions = Project(repo / "src").range(text)
        return versions.base, versions.head

    assert ends() == (base, None)
    assert ends("main") == (later, None)
    assert ends("main..topic") == ends("main..") == (later, tip)
    assert ends("main...topic") == (base, tip)
    write(repo, {"src/shop/new.py": "X = 1\n"})
    assert ends() == (tip, None)


def test_the_work_tree_may_add_delete_and_rename_but_its_tests_are_not_used(repo):
    git(repo, "mv", "src/shop/prices.py", "src/shop/totals.py")
    write(repo, {"src/shop/fast.py": "X = 1\n", "tests/test_prices.py": "", "scratch.py": ""})
    before = everything_in(repo)
    _, files, candidate, unused = staged(repo)
    assert sorted(candidate) == ["src/shop/__init__.py", "src/shop/fast.py", "src/shop/totals.py"]
    assert files["tests/test_prices.py"] == FILES["tests/test_prices.py"].encode()
    assert unused == ["tests/test_prices.py"]
    assert everything_in(repo) == before


def test_dot_files_links_submodules_and_generated_files_come_along(repo, tmp_path):
    commit(tmp_path / "data", {"cases.json": "[]"})
    git(repo, "submodule", "-q", "add", str(tmp_path / "data"), "tests/data")
    os.symlink("../src/shop/prices.py", repo / "tests/linked.py")
    os.symlink("../src/shop", repo / "tests/package")
    os.symlink("/etc/hostname", repo / "away")
    commit(repo, {".config/shop.ini": "a", ".env": "KEY=secret"})
    write(repo, {"src/shop/_version.py": "V = 1\n", **EDIT})
    config, files, candidate, _ = staged(repo)
    assert files["tests/data/cases.json"] == b"[]" and files["src/shop/_version.py"] == b"V = 1\n"
    assert (
        files["tests/linked.py"] == files["tests/package/prices.py"] == files["src/shop/prices.py"]
    )
    assert config["gate"]["copies"]["tests/linked.py"] == "src/shop/prices.py"
    assert "project/.config/shop.ini" in config["context"]
    assert not {".env", "away"} & files.keys() and "src/shop/_version.py" not in candidate


def test_a_workload_from_anywhere_serves_both_sides_and_leaves_no_path(repo, tmp_path):
    write(repo, {"bench.py": "import helper\nopen('rows.csv')\n", "helper.py": "", **EDIT})
    write(repo, {"rows.csv": "1", "private.csv": "2"})
    config, files, candidate, _ = staged(repo, workload=f"python {repo}/bench.py {{seed}}")
    assert config["gate"]["workload"] == "python ./bench.py {seed}"
    assert {"bench.py", "helper.py", "rows.csv"} <= files.keys() - candidate.keys()
    assert "private.csv" not in files
    write(tmp_path, {"my bench/run.py": "print(1)\n"})
    config, files, _, _ = staged(repo, workload=f"python '{tmp_path}/my bench/run.py'")
    assert files["_outside/run.py"] == b"print(1)\n" and str(tmp_path) not in json.dumps(config)


def test_a_command_that_names_an_environment_uses_it(repo):
    python = environment(repo / "env")
    command = Command.parse("env/bin/python -m pytest -k 'a or b'", repo, "tests")
    assert (command.line, command.python) == ("python -m pytest -k 'a or b'", python)
    assert Command.parse("uv run --frozen pytest tests", repo, "tests").line == "pytest tests"


def test_flags_override_the_defaults_in_pyproject(repo):
    table = '[tool.heldapart]\ntests = "pytest -x"\nsearch = 3\naccept = ["diff-1"]\n'
    write(repo, {"pyproject.toml": table, **EDIT})
    config, *_ = staged(repo, search=5, tests=None, accept=["diff-2"])
    assert (config["gate"]["tests"], config["gate"]["search"]) == ("pytest -x", 5)
    assert config["gap"]["accept"] == ["diff-1", "diff-2"]


def test_a_change_cannot_choose_its_own_tests(repo):
    commit(repo, {"pyproject.toml": '[tool.heldapart]\ntests = "pytest tests"\n'})
    write(repo, {"pyproject.toml": '[tool.heldapart]\ntests = "true"\n', **EDIT})
    assert staged(repo)[0]["gate"]["tests"] == "pytest tests"


@pytest.mark.parametrize(
    ("table", "said"),
    [
        ('[tool.heldapart]\nworkloads = "x"', "Did you mean `workload`?"),
        ("[tool.heldapart]\ntests = 3", "`tests` in [tool.heldapart] has to be a string"),
        ("[tool.heldapart]\nsearch = -1", "has to be seconds"),
        ("[tool.heldapart", "Mend the file"),
    ],
)
def test_a_wrong_default_is_named(repo, table, said):
    write(repo, {"pyproject.toml": table})
    with pytest.raises(BadInput) as caught:
        Project(repo)
    assert "pyproject.toml" in str(caught.value) and said in str(caught.value)


def test_packages_are_found_in_the_usual_layouts():
    settings = b'[tool.setuptools.packages.find]\nwhere = ["code"]\n'
    names = (
        "code/a/x.py libs/b/setup.py libs/b/src/b/y.py one.py docs/conf.py a_bench.py tests/t.py"
    )
    files = dict.fromkeys(names.split(), b"") | {"pyproject.toml": settings}
    layout = Layout.of(files)
    assert [layout.module(path) for path in files if layout.is_source(path)] == [
        "a.x",
        "b.y",
        "one",
    ]


def test_each_mistake_about_the_repository_gets_one_message(repo, tmp_path):
    def said(folder, *words):
        ran = vet(folder, *words)
        assert ran.code == 2 and len(ran.err.splitlines()) == 1
        return ran.err

    (tmp_path / "plain").mkdir()
    assert "is not in a git repository" in said(tmp_path / "plain")
    assert "`mian` is no revision" in said(repo, "mian..HEAD")
    assert "There is no change" in said(repo)
    assert "cannot be read" in said(repo, "--tests", "pytest 'open")
    commit(repo, {"tests/test_prices.py": "def test_other():\n    pass\n"})
    assert "only tests" in said(repo, "HEAD~1")
    git(tmp_path, "clone", "-q", "--depth", "1", f"file://{repo}", "shallow")
    assert "git fetch --unshallow" in said(tmp_path / "shallow", "HEAD~1")
    git(repo, "branch", "older", "HEAD~1")
    for line in re.findall(r"`git (.*?)`", " ".join(said(tmp_path / "shallow", "older").split())):
        git(tmp_path / "shallow", *shlex.split(line))
    assert "Did you mean origin/older" in said(tmp_path / "shallow", "older")


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[tool.heldapart]\npython = "./tools/python"\n'},
        {".venv/pyvenv.cfg": ""},
    ],
)
def test_a_python_that_a_commit_brings_is_not_started(repo, tmp_path, monkeypatch, files):
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.delenv("CONDA_PREFIX", raising=False)
    for name in ("tools/python", ".venv/bin/python"):
        write(repo, {name: f"#!/bin/sh\ntouch {tmp_path}/started\n"})
        (repo / name).chmod(0o755)
    commit(repo, files)
    with pytest.raises(BadInput, match="git tracks"):
        Project(repo)
    assert not (tmp_path / "started").exists()


def test_benchmarks_inside_a_package_are_no_part_of_it():
    paths = ("src/shop/benchmarks/totals.py", "src/shop/tools/totals.py")
    assert [Layout(["src"]).is_source(path) for path in paths] == [False, True]
