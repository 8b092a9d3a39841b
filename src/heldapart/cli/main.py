"""Finds the command, parses its arguments, prints its answer, and turns errors into exit codes."""

import argparse
import atexit
import gc
import importlib
import json
import os
import sys
from collections.abc import Sequence
from types import ModuleType
from typing import Any, NoReturn

from heldapart.core.errors import BadInput, Blocked, HeldapartError
from heldapart.core.terminal import Output, progress, show

COMMANDS = {
    "optimize": "make a repository's workload faster, on a new branch",
    "list": "show the harnesses, templates and seats",
    "new": "write a harness that runs as it is",
    "check": "test a harness: contract, canary, known-bad candidates, sandbox",
    "run": "the loop: propose, decide, prove, sign",
    "review": "decide the proposals that wait for you",
    "resume": "carry on after a pause or a crash",
    "end": "end a parked run, and keep its wins",
    "prove": "put a file or folder of your own through the gate",
    "compare": "run models side by side",
    "status": "list the runs",
    "log": "list a chain of results",
    "show": "show a result with its diff, or a run",
    "apply": "write a result over your files, or to a new branch",
    "verify": "check a result, its chain or a bundle",
    "export": "write a result in a form that others can check",
    "import": "take a bundle into your ledger",
    "fsck": "check the whole ledger",
    "kappa": "print the κ of a JSON file",
    "key": "show your identity and the signers you trust",
    "console": "watch runs and decide proposals in the browser",
}
INTERRUPTED = 130


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise BadInput(f"{message}.", f"See `{self.prog} --help`.")

    def parse_known_args(self, *words: Any, **named: Any) -> Any:
        _add_json(self)  # again, since a command may add its sub-commands as late as this
        return super().parse_known_args(*words, **named)


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    as_json = "--json" in words
    if argv is None:
        _tune_garbage_collector()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    try:
        output = _dispatch(words)
        if as_json:
            print(json.dumps(output.data, indent=2), flush=True)
        else:
            show(output.text)
        return output.code
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        progress("Interrupted. Nothing finished is lost: `heldapart status` lists runs to resume.")
        return INTERRUPTED
    except HeldapartError as error:
        return _report(error, as_json)
    except OSError as error:
        problem = f"{error.filename}: {error.strerror}." if error.filename else f"{error}."
        return _report(BadInput(problem) if error.filename else Blocked(problem), as_json)


def _tune_garbage_collector() -> None:
    """With its default thresholds it takes a third of the time of a large draw, and slows exit."""
    gc.set_threshold(2_000, 50, 100)
    atexit.register(gc.freeze)


def _dispatch(words: list[str]) -> Output:
    name = next((word for word in words if word != "--json"), "--help")
    if name in ("-h", "--help", "help"):
        return _help()
    if name == "--version":
        from importlib.metadata import version

        return Output({"version": version("heldapart")}, f"heldapart {version('heldapart')}")
    words.remove(name)
    module = _load(name)
    parser = _Parser(
        prog=f"heldapart {name}",
        description=module.__doc__,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    module.arguments(parser)
    _add_json(parser)
    parser.set_defaults(json=False)
    return _run(module, parser.parse_args(words))


def _run(command: ModuleType, args: argparse.Namespace) -> Output:
    from heldapart.core.files import home
    from heldapart.core.steps import publishing, report_to

    with report_to(sys.stderr), publishing(home() / "steps" / f"{os.getpid()}.json"):
        output: Output = command.main(args)
    return output


def _add_json(parser: argparse.ArgumentParser) -> None:
    """Let a command, and its sub-commands at any depth, take `--json`."""
    if "--json" not in parser._option_string_actions:
        about = "print one JSON object"
        parser.add_argument("--json", action="store_true", default=argparse.SUPPRESS, help=about)
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for child in action.choices.values():
                _add_json(child)


def _load(name: str) -> ModuleType:
    if name in COMMANDS:
        return importlib.import_module(f"heldapart.cli.commands.{name}")
    from heldapart.registry.plugins import plugins, unknown

    if name not in (added := plugins("commands")):
        raise unknown("command", name, [*COMMANDS, *added])
    module: ModuleType = added[name].load()
    return module


def _help() -> Output:
    from heldapart.registry.plugins import plugins, summary

    commands = COMMANDS | {name: summary(entry) for name, entry in plugins("commands").items()}
    lines = [
        "usage: heldapart COMMAND [--json] ...",
        "",
        "Let models improve your code, prompts and documents, and prove that the wins are real.",
        "",
        *(f"  {name:<9}{about}" for name, about in commands.items()),
        "",
        "Start with `heldapart run shrink --approve all`, or `heldapart new mine`.",
        "Exit status: 0 done, 1 the answer is no, 2 bad input, 3 paused, 4 blocked.",
    ]
    return Output({"commands": commands}, lines)


def _report(error: HeldapartError, as_json: bool) -> int:
    progress(("bad", f"heldapart: {error}"))
    if as_json:
        print(json.dumps({"ok": False, "error": str(error), "problems": [str(error)]}, indent=2))
    return error.exit_code
