"""A gate's declared programs, the place of an error in its code, and plug-ins' templates."""

import json
import os
import shutil
from types import SimpleNamespace

import pytest
from support.harnesses import HONEST, harness, prove

import heldapart
from heldapart import kit
from heldapart.registry import templates

GATE = """from heldapart import kit

class G(kit.Gate):
    def toolchain(self):
        return [kit.Tool("stamp", "make install-stamp", {more})]

    def build(self, candidate):
        done = candidate.run([*self.tools["stamp"].command, "go"])
        if b"stamp" not in done.stdout:
            raise kit.CandidateFault("not stamped")
        return {{"stamp.txt": b"done"}}
"""
needs_node = pytest.mark.skipif(not shutil.which("node"), reason="Node is not installed")


def gated(folder, code):
    return harness(folder, {"gate.py": code}, gate={"class": "gate.py:G", "call": "solution:solve"})


@pytest.fixture
def install(tmp_path, monkeypatch):
    (folder := tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def write(says):
        (folder / "stamp").write_text(f"#!/bin/sh\necho {says}\n")
        (folder / "stamp").chmod(0o755)
        return folder / "stamp"

    return write


def package(modules, name, version, script, **more):
    (folder := modules / name).mkdir(parents=True)
    manifest = {"name": name, "version": version, "bin": {"stamp": "index.js"}, **more}
    (folder / "package.json").write_text(json.dumps(manifest))
    (folder / "index.js").write_text(script)


def problems(bundle):
    return " ".join(map(str, heldapart.verify(bundle, replay=True).problems))


def test_a_tool_is_recorded_and_a_stranger_needs_the_same_one(tmp_path, install, monkeypatch):
    program, bundle = install("stamp 1.2.3"), tmp_path / "result.zip"
    result = prove(gated(tmp_path / "h", GATE.format(more="")), HONEST).kappa
    witness = heldapart.show(result)["record"]["witness"]
    digest = kit.digest(program.read_bytes())
    assert witness["toolchain"] == [{"name": "stamp", "version": "1.2.3", "digest": digest}]
    heldapart.export(result, "bundle", bundle)

    install("broken 1.3.0")
    assert "another toolchain. It ran with stamp 1.3.0" in problems(result)

    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "stranger"))
    # Someone else's gate may not read a program of this user's that the signer did not have.
    assert "differs from the signer's" in problems(bundle)
    program.unlink()
    said = problems(bundle)
    assert "needs `stamp`, which is not on PATH. The signer's was stamp 1.2.3" in said
    assert "install-stamp" not in said and "unsound" not in said
    install("stamp 1.2.3")
    assert problems(bundle) == ""


def test_a_missing_or_wrong_tool_is_reported_with_its_install_command(tmp_path, install):
    folder = gated(tmp_path / "h", GATE.format(more="version='2'"))
    with pytest.raises(kit.MissingTool, match=r"not on PATH\. Install it with: make install-stamp"):
        prove(folder, HONEST)
    install("stamp 21.0")
    with pytest.raises(kit.MissingTool, match=r"needs `stamp` 2\. .* is stamp 21\.0"):
        prove(folder, HONEST)


def test_a_pass_is_not_reused_under_another_toolchain(tmp_path, install):
    folder, attempts = gated(tmp_path / "h", GATE.format(more="")), []
    for version in ("1.0", "1.0", "1.1"):
        install(f"stamp {version}")
        attempts.append(heldapart.show(prove(folder, HONEST).kappa)["record"]["witness"])
    assert [witness["attempt"] for witness in attempts] == [1, 1, 2]


@needs_node
@pytest.mark.parametrize("where", ["node_modules", "prefix/lib/node_modules"])
def test_an_npm_package_runs_with_its_dependencies_and_no_other(tmp_path, monkeypatch, where):
    modules = tmp_path / where
    monkeypatch.setenv("npm_config_prefix", str(tmp_path / "prefix"))
    script = "try { require('private') } catch { console.log(require('@our/words')) }"
    package(modules, "stamper", "4.5.6", script, dependencies={"@our/words": "*"})
    package(modules, "@our/words", "1.0.0", "module.exports = 'stamp'")
    package(modules, "private", "1.0.0", "")
    result = prove(gated(tmp_path / "h", GATE.format(more="npm='stamper'")), HONEST).kappa
    record = heldapart.show(result)["record"]
    stamper, node = record["witness"]["toolchain"]
    assert (stamper["npm"], stamper["version"], node["name"]) == ("stamper", "4.5.6", "node")
    assert str(tmp_path) not in json.dumps(record)
    assert problems(result) == ""


@pytest.mark.parametrize("named", [{"name": "../id"}, {"name": "x", "npm": "../../.ssh"}])
def test_a_tool_is_never_a_path(named):
    with pytest.raises(kit.BadInput, match="is no name"):
        kit.Tool(**named)


@pytest.mark.parametrize("method", ["build", "judge", "measure", "prove"])
def test_an_error_in_the_gate_has_its_file_and_line(tmp_path, method):
    code = f"""import json
from heldapart import kit

class G(kit.Gate):
    def {method}(self, *given):
        if "str(" in str(getattr(given[0], "files", "")) or getattr(given[-1], "value", 0) == -1:
            json.load(open(__file__ + ".absent"))
        return super().{method}(*given)
"""
    candidate = "solve = lambda n: -1" if method == "judge" else HONEST
    reason = prove(gated(tmp_path, code), candidate).reason
    assert "'gate.py.absent' (gate.py, line 7)" in reason


def test_an_error_in_a_generator_has_its_file_and_line(tmp_path):
    folder = harness(tmp_path, {"make.py": "def witness(rng):\n    return rng.choice([])\n"})
    with pytest.raises(kit.Blocked, match=r"IndexError: .* \(make\.py, line 2\)"):
        prove(folder, HONEST)


def test_a_plugin_writes_a_template_from_a_source_and_arguments(tmp_path, monkeypatch):
    def write(request):
        if request.source == "bad":
            raise kit.BadInput("No such thing.")
        config = f"name: {request.name}\ngoal: g\nartefact: a.txt\nminimize: bytes\n"
        config += "gate: {command: cat a.txt}\n"
        config += "gap: {heldApartRule: No case is kept from the Mage., census: true}\n"
        text = " ".join([request.source, *request.arguments])
        return kit.Template({"harness.yaml": config, "a.txt": text}, ["A note."])

    module = SimpleNamespace(write=write, __doc__="A text.")
    entries = {"templates": {"text": SimpleNamespace(load=lambda: module)}, "harnesses": {}}
    monkeypatch.setattr(templates, "plugins", entries.get)
    made = heldapart.new(tmp_path / "a", "text", function="x", arguments=["1", "2"])
    assert ((tmp_path / "a/a.txt").read_text(), made.notes) == ("x 1 2", ["A note."])
    assert templates.templates()["text"] == "a text"
    for template, more, message in [
        ("text", {"function": "bad"}, "No such thing"),
        ("text", {}, "needs --from"),
        ("smaller", {"arguments": ["1"]}, "takes no --arg"),
    ]:
        with pytest.raises(kit.BadInput, match=message):
            heldapart.new(tmp_path / "b", template, **more)
        assert not (tmp_path / "b").exists()
