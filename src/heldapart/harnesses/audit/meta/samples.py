"""Handing a shipped sample to the user, who can then edit it."""

from pathlib import Path

from heldapart.kit import progress, write_atomic


def lay_out(auditor: str) -> Path:
    """`AUDITOR-sample/` in the current folder. One that is there already is left as it is."""
    shipped, place = Path(__file__).parents[1] / auditor / "sample", Path(f"{auditor}-sample")
    if not place.exists():
        for path in sorted(shipped.rglob("*")):
            if path.is_file():
                write_atomic(place / path.relative_to(shipped), path.read_bytes())
        progress(("dim", f"The sample is in {place}/."))
    return place
