"""Writing a record in a form that others can check."""

import importlib
import json
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from heldapart.core.errors import BadInput
from heldapart.core.files import write_atomic
from heldapart.ledger.store import Ledger

FORMATS = {
    "result": ".json",
    "bundle": ".zip",
    "folder": "",
    "city-key": ".png",
    "in-toto": ".intoto.json",
    "graph": ".graph.json",
    "html": ".html",
    "chronicle": ".md",
    "pr": ".pr.md",
}
"""Each with the ending of its file's name."""

_RENDERERS = {"city-key": "sigil", "in-toto": "statement", "graph": "graph", "html": "page"}


def export(
    kappa: str,
    format: str | None = None,
    to: str | os.PathLike[str] | None = None,
    *,
    include: Iterable[str] = (),
) -> bytes:
    """A record in one of `FORMATS`, also written to the file `to` if that is given.

    Without a `format`, the ending of that file's name decides, and else it is `result`.

    `folder` adds a bundle's files to the folder `to`, and returns the result. `include` puts the
    "private" files or the model "transcripts" in a bundle or a folder. A run's id stands for its
    best result, and for a `chronicle` a result stands for its run.
    """
    format = format or format_of(to)
    if format not in FORMATS:
        raise BadInput(f"There is no format `{format}`.", f"Use one of {', '.join(FORMATS)}.")
    extras = frozenset([include] if isinstance(include, str) else include)
    if extras and (format not in ("bundle", "folder") or extras - {"private", "transcripts"}):
        raise BadInput("`include` is `private` or `transcripts`, for a bundle or a folder.")
    if format == "folder" and to is None:
        raise BadInput("The format `folder` needs a folder to fill.", "Name it with -o.")
    path = None if to is None else Path(os.path.expanduser(to))
    with Ledger(create=False) as ledger:
        if format == "chronicle":
            from heldapart.results.export.chronicle import chronicle

            data = chronicle(ledger, kappa).encode()
        elif format == "folder" and path:
            from heldapart.results.export.packing import write_folder

            write_folder(ledger, name := resolve(ledger, kappa), extras, path)
            return as_json(ledger.record(name))
        else:
            data = _render(ledger, resolve(ledger, kappa), format, extras)
    if path:
        write_atomic(path, data)
    return data


def format_of(path: str | os.PathLike[str] | None) -> str:
    name = os.fspath(path or "").lower()
    fits = [form for form, ending in FORMATS.items() if ending and name.endswith(ending)]
    return max(fits, key=lambda form: len(FORMATS[form]), default="result")


def resolve(ledger: Ledger, text: str) -> str:
    """The κ of the record that `text` names, or of the best result of the run that it names."""
    try:
        return str(ledger.record(ledger.resolve(text))["kappa"])
    except BadInput as error:
        from heldapart.engine.summary import find_run

        try:
            journal = find_run(ledger, text)
        except BadInput:
            raise error from None
    if not (best := journal.state.certified.result):
        raise BadInput(f"Run {journal.run} has no result.", "It has a --format chronicle.")
    return str(best)


def as_json(value: Any) -> bytes:
    """In ASCII, so that no terminal, editor or shell redirection changes what it says."""
    return json.dumps(value, indent=2).encode() + b"\n"


def _render(ledger: Ledger, name: str, format: str, extras: frozenset[str]) -> bytes:
    if format == "result":
        return as_json(ledger.record(name))
    if format == "bundle":
        from heldapart.results.export.packing import bundle

        return bundle(ledger, name, extras)
    if format == "pr":
        from heldapart.results.deliver.pull_request import render

        return render(ledger, name)
    data: bytes = importlib.import_module(f"{__name__}.{_RENDERERS[format]}").render(ledger, name)
    return data
