"""reviews/cycle-NNNN/: each raw reply, and meta.yaml, which says what came of it."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator, Field

from heldapart.harnesses.audit.folder import Folder, as_yaml, read_json, write_json, write_text
from heldapart.harnesses.audit.manifest import FORMAT, Block, Format, Words, listed
from heldapart.kit import MB, YamlFile

_SUITE = "parts.json"


class Outcome(Block):
    id: str
    outcome: str


class Planted(Block):
    defects: int
    found: int
    other: int
    """Critiques that point at no planted defect."""
    missed: Words = ()


class Entry(Block):
    model: str
    prompt: str
    date: str
    manifest_hash: str
    subject: str
    """A digest of the prompt and the documents shown."""
    reply: str = Field(pattern=r"^[\w.-]+\.md$")
    run: str = ""
    read: bool = False
    """Whether its critiques have been taken in."""
    left_out: Words = ()
    outcomes: Annotated[tuple[Outcome, ...], BeforeValidator(listed)] = ()
    invalid: Words = ()
    planted: Planted | None = None
    shown: str = ""
    """The marks of the parts that the reviewer was shown, with spaces between."""

    @property
    def counts_as_read(self) -> bool:
        return self.read and not (self.planted or (self.invalid and not self.outcomes))


class Meta(Block):
    format: Format = FORMAT
    reviews: tuple[Entry, ...] = ()


def directory(folder: Folder, cycle: int) -> Path:
    return folder.path / "reviews" / f"cycle-{cycle:04}"


def entries(place: Path) -> list[Entry]:
    path = place / "meta.yaml"
    return list(YamlFile.read(path, 16 * MB).check(Meta).reviews) if path.exists() else []


def every_entry(folder: Folder) -> list[tuple[Path, Entry]]:
    """Oldest first."""
    places = sorted((folder.path / "reviews").glob("cycle-*"))
    return [(place, entry) for place in places for entry in entries(place)]


def suite_at(place: Path) -> set[str]:
    """The marks of all the parts that the suite had when a cycle last reviewed it."""
    return (
        set(read_json(place / _SUITE).get("parts", "").split())
        if (place / _SUITE).exists()
        else set()
    )


def save_suite(place: Path, marks: Iterable[str]) -> None:
    write_json(place / _SUITE, {"format": FORMAT, "parts": " ".join(sorted(marks))})


def save(place: Path, entry: Entry) -> Entry:
    by_reply = {one.reply: one for one in [*entries(place), entry]}
    rows = [one.model_dump(mode="json", exclude_defaults=True) for one in by_reply.values()]
    write_text(place / "meta.yaml", as_yaml({"format": FORMAT, "reviews": rows}))
    return entry
