"""The baseline's work, kept by κ in the home, so that a second candidate does not repeat it."""

import contextlib
import io
import zipfile
from collections.abc import Mapping

from heldapart import kit

_KEPT = 16


def recall(key: str) -> dict[str, bytes]:
    """Nothing, if it is missing or damaged: the work is then done again."""
    file = kit.home() / "cache" / "repository" / f"{kit.short(key)}{key[-20:]}.zip"
    try:
        with zipfile.ZipFile(file) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except (OSError, zipfile.BadZipFile):
        return {}


def remember(key: str, files: Mapping[str, bytes]) -> None:
    folder = kit.home() / "cache" / "repository"
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    with contextlib.suppress(OSError, kit.BadInput):  # a home that cannot be written
        kit.home().mkdir(mode=0o700, parents=True, exist_ok=True)
        kit.write_atomic(folder / f"{kit.short(key)}{key[-20:]}.zip", data.getvalue())
        for old in sorted(folder.glob("*.zip"), key=lambda file: file.stat().st_mtime)[:-_KEPT]:
            old.unlink()
