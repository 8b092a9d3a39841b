"""What each `heldapart myterms` command does and prints."""

import json
import shlex
import sys
from argparse import Namespace

from heldapart import kit

from . import lattice, native, negotiation, records, results
from .bus import Bus, Served
from .folder import create
from .site import MOST_JSON, Site
from .terms import Intent


def new(args: Namespace) -> kit.Output:
    address = args.site or next((page for page in args.pages if "://" in page), None)
    if not address:
        raise kit.BadInput(
            "Saved pages do not say which site they are from.",
            "Add --site https://shop.example, or give whole addresses to fetch.",
        )
    given = {"needs": " ".join(args.needs), "friction": args.friction, "weakest": args.weakest}
    try:
        intent = kit.YamlFile("", {k: v for k, v in given.items() if v is not None}).check(Intent)
    except kit.BadInput as error:
        key, _, problem = error.message.partition("`")[2].partition("`")
        raise kit.BadInput(f"--{key.partition('.')[0]}{problem}") from None
    site = Site.of(address)
    pages, statement = create(args.folder, site, args.pages, intent, args.configuration)
    rows = (
        (
            page["page"],
            len(page["hosts"]),
            ", ".join(page["dark"]) or ("fair" if page["banner"] else "none"),
            ", ".join(dict.fromkeys(page["sensitive"])) or "none",
        )
        for page in pages
    )
    lines = [
        *kit.table(("page", "third parties", "banner", "sensitive fields"), rows),
        "",
        f"{site.domain} lists {', '.join(statement.agreements) or 'no agreement'}.",
        f"Next: heldapart run {shlex.quote(str(args.folder))} --approve all",
        f"Then: heldapart myterms offer {site.domain} --send",
    ]
    data = {"folder": str(args.folder), "site": site.origin, "agreements": statement.agreements}
    return kit.Output(data | {"pages": pages}, lines)


def offer(args: Namespace) -> kit.Output:
    with kit.Ledger(create=False) as ledger:
        result, note = results.find(ledger, args.result), ""
        if args.answer:
            answer = kit.parse_json(kit.read_bytes(args.answer, MOST_JSON), args.answer)
            record = negotiation.settle(ledger, result, answer)
            if negotiation.is_countersigned(record):
                note = "Give the site your signature on its counter-offer, with --send or -o FILE."
        elif args.send:
            record, note = negotiation.send(ledger, result)
        else:
            record = negotiation.offer(ledger, result)
            note = (
                "Nothing was sent; --send posts it." if record["status"] == records.OFFERED else ""
            )
    if args.out:
        ours = record["messages"][-1 if negotiation.is_countersigned(record) else 0]
        kit.write_atomic(args.out, json.dumps(ours, indent=2).encode() + b"\n")
    status, agreement, domain = record["status"], record["agreement"]["id"], result.site.domain
    is_counter = negotiation.is_countersigned(record)
    counter = f": its counter to {result.terms.agreement}" if is_counter else ""
    said = {
        records.OFFERED: f"{agreement} is offered to {domain}, and not agreed.",
        records.AGREED: f"{agreement} is agreed with {domain}, and signed by both{counter}.",
        records.DECLINED: f"{domain} declined {agreement}.",
        records.NO_MATCH: f"{domain} countered {agreement} with terms that you do not accept.",
    }
    stands = status in (records.OFFERED, records.AGREED)
    lines: list[kit.Line] = [("bold", said[status]), *filter(None, [note])]
    lines.append(f"Record {kit.short(record['kappa'])}, for the result {kit.short(result.kappa)}.")
    if stands:
        lines.append(f"Next: heldapart myterms forge {kit.short(result.kappa)}")
    data = {"status": status, "agreement": agreement, "note": note or None, "record": record}
    return kit.Output(data, lines, 0 if stands else 1)


def forge(args: Namespace) -> kit.Output:
    with kit.Ledger(create=False) as ledger:
        forging = records.forge(ledger, results.find(ledger, args.result))
        standing = records.standing(records.chain(ledger))
    said = f"Forged {forging['name']} as {kit.short(forging['kappa'])}."
    return kit.Output(
        {"forging": forging, **_figures(standing)}, [("bold", said), *_standing_lines(standing)]
    )


def status(args: Namespace) -> kit.Output:
    with kit.Ledger(create=False) as ledger:
        chain = records.chain(ledger)
        if ledger.path.exists():
            records.publish_standing(ledger)
    forged = {record["result"] for record in chain if record["type"] == records.FORGING}
    newest = {r["id"]: r for r in reversed(chain) if r["type"] == records.RECORD}
    offers = [
        {
            "domain": record["parties"]["secondParty"]["domain"],
            "agreement": record["agreement"]["id"],
            "status": record["status"],
            "forged": record["result"] in forged,
            "record": record["kappa"],
        }
        for record in newest.values()
    ]
    rows = [
        (
            o["domain"],
            o["agreement"],
            o["status"],
            "yes" if o["forged"] else "",
            kit.short(o["record"]),
        )
        for o in offers
    ]
    standing = records.standing(chain)
    lines = _standing_lines(standing)
    if rows:
        lines += ["", *kit.table(("site", "agreement", "status", "forged", "record"), rows)]
    return kit.Output(_figures(standing) | {"offers": offers}, lines)


def bus(args: Namespace) -> kit.Output:
    if args.install:
        sites = [Served(folder).site.origin for folder in args.folders]
        manifest = native.install(args.folders, args.install, args.browser)
        said = f"Wrote {manifest}. Connect to `{native.HOST}` for {', '.join(sites)}."
        return kit.Output({"host": native.HOST, "manifest": str(manifest), "sites": sites}, said)
    if args.browser or args.json or sys.stdin.isatty():
        raise kit.BadInput(
            "The bus is started by a browser, and speaks in its frames.",
            "Register it with --install EXTENSION.",
        )
    with kit.Ledger() as ledger:
        native.serve(Bus(ledger, args.folders).answer, sys.stdin.buffer, sys.stdout.buffer)
    return kit.Output({})


def _figures(standing: lattice.Standing) -> dict[str, object]:
    counts = {"forgings": len(standing.spent), "domains": standing.domains}
    return {**counts, "level": standing.level, "layer": standing.layer}


def _standing_lines(standing: lattice.Standing) -> list[kit.Line]:
    lines: list[kit.Line] = [
        f"Level {standing.level}: {kit.plural(len(standing.spent), 'forging')} on "
        f"{kit.plural(standing.domains, 'domain')}. "
        f"You may cast {kit.plural(standing.layer, 'yang spell')} at a time."
    ]
    if standing.layer < 5:
        forgings, domains = lattice.asked(standing.layer + 1)
        spread = kit.plural(max(domains, 1), "domain")
        lines.append(f"One more unlocks at {forgings} forgings on {spread}.")
    return lines
