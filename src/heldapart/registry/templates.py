"""Templates: the folders that `heldapart new` copies. Any installed harness serves as one too.

A template's summary is the comment on the first line of its `harness.yaml`.
"""

from pathlib import Path

from heldapart.registry.harnesses import harness_folder
from heldapart.registry.plugins import plugins, unknown

DEFAULT = "smaller"
_SHIPPED = Path(__file__).parents[1] / "harnesses" / "templates"


def templates() -> dict[str, str]:
    """Each template's summary, the default first."""
    found = {}
    for file in sorted(
        _SHIPPED.glob("*/harness.yaml"), key=lambda f: (f.parent.name != DEFAULT, f)
    ):
        line = file.read_text("utf-8").partition("\n")[0].strip("# .")
        found[file.parent.name] = line[:1].lower() + line[1:]
    return found


def template_folder(name: str) -> Path:
    if name in templates():
        return _SHIPPED / name
    if folder := harness_folder(name):
        return folder
    raise unknown("template", name, dict.fromkeys([*templates(), *plugins("harnesses")]))
