"""Show your identity, and keep the list of signers whom you trust.

The key is made on first use. To sign in CI, put the text of key.pem in HELDAPART_KEY.
"""

import argparse
import os

from heldapart.attestation import trust
from heldapart.attestation.keys import KEY_VARIABLE, Key, key_path
from heldapart.core.terminal import Line, Output, progress, table


def arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action")
    adding = actions.add_parser("trust", help="trust a signer; with no DID, list those you trust")
    adding.add_argument("did", nargs="?", metavar="DID")
    adding.add_argument("--name", default="", help="what `verify` should call this signer")
    actions.add_parser("untrust", help="stop trusting a signer").add_argument("did", metavar="DID")


def main(args: argparse.Namespace) -> Output:
    if args.action == "untrust":
        trust.distrust(args.did.strip())
    elif args.action and args.did:
        trust.trust(args.did.strip(), args.name)
    signers = trust.trusted()
    data = {"trusted": [{"did": did, "name": name} for did, name in signers.items()]}
    if args.action:
        lines: list[Line] = table(["Trusted signer", "Name"], signers.items())
        return Output(data, lines if signers else "You trust no signer but yourself.")
    did = Key.load().did
    source = KEY_VARIABLE if os.environ.get(KEY_VARIABLE) else str(key_path())
    if not args.json:  # the identity stands alone on standard output, for $(heldapart key)
        others = f"Other signers you trust: {len(signers)} (`heldapart key trust`)."
        progress(("dim", f"Your private key is in {source}. {others}"))
    return Output({"did": did, "source": source} | data, did)
