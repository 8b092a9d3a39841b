"""What HARNESS means: a folder, the name of an installed harness, a κ, or a dict."""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from heldapart.attestation.canonical import kappa
from heldapart.attestation.records import RESULT
from heldapart.attestation.result import Result
from heldapart.core.errors import BadInput
from heldapart.engine.config.harness import Harness, HarnessRecord
from heldapart.ledger.events import Opened
from heldapart.ledger.memory import Origin
from heldapart.ledger.store import Ledger
from heldapart.registry.harnesses import harness_folder
from heldapart.registry.plugins import plugins
from heldapart.sandbox.python import PythonSpec

HarnessSpec = str | os.PathLike[str] | Mapping[str, Any]


@contextlib.contextmanager
def find_harness(
    spec: HarnessSpec, settings: Mapping[str, Any] | None = None, python: PythonSpec | None = None
) -> Iterator[tuple[Harness, Result | None]]:
    """The harness and, if `spec` is the κ of a result, that result to go on from."""
    if isinstance(spec, Mapping):
        with contextlib.closing(Harness.from_dict(spec, settings, python)) as harness:
            yield harness, None
        return
    text, start = os.fspath(spec), None
    path = Path(text).expanduser()
    is_harness = os.path.isfile(path) or os.path.isfile(path / "harness.yaml")
    if not is_harness and isinstance(spec, str) and (folder := harness_folder(text)):
        harness = Harness.read(folder, settings, python)
    elif os.path.exists(path):
        harness = Harness.read(path, settings, python)
    elif re.fullmatch(r"(sha256:)?[0-9a-f]{4,64}", text):
        if settings:
            raise BadInput("A harness that is named by its κ cannot be changed with --set.")
        with Ledger(create=False) as ledger:
            harness, start = _from_ledger(ledger, ledger.resolve(text), python)
    else:
        raise BadInput(
            f"{text}: no such folder, installed harness or κ.",
            f"Installed: {', '.join(plugins('harnesses'))}. `heldapart new DIR` writes a harness.",
        )
    with contextlib.closing(harness):
        yield harness, start


def harness_of_run(
    ledger: Ledger, opened: Opened, as_recorded: bool, python: PythonSpec | None = None
) -> Harness:
    """The harness that a run began with. An edit since then is refused unless `as_recorded`."""
    origin = opened.origin
    if as_recorded or not origin or not os.path.exists(origin):
        return Harness.provision(ledger, opened.harness, opened.baseline, python)
    harness = Harness.read(Path(origin), opened.options.settings, python)
    recorded: HarnessRecord = ledger.get(opened.harness)
    # The project around the artefact may move on; the run keeps the copy that it began with.
    harness.context = ledger.get_files(recorded["context"])
    then = recorded["files"] | recorded["private"] | ledger.get(opened.baseline)["files"]
    now = harness.digests | harness.baseline.tree["files"]
    changed = [name for name in sorted({*then, *now}) if then.get(name) != now.get(name)]
    if kappa(recorded["config"]) != kappa(harness.record["config"]):
        changed.insert(0, Path(origin).name)
    if changed:
        raise BadInput(
            f"{harness.folder} changed since this run began: {', '.join(changed[:5])}.",
            "Start a new run, put it back, or pass --as-recorded to go on with the ledger's copy.",
        )
    return harness


def _from_ledger(
    ledger: Ledger, name: str, python: PythonSpec | None
) -> tuple[Harness, Result | None]:
    if ledger.type_of(name) == RESULT:
        result = ledger.result(name)
        harness = Harness.provision(ledger, result.harness, result.baseline, python)
        harness.signed_tools = result.toolchain or ()
        return harness, result
    tip = ledger.tip(name)
    if not (known := Origin.recall(ledger, name) or (ledger.result(tip) if tip else None)):
        raise BadInput(f"{name} is neither a harness nor a result.")
    return Harness.provision(ledger, name, known.baseline, python), None
