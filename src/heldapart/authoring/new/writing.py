"""Writing a new harness folder: all of it, or nothing."""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from heldapart.authoring.new import schema
from heldapart.authoring.new.files import harness_name, scalar, write_files
from heldapart.core.errors import BadInput
from heldapart.core.files import is_inside, read_text
from heldapart.engine.config.harness import Harness
from heldapart.engine.config.schema import FILE
from heldapart.registry.templates import (
    DEFAULT,
    Template,
    TemplateRequest,
    for_folder,
    template_folder,
    writer,
)
from heldapart.sandbox.python import Python, PythonSpec, find_python

_LEFT_BY_TOOLS = {".git", ".DS_Store"}


@dataclass(frozen=True)
class Made:
    folder: str
    template: str
    files: list[str]
    next: list[str]
    """The commands to type."""
    notes: list[str] = field(default_factory=list)
    todo: str | None = None
    """What has to be written before the harness can run."""

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def new(
    folder: str | os.PathLike[str],
    template: str = DEFAULT,
    *,
    function: str | None = None,
    record: str | None = None,
    arguments: Sequence[str] = (),
    python: PythonSpec | None = None,
    unsafe_no_sandbox: bool = False,
) -> Made:
    """Write a harness into a new or empty folder.

    With `function`, as file.py:name or package.module:name, it is a harness for that function,
    with the template's objective. Its witnesses come from the function's type hints, or from the
    calls that the shell command `record` makes. `python` is written into the harness.
    A plug-in's template reads `function` in its own way, and may take `arguments`.
    """
    path = Path(folder).expanduser()
    if os.path.lexists(path) and (not path.is_dir() or set(os.listdir(path)) - _LEFT_BY_TOOLS):
        raise BadInput(f"{path} exists already, and nothing is overwritten.", "Name a new folder.")
    if record is not None and not function:
        raise BadInput("--record needs a function to watch.", "Add --from FILE.py:FUNCTION.")
    if function and template == DEFAULT:
        template = for_folder(function) or template
    if write := writer(template, function, arguments):
        if record is not None:
            raise BadInput(f"The template `{template}` takes no --record.")
        request = TemplateRequest(path, harness_name(path), str(function), arguments)
        return _from_plugin(template, write, request, python)
    model = Harness.read(template_folder(template))
    quoted = shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))
    steps = [f"heldapart check {quoted}", f"heldapart run {quoted}"]
    notes: list[str] = []
    todo = None
    file = Path((function or "").replace("::", ":").rpartition(":")[0]).expanduser()
    found = find_python(python, file.resolve().parent if file.is_file() else Path.cwd(), Path.cwd())
    with _whole_or_not(path):
        if function:
            from heldapart.authoring.new.function import write_for_function

            plan = write_for_function(path, model, function, record, found, unsafe_no_sandbox)
            notes, todo = plan.notes, plan.todo or None
            if not Harness.read(path, python=found.executable).config.mage:
                steps[1] += " --mage anthropic:MODEL"
            steps.append(f"heldapart prove {quoted} YOUR_VERSION.py")
        else:
            _copy(model, path)
            steps[1] += " --approve all" if model.config.mage else " --mage anthropic:MODEL"
        if python is not None or (function and not _is_found_again(found, path)):
            _name_python(found, path)
        (path / schema.FILE).write_text(schema.schema_text(), "utf-8")
    return Made(str(path), template, _listing(path), steps, notes, todo)


def _from_plugin(
    name: str,
    write: Callable[[TemplateRequest], Template],
    request: TemplateRequest,
    python: PythonSpec | None,
) -> Made:
    path = request.folder
    with _whole_or_not(path):
        template = write(request)
        if FILE not in template.files or not all(map(is_inside, template.files)):
            raise BadInput(f"The template `{name}` has to write {FILE}, and only inside {path}.")
        write_files(path, {**template.files, schema.FILE: schema.schema_text()})
        write_files(path, {FILE: f"{schema.POINTER}\n{read_text(path / FILE)}"})
        if python is not None:
            _name_python(find_python(python), path)
        mage = "" if Harness.read(path).config.mage else " --mage anthropic:MODEL"
    quoted = shlex.quote(f"./{path}" if str(path).startswith("-") else str(path))
    steps = [f"check {quoted}", f"run {quoted}{mage}", f"prove {quoted} {template.candidate}"]
    steps = [f"heldapart {step}" for step in steps]
    return Made(str(path), name, _listing(path), steps, list(template.notes), template.todo)


def _is_found_again(python: Python, folder: Path) -> bool:
    try:
        return Harness.read(folder).python.executable == python.executable
    except BadInput:
        return False  # its module is installed only there


def _name_python(python: Python, folder: Path) -> None:
    """An environment near the harness is named from there, so that the two can move together."""
    near = folder.resolve().parent
    name = str(python.executable)
    if python.executable.is_relative_to(near) or python.executable.is_relative_to(Path.cwd()):
        name = os.path.relpath(name, folder.resolve())
    text = re.sub(r"(?m)^python:.*\n", "", read_text(folder / FILE)).rstrip("\n")
    write_files(folder, {FILE: f"{text}\npython: {scalar(name)}\n"})


def _copy(model: Harness, folder: Path) -> None:
    """What lies outside the model's own folder, such as an installed module, stays where it is."""
    config, paths = model.config, list(model.files.values())
    if model.root and not any(entry.startswith("module:") for entry in config.artefact):
        paths += [model.root / name for name in (*model.baseline.files, *model.context)]
    seats: list[Any] = [config, *config.finders, *config.seats.values()]
    for spec in (seat.mage for seat in seats):
        if spec and spec.startswith("files:"):
            found = (model.folder / spec.removeprefix("files:")).rglob("*")
            paths += [p for p in found if p.is_file() and "__pycache__" not in p.parts]
    for path in paths:
        if not path.is_relative_to(model.folder):
            raise BadInput(f"`{config.name}` cannot be copied: {path} is outside its folder.")
        target = folder / path.relative_to(model.folder)
        write_files(target.parent, {target.name: path.read_bytes()})
        if os.access(path, os.X_OK):
            target.chmod(target.stat().st_mode | 0o100)
    text = read_text(model.watched[0]).replace(f"{schema.POINTER}\n", "")
    named = f"name: {scalar(harness_name(folder))}"
    text = re.sub(r"(?m)^name: *[^\s>|].*", lambda _: named, text, count=1)
    write_files(folder, {FILE: f"{schema.POINTER}\n{text}"})


@contextlib.contextmanager
def _whole_or_not(folder: Path) -> Iterator[None]:
    created = [path for path in (folder, *folder.parents) if not path.exists()]
    folder.mkdir(parents=True, exist_ok=True)
    try:
        yield
    except BaseException:
        for path in folder.iterdir():
            if path.name not in _LEFT_BY_TOOLS:
                shutil.rmtree(path) if path.is_dir() else path.unlink()
        with contextlib.suppress(OSError):
            for path in created:
                path.rmdir()
        raise


def _listing(folder: Path) -> list[str]:
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    found = [name.as_posix() for name in names if name.parts[0] not in _LEFT_BY_TOOLS]
    return sorted(found, key=lambda name: (name != FILE, name == schema.FILE, name))
