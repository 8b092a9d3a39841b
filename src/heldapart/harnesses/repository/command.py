"""prove that a change to a Python repository keeps behaviour, and is faster

It runs the base's tests on both versions, compares the public calls that reach changed code and
variants of them, and checks that every changed line ran. It needs no harness and no model, and
changes nothing in the repository. Defaults for the flags go in [tool.heldapart] of pyproject.toml.

Exit status: 0 the same behaviour (and faster, given a workload), 1 not so, 2 bad input, 4 blocked.
"""

import argparse

from heldapart import kit

FORMATS = ("text", "markdown")


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "revisions",
        nargs="?",
        metavar="BASE[..HEAD]",
        help="without ..HEAD, the work tree; without BASE, HEAD if the tree is dirty, else the "
        "merge base with the default branch",
    )
    add_project_flags(parser)
    parser.add_argument("--format", choices=FORMATS, help="markdown suits a pull request")
    parser.add_argument(
        "--unsafe-no-sandbox",
        action="store_true",
        help="if no sandbox can be had, run the code with all your own rights",
    )


def add_project_flags(parser: argparse.ArgumentParser) -> None:
    """The flags that say how a project is checked. `project_settings` reads them."""
    add = parser.add_argument
    add("--tests", metavar="CMD", help="runs the tests (default: pytest)")
    add("--workload", metavar="CMD", help="the command to time; {seed} is filled in")
    add("--build", metavar="CMD", help="compiles each version, before all else")
    add("--python", metavar="PATH", help="the project's Python (default: its virtual environment)")
    add(
        "--accept",
        action="append",
        default=[],
        metavar="ID",
        help="an intended difference, or a line that need not run; may be repeated",
    )
    add("--search", type=float, metavar="SECONDS", help="time for variants (default: 10)")
    add("--tolerance", type=float, metavar="SHARE", help="for floats (default: 1e-9)")


def project_settings(args: argparse.Namespace) -> dict[str, object]:
    names = ("tests", "workload", "build", "python", "accept", "search", "tolerance")
    return {name: getattr(args, name) for name in names}


def main(args: argparse.Namespace) -> kit.Output:
    from . import report
    from .api import vet_project
    from .project import Project

    project = Project(".", **project_settings(args), format=args.format)
    vetted = vet_project(project, args.revisions, args.unsafe_no_sandbox)
    is_markdown = project.settings.get("format") == "markdown"
    text = report.markdown(vetted) if is_markdown else report.text(vetted)
    return kit.Output(vetted.as_dict(), text, {"validated": 0, "blocked": 4}.get(vetted.verdict, 1))
