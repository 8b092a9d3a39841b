"""Watch runs, decide proposals and check results in the browser.

It listens on 127.0.0.1 only, and lets in whoever has the address that it prints. Ctrl-C ends it.
"""

import argparse
import contextlib
import json
import signal
from typing import NoReturn

from heldapart.core.terminal import progress


def arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--port", type=int, metavar="N", help="0 picks a free one; by default 7447 if that is free"
    )


def main(args: argparse.Namespace) -> NoReturn:
    from heldapart.console.server import Console

    with contextlib.suppress(KeyboardInterrupt), Console(args.port) as console:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        print(json.dumps({"url": console.url}) if args.json else console.url, flush=True)
        progress(("dim", "Open this address in your browser. Ctrl-C ends the console."))
        console.serve()
    raise SystemExit(0)  # its one answer is printed already
