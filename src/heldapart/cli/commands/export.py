"""Write a result in a form that others can check.

result     the signed record, as JSON
bundle     one file with its chain, harness, candidates and attempts, for `verify` and `import`
folder     the same, added to a folder that any web server can serve, for `verify κ --from`
city-key   a PNG sigil, drawn from the κ, that carries the result
in-toto    a Statement about the candidate's files, in a DSSE envelope
graph      spellweb nodes and edges
html       one offline page that checks its own chain in the browser
chronicle  a short account of a run, in Markdown
pr         the text of a pull request, in Markdown
"""

import argparse
import os

import heldapart
from heldapart.attestation.records import RESULT
from heldapart.core.terminal import Output, short
from heldapart.ledger.store import Ledger
from heldapart.results.export import FORMATS, format_of, resolve

_PRINTED = ("result", "in-toto", "graph", "chronicle", "pr")


def arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("what", metavar="κ|RUN", help="a run stands for its best result")
    add(
        "--format",
        choices=FORMATS,
        metavar="FORMAT",
        help="default: by the ending of -o, or result",
    )
    add("-o", "--output", metavar="FILE", help="default: text is printed, files are named by κ")
    add(
        "--include",
        action="append",
        default=[],
        choices=["private", "transcripts"],
        help="put the banks, or the model transcripts, in a bundle; a solver's need both",
    )


def main(args: argparse.Namespace) -> Output:
    form, path, name = args.format or format_of(args.output), args.output, None
    if form != "chronicle":
        with Ledger(create=False) as ledger:
            name = resolve(ledger, args.what)
    is_folder = path and (path.endswith("/") or os.path.isdir(path))
    if form != "folder" and (is_folder or not (path or form in _PRINTED)):
        path = os.path.join(path or "", short(name or args.what) + FORMATS[form])
    data = heldapart.export(name or args.what, form, path, include=args.include)
    about = {"kappa": name, "format": form, "path": path}
    if not path:
        return Output(about | {"content": data.decode()}, data.decode().removesuffix("\n"))
    lacks_private = form == "bundle" and "private" not in args.include and _has_private(str(name))
    commands = {
        "folder": f"heldapart verify {name} --from {path}",
        "bundle": f"heldapart verify {path}" + ("" if lacks_private else " --replay --fresh"),
        "result": f"heldapart verify {path}",
        "city-key": f"heldapart verify {path}",
    }
    lines = [f"Wrote {path}." + (f" To check it: {commands[form]}" if form in commands else "")]
    if lacks_private:
        lines += [
            "The witnesses' files stayed out. To prove it again, others need their own --harness,",
            "or a bundle made with --include private, whose witnesses are then held out no longer.",
        ]
    return Output(about, lines)


def _has_private(name: str) -> bool:
    with Ledger(create=False) as ledger:
        if ledger.type_of(name) != RESULT or not ledger.has(harness := ledger.result(name).harness):
            return False
        return bool(ledger.get(harness)["private"])
