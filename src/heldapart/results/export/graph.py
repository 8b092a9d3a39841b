"""A chain of results as spellweb nodes and edges."""

from typing import Any

from heldapart.attestation.canonical import digest
from heldapart.attestation.chain import walk
from heldapart.core.errors import BadInput
from heldapart.core.terminal import figures, short
from heldapart.ledger.store import Ledger
from heldapart.results.export import as_json
from heldapart.results.verify.stores import HomeStore

GRAPH = "heldapart.graph/1"


def render(ledger: Ledger, name: str) -> bytes:
    claims = walk(ledger.record(name), HomeStore(ledger).record).claims
    if name not in claims:
        raise BadInput(f"{short(name)} is not a result, so it has no harness to draw.")
    nodes: dict[str, dict[str, str]] = {}
    edges: dict[tuple[str, str, str], None] = {}

    def node(id: str, type: str, domain: str, label: Any, desc: Any, **more: str) -> str:
        layer = "chronicle" if type == "artefact" else "knowledge"
        made = {"id": id, "type": type, "label": str(label), "domain": domain, "layer": layer}
        nodes.setdefault(id, made | {"desc": str(desc), **more})
        return id

    kappa = claims[name].harness
    config, tag = ledger.get(kappa)["config"], short(kappa)
    rule = config["gap"].get("heldApartRule", "") if isinstance(config.get("gap"), dict) else ""
    harness = node(f"harness-{tag}", "workshop", "shared", config.get("name"), config.get("goal"))
    gap = node(f"seat-gap-{tag}", "concept", "shared", "The Gap", rule)
    gate = node(f"seat-swordsman-{tag}", "cast", "swordsman", "Swordsman", "Proves each candidate.")
    edges[gap, harness, "gates"] = edges[gate, harness, "implements"] = None
    for claim in reversed(claims.values()):
        result = f"result-{short(claim.kappa)}"
        node(result, "artefact", "shared", figures(claim.metrics), claim.claim, proof=claim.kappa)
        mage = f"seat-mage-{short(digest(claim.seat.encode()))}"
        node(mage, "cast", "mage", f"Mage: {claim.seat}", "Proposes candidates.")
        edges[mage, result, "proposes"] = edges[gap, result, "gates"] = None
        edges[gate, result, "proves"] = edges[harness, result, "proves"] = None
        if claim.beats in claims:
            edges[result, f"result-{short(str(claim.beats))}", "supersedes"] = None
    listed = [dict(zip(("source", "target", "type"), edge, strict=True)) for edge in edges]
    return as_json({"type": GRAPH, "nodes": list(nodes.values()), "edges": listed})
