"""Write a harness that runs as it is: a template, or one for a function of your own.

heldapart new mine
heldapart new mine --template faster --from src/shop/prices.py:total
heldapart new mine --template faster --from shop.prices:total --record 'pytest tests/'
"""

import argparse

from heldapart.cli import flags
from heldapart.core.terminal import Line, Output, field
from heldapart.registry.templates import DEFAULT, templates


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", metavar="DIR", help="a new or empty folder")
    parser.add_argument(
        "--template",
        default=DEFAULT,
        metavar="NAME",
        help=f"{', '.join(templates())}, or an installed harness (default: {DEFAULT})",
    )
    parser.add_argument(
        "--from",
        dest="function",
        metavar="FILE.py:FUNCTION",
        help="the function to improve; package.module:function for an installed one. A plug-in's "
        "template has a form of its own, which `heldapart list` shows",
    )
    parser.add_argument(
        "--arg",
        dest="arguments",
        action="append",
        default=[],
        metavar="VALUE",
        help="one more argument for a plug-in's template; may be repeated",
    )
    parser.add_argument(
        "--record",
        metavar="COMMAND",
        help="take the cases from the calls that this shell command makes, not from type hints",
    )
    flags.add_python(parser)
    flags.add_unsafe(parser)


def main(args: argparse.Namespace) -> Output:
    from heldapart.authoring.new.writing import new

    made = new(
        args.folder,
        args.template,
        function=args.function,
        record=args.record,
        arguments=args.arguments,
        python=args.python,
        unsafe_no_sandbox=args.unsafe_no_sandbox,
    )
    lines: list[Line] = [
        ("bold", f"Wrote {made.folder}"),
        *field("Files", " ".join(made.files)),
    ]
    lines += [line for note in made.notes for line in field("Note", note)]
    lines += [("warn", str(line)) for line in field("To do", made.todo or "")]
    lines += [f"  {'' if i else 'Next':<10}{step}" for i, step in enumerate(made.next)]
    return Output(made.as_dict(), lines)
