"""The flags that several commands share."""

import argparse
from typing import Any

from heldapart.core.errors import BadInput


def add_harness(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("harness", help="a folder, an installed harness's name, or a κ")
    add_settings(parser)


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--set",
        action="append",
        default=[],
        metavar="KEY=VALUE",
        help="replace a value of harness.yaml, as in gap.draw=2000",
    )


def add_cluster(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cluster", metavar="ADDRESS", help="prove on this Dask scheduler")


def add_proving(parser: argparse.ArgumentParser) -> None:
    add_cluster(parser)
    add_python(parser)
    add_unsafe(parser)


def add_python(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--python",
        metavar="PATH",
        help="the Python that candidates run under (default: the active environment's, else the "
        "project's .venv or venv, else heldapart's own)",
    )


def add_unsafe(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--unsafe-no-sandbox",
        action="store_true",
        help="if no sandbox can be had, run candidates with all your own rights",
    )


def add_loop(parser: argparse.ArgumentParser) -> None:
    add_pace(parser)
    add_proving(parser)


def add_pace(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--approve",
        choices=("ask", "all", "pause"),
        help="ask on a terminal and pause elsewhere; all is a standing approval",
    )
    parser.add_argument("--rounds", type=int, metavar="N", help="stop after this many rounds")
    parser.add_argument(
        "--budget",
        action="append",
        default=[],
        metavar="CAP=N",
        help="a cap on calls, tokens, money (US dollars) or seconds",
    )


def pairs(words: list[str], flag: str) -> dict[str, Any]:
    """KEY=VALUE words, each value read as in a YAML file."""
    found = {}
    for word in words:
        from heldapart.core.yamlfile import YamlFile

        key, equals, value = word.partition("=")
        if not (key and equals):
            raise BadInput(f"{flag} {word}: expected KEY=VALUE.")
        found[key] = YamlFile.parse(value, f"{flag} {key}").data
    return found


def loop_arguments(args: argparse.Namespace) -> dict[str, Any]:
    return {
        "approve": args.approve,
        "rounds": args.rounds,
        "budget": pairs(args.budget, "--budget"),
        "cluster": args.cluster,
        "python": args.python,
        "unsafe_no_sandbox": args.unsafe_no_sandbox,
    }
