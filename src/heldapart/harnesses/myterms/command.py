"""find, offer and record your privacy terms for a site

`new` writes a harness for a site, `heldapart run` finds its best terms, `offer` puts them to the
site and records the answer, and `forge` spends them to unlock stronger spells.
"""

import argparse
from pathlib import Path

from heldapart import kit


def arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, about: str) -> argparse.ArgumentParser:
        return actions.add_parser(name, help=about, description=about)

    new = action("new", "write a harness from a site's pages and your intent")
    new.add_argument("folder", type=Path, metavar="DIR", help="the folder to write")
    new.add_argument(
        "pages",
        nargs="+",
        metavar="PAGE",
        help="saved HTML, a folder of it, or an address to fetch",
    )
    new.add_argument("--site", metavar="URL", help="where saved pages came from")
    new.add_argument(
        "--configuration",
        metavar="FILE|URL",
        help="the site's /.well-known/myterms-configuration; fetched with the pages by default",
    )
    new.add_argument(
        "--needs",
        action="append",
        default=[],
        metavar="NAMES",
        help="features or hosts that have to keep working, such as payments,login",
    )
    new.add_argument("--friction", type=int, metavar="N", help="interruptions a page may cost (3)")
    new.add_argument("--weakest", metavar="ID", help="the least that you will sign (SD-BASE-A)")

    offer = action("offer", "sign validated terms as an offer, and record the site's answer")
    how = offer.add_mutually_exclusive_group()
    how.add_argument("--send", action="store_true", help="post the offer to the site")
    how.add_argument("--answer", type=Path, metavar="FILE", help="record the site's signed answer")
    offer.add_argument(
        "-o", "--out", type=Path, metavar="FILE", help="write your latest message to the site"
    )
    forge = action("forge", "spend the constellation of terms that you have offered")
    for each in (offer, forge):
        each.add_argument("result", metavar="SITE|κ", help="a result, or a site for its best one")

    action("status", "show your standing, and where each offer stands")

    bus = action("bus", "answer browser extensions over Chrome's native messaging")
    bus.add_argument("folders", nargs="+", type=Path, metavar="DIR", help="the sites' harnesses")
    bus.add_argument(
        "--install",
        action="append",
        metavar="EXTENSION",
        help="let the extension with this id start the bus, and offer terms to these sites",
    )
    bus.add_argument("--browser", type=Path, metavar="DIR", help="the browser's user data folder")


def main(args: argparse.Namespace) -> kit.Output:
    from . import actions

    output: kit.Output = getattr(actions, args.action)(args)
    return output
