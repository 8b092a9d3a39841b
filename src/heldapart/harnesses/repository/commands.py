"""A user's command line, made to run in a copy of the project and to name no machine's path."""

import os
import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

from heldapart import kit

OUTSIDE = "_outside"
"""The folder in which files from outside the project are put."""

_WORD = re.compile(r"""(?:[^\s'"=;&|<>()\\]|\\.|'[^']*'|"(?:[^"\\]|\\.)*")+""", re.DOTALL)
_RUNNER = re.compile(r"(^|[;&|]\s*)(?:uv|poetry|pdm|pipenv|hatch) run (?:--?[\w-]+ )*")
_FILE_NAME = re.compile(rb"[\w./-]+")
_SYSTEM = ("/usr/", "/bin/", "/dev/", "/etc/", "/proc/")


@dataclass
class Command:
    line: str
    files: dict[str, Path] = field(default_factory=dict)
    """The files that it names, by their path in the copy."""
    python: Path | None = None
    """The virtual environment's Python, if it named a program of one."""

    @classmethod
    def parse(cls, line: str, folder: Path, what: str) -> "Command":
        try:
            words = shlex.split(line)
        except ValueError as error:
            raise kit.BadInput(f"The {what} command cannot be read: {error}.") from None
        if not words:
            raise kit.BadInput(f"The {what} command is empty.", "Give a shell line.")
        command = cls(line)
        command.line = _WORD.sub(
            lambda word: command._portable(word[0], folder), _RUNNER.sub(r"\1", line.strip())
        )
        for flag, module in zip(words, words[1:], strict=False):  # noqa: RUF007
            if flag == "-m" and os.path.isfile(folder / (name := f"{module.replace('.', '/')}.py")):
                command.files[name] = folder / name
        return command

    def _portable(self, word: str, folder: Path) -> str:
        text = "".join(shlex.split(word, comments=False))
        path = Path(os.path.normpath(folder / os.path.expanduser(text)))
        if "/" in text and os.path.isfile(path.parent.parent / "pyvenv.cfg") and path.exists():
            self.python = path.parent / "python"
            return shlex.quote(path.name)
        if not os.path.exists(path) or not text.strip("./"):
            return word
        real = Path(os.path.realpath(path.parent)) / path.name
        if real.is_relative_to(folder):
            name = real.relative_to(folder).as_posix()
            if real.is_file():
                self.files[name] = real
            return shlex.quote(f"./{name}") if text.startswith(("/", "~", "..")) else word
        if path.name.startswith("python") and os.access(path, os.X_OK) and path.is_file():
            self.python = path
            return "python"
        if not path.is_file() or text.startswith(_SYSTEM):
            return word
        self.files[f"{OUTSIDE}/{path.name}"] = path
        return shlex.quote(f"{OUTSIDE}/{path.name}")


def with_neighbours(named: dict[str, Path], folder: Path) -> dict[str, Path]:
    """Scripts with the modules and data that they name, beside them or from the project's top."""
    found, pending = dict(named), list(named)
    for name in pending:
        if not name.endswith((".py", ".sh")) or len(found) > 200:
            continue
        places = [(found[name].parent, os.path.dirname(name)), (folder, "")]
        for word in set(_FILE_NAME.findall(kit.read_bytes(found[name]))):
            text = word.decode()
            for file in (text, text.partition(".")[0] + ".py"):
                for place, prefix in places:
                    inner = os.path.normpath(os.path.join(prefix, file))
                    if inner not in found and kit.is_inside(inner) and os.path.isfile(place / file):
                        found[inner] = place / file
                        pending.append(inner)
    return found
