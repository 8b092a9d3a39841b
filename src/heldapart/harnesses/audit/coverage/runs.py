"""A heldapart run as the evidence: its baseline is the source, and its best result is derived."""

import heldapart
from heldapart.harnesses.audit.coverage.evidence import Derived, Evidence, language_of
from heldapart.harnesses.audit.coverage.plain import cut
from heldapart.harnesses.audit.meta.markdown import MAX_DOCUMENT, outline
from heldapart.harnesses.audit.reading.documents import Document
from heldapart.kit import MB, BadInput, Ledger


def read_run(run: str) -> Evidence:
    summary = heldapart.status(run)[0]
    if not summary.best:
        return Evidence(missing=[f"a result of run {summary.run}"])
    with Ledger(create=False) as ledger:
        trace = ledger.record(summary.best.kappa)["trace"]
        source, made = (
            [
                _document(f"{side}/{name}", data)
                for name, data in ledger.get_files(trace[side]).items()
            ]
            for side in ("baseline", "candidate")
        )
    blocks = cut(source)
    return Evidence(
        language=language_of(block.text for block in blocks),
        blocks=blocks,
        derived=[Derived(d.path, d.path, outline(d).passages, outline(d).passages) for d in made],
        missing=[] if blocks else [f"the baseline of run {summary.run}"],
        files=[document.path for document in (*source, *made)],
    )


def _document(name: str, data: bytes) -> Document:
    if len(data) > MAX_DOCUMENT:
        raise BadInput(f"{name} is larger than the limit of {MAX_DOCUMENT // MB} MB.")
    try:
        return Document("", name, data)
    except ValueError:
        raise BadInput(f"{name} is not text, so its coverage cannot be audited.") from None
