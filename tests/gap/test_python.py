"""Candidates run under the project's own Python, in which heldapart is not installed."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import write
from support.harnesses import HONEST, PADDED, harness, prove
from support.pythons import environment, other_python

import heldapart
from heldapart.kit import BadInput, Ledger, find_python

NEEDS_IT = "import only_there\n"


@pytest.fixture(autouse=True)
def no_active_environment(monkeypatch):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX"):
        monkeypatch.delenv(name, raising=False)


def test_the_order_in_which_a_python_is_found(tmp_path, monkeypatch):
    project = write(tmp_path / "project", {"pyproject.toml": "", "src/m.py": ""})
    environment(tmp_path / ".venv")  # above the project, so not its own
    assert find_python(None, project / "src").is_own
    for name in ("venv", ".venv"):
        environment(project / name)
        assert find_python(None, project / "src").prefix == project / name
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / ".venv"))
    assert find_python(None, project).prefix == tmp_path / ".venv"
    for named in (project / "venv", project / "venv/bin/python3"):
        assert find_python(named, project).prefix == project / "venv"
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    assert find_python(None, project).is_own


def test_a_python_that_will_not_do_is_named(tmp_path):
    environment(tmp_path / "gone")
    (tmp_path / "gone/bin/python").unlink()
    (tmp_path / "gone/bin/python").symlink_to("/no/such/python")
    for named, why in {
        "no-such-python": "There is no Python at `no-such-python`",
        tmp_path: "There is no Python at",
        "/bin/true": "is not a Python",
        tmp_path / "gone": "No such file",
    }.items():
        with pytest.raises(BadInput, match=why):
            find_python(named)
    with pytest.raises(BadInput, match=r"harness.yaml, line \d+.*no Python at"):
        heldapart.check(harness(tmp_path / "h", python="../nowhere"))


@pytest.mark.parametrize("version", ["3.10", "3.13"])
@pytest.mark.parametrize("level", ["bubblewrap", "landlock"])
def test_a_result_under_another_version(tmp_path, monkeypatch, version, level):
    monkeypatch.setenv("HELDAPART_SANDBOX", level)
    checks = (
        f"import sys, importlib.util as u\nassert sys.version.startswith('{version}.')\n"
        "assert not u.find_spec('heldapart') and not u.find_spec('pydantic')\n"
    )
    folder = harness(tmp_path / "h", {"solution.py": NEEDS_IT + checks + PADDED})
    python = environment(tmp_path / "env", other_python(version), {"only_there.py": ""})
    proved = prove(folder, NEEDS_IT + checks + HONEST, python=python)
    assert proved.verdict == "validated", proved.reason
    record = heldapart.show(proved.kappa)["record"]
    assert record["witness"]["python"].startswith(f"{version}.")
    assert str(tmp_path) not in json.dumps(record)
    assert heldapart.verify(proved.kappa, replay=True).ok  # the run's Python is remembered


def test_the_key_does_not_change_kappa_and_a_bundle_does_not_choose(tmp_path, monkeypatch):
    python = environment(tmp_path / "env", files={"only_there.py": ""})
    files = {"solution.py": NEEDS_IT + PADDED}
    plain = heldapart.check(harness(tmp_path / "h", files), python=python)
    folder = harness(tmp_path / "h", files, python=str(python))
    proved = prove(folder, NEEDS_IT + HONEST)
    assert heldapart.show(proved.kappa)["record"]["trace"]["harness"] == plain.harness
    with Ledger() as ledger:
        assert "python" not in ledger.get(plain.harness)["config"]
    bundle = tmp_path / "result.zip"
    heldapart.export(proved.kappa, "bundle", bundle, include=["private"])
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "stranger"))
    assert "only_there" in heldapart.verify(bundle, replay=True).steps[-1].detail
    assert heldapart.verify(bundle, replay=True, python=python).ok


def test_a_pass_under_one_version_is_not_reused_under_another(tmp_path):
    folder = harness(tmp_path / "h")
    source = "import sys\ndef solve(n):\n return sum(map(int,str(n)))+(n>999 and sys.version_info<(3,11))\n"  # noqa: E501
    assert prove(folder, source).verdict == "validated"
    assert prove(folder, source, python=other_python("3.10")).verdict == "mirage"


PACKAGE = {"shop/__init__.py": "", "shop/digits.py": PADDED}
HOOK = """import sys
from importlib.machinery import PathFinder
MAPPING = {{"shop": {0!r} + "/shop"}}
class Finder:
    @staticmethod
    def find_spec(name, path=None, target=None):
        return PathFinder.find_spec(name, [{0!r}]) if name in MAPPING else None
def install():
    sys.meta_path.append(Finder)
"""


@pytest.mark.parametrize("how", ["copy", "path", "hook"])
def test_a_command_gets_the_candidate_and_no_installed_copy(tmp_path, how):
    project = write(tmp_path / "p", {f"lib/{name}": text for name, text in PACKAGE.items()})
    installed = {
        "copy": PACKAGE,
        "path": {"shop.pth": f"{project}/lib\n"},
        "hook": {
            "__editable___shop_finder.py": HOOK.format(f"{project}/lib"),
            "shop.pth": "import __editable___shop_finder as f; f.install()\n",
        },
    }[how]
    python = environment(project / ".venv", other_python("3.10"), installed)
    assert find_python(python).find_module("shop.digits").read_text() == PADDED
    main = "import sys\nfrom shop.digits import solve\nassert sys.version_info < (3, 11)\n"
    write(project, {"pyproject.toml": "", "main.py": f"{main}print(solve(int(input())))\n"})
    folder = harness(
        tmp_path / "h",
        {"examples.jsonl": '{"input": "19", "expected": "10"}\n'},
        artefact="../p/lib/shop/digits.py",
        project="../p",
        gate={"command": "python main.py"},
        gap={"witnesses": None, "census": True},
    )

    def reason(source):
        candidate = heldapart.Candidate({"lib/shop/digits.py": source.encode()})
        proved = heldapart.prove(folder, candidate)
        return proved.verdict

    assert reason("def solve(n): return 0\n") == "failed"
    assert reason(HONEST) == "validated"


def test_new_finds_a_module_there_and_a_generator_its_packages(tmp_path, monkeypatch):
    source = "def double(n: int) -> int:\n    twice = n + n\n    return twice\n"
    files = {"only_there.py": source, "numbers_of_mine.py": "TOP = 10**6\n"}
    python = environment(tmp_path / "env", other_python("3.10"), files)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(BadInput, match="No module `only_there`"):
        heldapart.new("h", function="only_there:double")
    heldapart.new("h", function="only_there:double", python=python)
    config = Path("h/harness.yaml").read_text()
    assert "module:only_there" in config and "python: ../env/bin/python\n" in config
    generator = (
        "from numbers_of_mine import TOP\ndef witness(r): return {'input': [r.randrange(TOP)]}"
    )
    write(tmp_path, {"h/make.py": generator})
    before = sys.path[:]
    candidate = heldapart.Candidate({"only_there.py": b"def double(n: int) -> int: return n+n\n"})
    assert heldapart.prove("h", candidate).verdict == "validated"
    assert sys.path == before


def test_python_means_the_named_one_whatever_its_folder_holds(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/python3.10").symlink_to(other_python("3.10"))
    (tmp_path / "bin/python").symlink_to(os.path.realpath(sys.executable))
    folders = find_python(tmp_path / "bin/python3.10").on_path(tmp_path / "spare")
    env = {"PATH": os.pathsep.join(map(str, folders))}
    said = subprocess.check_output("python -V; python3 -V", shell=True, env=env, text=True)
    assert said.count("Python 3.10.") == 2
