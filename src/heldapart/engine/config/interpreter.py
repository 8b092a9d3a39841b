"""Which Python a harness's candidates run under."""

import os
from pathlib import Path

from heldapart.core.errors import BadInput
from heldapart.core.yamlfile import YamlFile
from heldapart.engine.config.artefact import MODULE
from heldapart.engine.config.schema import Config
from heldapart.ledger.store import Ledger
from heldapart.sandbox.policy import PACKAGE
from heldapart.sandbox.python import Python, PythonSpec, find_python, own_python


def python_for(config: Config, folder: Path, source: YamlFile, named: PythonSpec | None) -> Python:
    """`named`, else the config's `python`, else the one that is found from its project."""
    if named is not None:
        return find_python(named)
    if config.python:
        path = folder / os.path.expanduser(config.python)
        try:
            return find_python(path if "/" in config.python or path.exists() else config.python)
        except BadInput as error:
            raise source.error(("python",), error.message, error.advice) from None
    if folder.is_relative_to(PACKAGE):
        return own_python()  # a harness that comes with heldapart has no project
    entry = config.project or config.artefact[0]
    if not config.project and entry.startswith(MODULE):
        return find_python(None, folder)
    return find_python(None, Path(os.path.normpath(folder / os.path.expanduser(entry))), folder)


def remember_python(ledger: Ledger, name: str, python: Python) -> None:
    """For a run's id or a harness's κ. The path stays in this home, and is never exported."""
    ledger.remember("python", name, str(python.executable))


def recall_python(ledger: Ledger, name: str) -> str | None:
    """The Python that was remembered, if it is still there."""
    path = ledger.recall("python", name)
    return str(path) if path and os.path.exists(path) else None
