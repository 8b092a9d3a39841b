"""A program written against a release keeps working. Never edit a record to make these pass.

A later version may add names, optional parameters, flags and fields. It may not remove or reorder.
"""

import importlib.util
import os
import pkgutil
import subprocess
import sys

import pytest
from release import scenes, surface
from support import write

import heldapart
from heldapart import kit

# Left out, it now follows the ending of -o, and is still `result` otherwise.
INFERRED = {"heldapart export: --format"}
# Changes of an argument's `nargs` that take all that was taken before.
WIDER = {(None, "?"), (None, "+"), (None, "*"), ("?", "*"), ("+", "*")}


def lost(then, now):
    missing = {name: sorted(set(fields) - now.get(name, set())) for name, fields in then.items()}
    return {name: fields for name, fields in missing.items() if fields}


def accepts(now, then):
    """Whether each call that fits the parameters `then` means the same under those of `now`."""

    def positional(words):
        end = next((i for i, word in enumerate(words) if word.startswith("*")), len(words))
        return [word.rstrip("=") for word in words[:end]]

    def required(words):
        return {word for word in words if word.isidentifier()}

    return (
        positional(now)[: len(positional(then))] == positional(then)
        and {word.rstrip("=") for word in then} - {"*"} <= {word.rstrip("=") for word in now}
        and required(now) <= required(then)
    )


@pytest.mark.parametrize(
    ("now", "expected"),
    [
        ("a b= * c=", True),
        ("a= b= d= c= * e=", True),
        ("a d= b= * c=", False),
        ("a * b= c=", False),
        ("a b * c=", False),
        ("a b=", False),
        ("a b= * c= d", False),
    ],
)
def test_the_comparison_of_signatures(now, expected):
    assert accepts(now.split(), ["a", "b=", "*", "c="]) is expected


def test_names_and_signatures(then):
    before, now = then("surface/api"), surface.api()
    assert sorted(before.keys() - now.keys()) == []
    changed = {
        name: (words, now[name])
        for name, words in before.items()
        if words is not None and (now[name] is None or not accepts(now[name], words))
    }
    assert changed == {}


def test_errors_keep_their_base_class():
    for name in ("BadInput", "Blocked", "CandidateFault", "NotVerified", "OverBudget", "Paused"):
        assert issubclass(getattr(kit, name), heldapart.HeldapartError)


def test_commands_and_flags(then):
    before, now = then("surface/commands"), surface.commands()
    assert lost(before, {command: set(flags) for command, flags in now.items()}) == {}
    for command, flags in before.items():
        for name, new in now[command].items():
            old = flags.get(name, new | {"required": False})
            where = f"heldapart {command}: {name}"
            assert old["required"] or not new["required"], where
            assert old["default"] in (new["default"], None) or where in INFERRED, where
            assert old["nargs"] == new["nargs"] or (old["nargs"], new["nargs"]) in WIDER, where
            if new["choices"]:
                assert old["choices"] and set(old["choices"]) <= set(new["choices"]), where


def test_json_fields_and_exit_statuses(then, sample, tmp_path):
    assert lost(then("surface/json"), scenes.command_fields(sample, tmp_path)) == {}


def test_console_routes(then, sample):
    assert lost(then("surface/routes"), scenes.route_fields(sample)) == {}


def test_event_kinds_keys_and_fields(then, home, tmp_path):
    run = scenes.park(tmp_path)
    heldapart.resume(run, scenes.team, "all")
    now = scenes.event_fields(home, run)
    # Which finder's verdict comes last is not fixed, so it may be one with or without a result.
    now["the cached state"] = {*now["the cached state"], ".last.result: str"}
    assert lost(then("surface/events"), now) == {}


@pytest.mark.parametrize(
    ("path", "base"),
    [
        ("audit.patching.gate:PatchGate", kit.Gate),
        ("audit.agent.gate:FixGate", kit.Gate),
        ("myterms.gate:TermsGate", kit.Gate),
        ("myterms.finders:TermsSearch", kit.Mage),
    ],
)
def test_classes_that_stored_harnesses_name(path, base):
    assert issubclass(pkgutil.resolve_name(f"heldapart.harnesses.{path}"), base)


def test_modules_that_the_manual_names():
    assert callable(pkgutil.resolve_name("heldapart.harnesses.audit.findings:check"))
    assert importlib.util.find_spec("heldapart.harnesses.ecdsafail_pqc.grind")


PLUG_IN = '''"""Greets."""
from heldapart import kit


def arguments(parser):
    parser.add_subparsers(required=True).add_parser("hello").add_argument("--name")


def main(args):
    return kit.Output({"name": args.name, "json": args.json}, f"Hello, {args.name}.", 1)
'''


@pytest.mark.parametrize(
    ("words", "printed"),
    [
        ("greet hello --name Ada", "Hello,Ada."),
        ("--json greet hello --name Ada", '{"name":"Ada","json":true}'),
        ("greet hello --name Ada --json", '{"name":"Ada","json":true}'),
    ],
)
def test_a_plug_in_command_with_sub_commands(tmp_path, words, printed):
    files = {
        "greeter.py": PLUG_IN,
        "greeter-1.dist-info/METADATA": "Name: greeter\nVersion: 1\n",
        "greeter-1.dist-info/entry_points.txt": "[heldapart.commands]\ngreet = greeter\n",
    }
    env = os.environ | {"PYTHONPATH": str(write(tmp_path, files))}
    command = [sys.executable, "-m", "heldapart", *words.split()]
    done = subprocess.run(command, capture_output=True, text=True, env=env)
    assert (done.returncode, "".join(done.stdout.split())) == (1, printed), done.stderr
