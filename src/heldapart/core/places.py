"""Where an error arose in a gate's or a generator's own code."""

import sys
import traceback
from pathlib import Path
from types import FrameType

_PACKAGE = Path(__file__).parents[1]


def described(error: BaseException) -> str:
    """As in `KeyError: 'x' (gate.py, line 12)`. It holds no path of this machine's making."""
    name, text = type(error).__name__, without_folders(error)
    said = f"{name}: {text[:600]}" if text else name
    return f"{said} ({place})" if (place := place_of(error)) else said


def place_of(error: BaseException) -> str:
    """The last line that ran in the code that the engine called, and not in its libraries."""
    if sent := getattr(error, "place_in_harness", None):
        return str(sent)
    if not (folders := _own_folders(error)):
        return ""
    own, top = folders
    files = [(Path(f.f_code.co_filename), n) for f, n in traceback.walk_tb(error.__traceback__)]
    path, line = [
        (path, line)
        for path, line in files
        if path.is_relative_to(own) and "site-packages" not in path.relative_to(own).parts
    ][-1]
    return f"{path.relative_to(top).as_posix()}, line {line}"


def without_folders(error: BaseException) -> str:
    """An error's message, with the paths of the harness's files made relative."""
    folders = _own_folders(error)
    if not folders or len(folders[1].parts) < 2:
        return str(error)
    return str(error).replace(f"{folders[1]}/", "")


def _own_folders(error: BaseException) -> tuple[Path, Path] | None:
    """The folder of the first code that is not the engine's, and the one to name it from."""
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if not _is_engine(frame):
            folder = Path(frame.f_code.co_filename).parent
            packages = (frame.f_globals.get("__package__") or "").split(".")
            if not packages[0] or len(packages) > len(folder.parents):
                return folder, folder
            top = folder.parents[len(packages) - 1]
            return top.joinpath(*packages[: 3 if packages[0] == "heldapart" else 1]), top
    return None


def _is_engine(frame: FrameType) -> bool:
    path, module = Path(frame.f_code.co_filename), str(frame.f_globals.get("__name__"))
    if path.is_relative_to(_PACKAGE):
        return not path.is_relative_to(_PACKAGE / "harnesses")
    return not path.is_absolute() or module.partition(".")[0] in sys.stdlib_module_names
