"""Templates: the folders that `heldapart new` copies. Any installed harness serves as one too.

A template's summary is the comment on the first line of its `harness.yaml`.

An entry of the group `heldapart.templates` writes a harness for what `--from` names. It is a module
with a docstring and `write(request: TemplateRequest) -> Template`. If it has
`recognises(source) -> bool`, a folder that it recognises needs no `--template`.
"""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from heldapart.core.errors import BadInput
from heldapart.registry.harnesses import harness_folder
from heldapart.registry.plugins import plugins, summary, unknown

DEFAULT = "smaller"
_SHIPPED = Path(__file__).parents[1] / "harnesses" / "templates"


@dataclass(frozen=True)
class TemplateRequest:
    folder: Path
    """Where the harness will be."""
    name: str
    """For `name:`."""
    source: str
    """What `--from` says."""
    arguments: Sequence[str] = ()
    """Each `--arg`, in order."""

    @staticmethod
    def quoted(value: object) -> str:
        """As YAML on one line."""
        return json.dumps(value, ensure_ascii=False)

    def path_to(self, path: Path) -> str:
        """A file of the user's, as `harness.yaml` has to name it."""
        return self.quoted(os.path.relpath(path, os.path.abspath(self.folder)))


@dataclass(frozen=True)
class Template:
    files: Mapping[str, str | bytes]
    """The new folder's files, with `harness.yaml`."""
    notes: Sequence[str] = ()
    todo: str | None = None
    """What the user has to write before the harness can run."""
    candidate: str = "YOUR_VERSION"
    """The file's name in the `prove` command that is suggested."""


def writer(
    name: str, source: str | None, arguments: Sequence[str]
) -> Callable[[TemplateRequest], Template] | None:
    """The plug-in that takes `--from` for this template. Without it, a folder is copied."""
    entry = plugins("templates").get(name)
    if entry and source:
        write: Callable[[TemplateRequest], Template] = entry.load().write
        return write
    if entry and (arguments or name not in plugins("harnesses")):
        raise BadInput(f"The template `{name}` needs --from.", f"It is {summary(entry)}.")
    if arguments:
        raise BadInput(f"The template `{name}` takes no --arg.")
    return None


def for_folder(source: str) -> str | None:
    """The plug-in's template that recognises this folder, if any."""
    entries = plugins("templates").items() if Path(source).expanduser().is_dir() else ()
    tests = ((name, getattr(entry.load(), "recognises", None)) for name, entry in entries)
    return next((name for name, recognises in tests if recognises and recognises(source)), None)


def templates() -> dict[str, str]:
    """Each template's summary, the default first."""
    found = {}
    for file in sorted(
        _SHIPPED.glob("*/harness.yaml"), key=lambda f: (f.parent.name != DEFAULT, f)
    ):
        line = file.read_text("utf-8").partition("\n")[0].strip("# .")
        found[file.parent.name] = line[:1].lower() + line[1:]
    return found | {name: summary(entry) for name, entry in plugins("templates").items()}


def template_folder(name: str) -> Path:
    if name in templates() and name not in plugins("templates"):
        return _SHIPPED / name
    if folder := harness_folder(name):
        return folder
    raise unknown("template", name, dict.fromkeys([*templates(), *plugins("harnesses")]))
