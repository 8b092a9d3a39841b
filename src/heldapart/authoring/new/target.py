"""Finding the function that `--from` names, and the literals in its text. Nothing is run."""

import ast
import contextlib
import doctest
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from heldapart.core.errors import BadInput, CandidateFault
from heldapart.core.files import read_bytes
from heldapart.registry.plugins import unknown
from heldapart.sandbox.policy import is_installed
from heldapart.sandbox.python import Python, module_source
from heldapart.seats.swordsman.metrics import parse

_FORM = "Write it as path/to/module.py:function, package.module:function, or with Class.method."
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MAX_IMPORTS = 5
_BY_COLUMN = ("groupby", "sort_values", "set_index", "drop_duplicates", "dropna", "merge")
_AS_TEXT = r"(\.(str|lower|upper|strip|split|startswith)\b| [=!]= ')"
_BY_NAME = ("by", "on", "subset")


@dataclass(frozen=True)
class Target:
    file: Path
    module: str
    name: str
    node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef
    tree: ast.Module
    python: Python

    @property
    def call(self) -> str:
        return f"{self.module}:{self.name}"

    @property
    def needs_instance(self) -> bool:
        marks = map(ast.unparse, self.node.decorator_list)
        is_member = "." in self.name and not isinstance(self.node, ast.ClassDef)
        return is_member and not {"staticmethod", "classmethod"} & set(marks)

    def columns(self) -> dict[str, str]:
        """The columns that the function seems to read of a frame, each `text` or `number`."""
        found: dict[str, str] = {}
        made, parts = set(), list(ast.walk(self.node))
        for node in sorted(parts, key=lambda part: getattr(part, "lineno", 0)):
            named: list[ast.expr] = []
            if isinstance(node, ast.Subscript) and isinstance(node.ctx, ast.Store):
                made.update(_texts(node.slice) - _texts_read(self.node, node.lineno))
            elif isinstance(node, ast.Subscript):
                named = [node.slice]
            elif isinstance(node, ast.Call) and getattr(node.func, "attr", "") in _BY_COLUMN:
                named = [*node.args[:1], *(k.value for k in node.keywords if k.arg in _BY_NAME)]
            for name in sorted({text for part in named for text in _texts(part)} - made):
                is_text = re.search(re.escape(f"[{name!r}]") + _AS_TEXT, ast.unparse(self.node))
                found[name] = "text" if is_text else "number"
        return found or {"a": "number", "b": "number"}

    def artefact(self, folder: Path) -> str:
        """How a harness in `folder` names the file."""
        if (
            is_installed(self.file, self.python)
            and _on_path(self.module, [], self.python) == self.file
        ):
            return f"module:{self.module}"
        return os.path.relpath(self.file, folder.resolve())

    def literals(self) -> list[Any]:
        """The values that the function, its doctests, and what it uses of its module spell out."""
        defined = {
            name: node
            for node in self.tree.body
            for name in (getattr(node, "name", None), *_assigned(node))
        }
        owner = _last(self.tree.body, self.name.partition(".")[0])
        used: list[ast.AST] = [self.node] if owner in (None, self.node) else [self.node, owner]
        for node in used:
            names = (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
            used += [defined.pop(name) for name in dict.fromkeys(names) if name in defined]
        with contextlib.suppress(ValueError, CandidateFault):
            examples = doctest.DocTestParser().get_examples(ast.get_docstring(self.node) or "")
            used[1:1] = [parse(example.source, "a doctest") for example in examples]
        return [value for node in used for value in _constants(node)]


def find_target(spec: str, python: Python) -> Target:
    where, _, name = spec.replace("::", ":").rpartition(":")
    name = name.removesuffix("()")
    if not where or not all(part.isidentifier() for part in name.split(".")):
        raise BadInput(f"--from {spec} does not name a function.", _FORM)
    if where.endswith(".py") or "/" in where:
        file: Path | None = Path(where).expanduser()
    elif not (file := _on_path(where, [Path(), Path("src")], python)):
        raise BadInput(
            f"No module `{where}` with Python source is here or installed for {python.executable}.",
            _FORM,
        )
    assert file
    return _defined_in(file.resolve(), name, python, _MAX_IMPORTS)


def _defined_in(file: Path, name: str, python: Python, imports_left: int) -> Target:
    """A function that the module only imports is followed to where it is written."""
    try:
        tree = parse(read_bytes(file), str(file))
    except CandidateFault as fault:
        raise BadInput(f"{fault.message}.") from None
    module, root = _module_of(file)
    owner, _, method = name.partition(".")
    node = _last(tree.body, owner)
    if method and isinstance(node, ast.ClassDef):
        if not (member := _member(tree, node, method)):
            names = [n.name for n in node.body if isinstance(n, _FUNCTIONS)]
            advice = unknown("method", method, names).advice
            raise BadInput(f"{file}: the class {owner} defines no method `{method}`.", advice)
        node = member
    elif method:
        node = None
    if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
        if "." in file.stem:
            raise BadInput(f"{file} cannot be imported, since its name holds a dot.", "Rename it.")
        return Target(file, module, name, node, tree, python)
    for source, original in _imports_of(tree, owner, module, file) if imports_left else ():
        if found := _on_path(source, [root], python):
            with contextlib.suppress(BadInput):
                return _defined_in(found, original + name[len(owner) :], python, imports_left - 1)
    error = unknown("function", name, [n.name for n in tree.body if isinstance(n, _FUNCTIONS)])
    raise BadInput(f"{file} defines no function `{name}` at its top level.", error.advice)


def _last(body: list[ast.stmt], name: str) -> ast.stmt | None:
    return next((node for node in reversed(body) if getattr(node, "name", None) == name), None)


def _member(tree: ast.Module, owner: ast.ClassDef, name: str) -> ast.stmt | None:
    """A class's own method, or one that it inherits from a class above it in the module."""
    if found := _last(owner.body, name):
        return found
    above = [node for node in tree.body if node.lineno < owner.lineno]
    bases = (_last(above, ast.unparse(base).partition("[")[0]) for base in owner.bases)
    inherited = (_member(tree, base, name) for base in bases if isinstance(base, ast.ClassDef))
    return next(filter(None, inherited), None)


def _texts(node: ast.expr) -> set[str]:
    """The strings of a key such as `"a"`, `["a", "b"]` or `i, "a"`."""
    parts = getattr(node, "elts", [node])
    return {p.value for p in parts if isinstance(p, ast.Constant) and isinstance(p.value, str)}


def _texts_read(function: ast.AST, last_line: int) -> set[str]:
    reads = (
        n for n in ast.walk(function) if isinstance(n, ast.Subscript) and n.lineno <= last_line
    )
    return {text for n in reads if isinstance(n.ctx, ast.Load) for text in _texts(n.slice)}


def _imports_of(tree: ast.Module, name: str, module: str, file: Path) -> Iterator[tuple[str, str]]:
    package = module.split(".") if file.stem == "__init__" else module.split(".")[:-1]
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            start = package[: len(package) + 1 - node.level] if node.level else []
            source = ".".join(filter(None, [*start, node.module]))
            for alias in node.names:
                if (alias.asname or alias.name) in (name, "*"):
                    yield source, name if alias.name == "*" else alias.name


def _module_of(file: Path) -> tuple[str, Path]:
    """Its dotted name, and the folder from which that name finds it."""
    parts, folder = [] if file.stem == "__init__" else [file.stem], file.parent
    while (folder / "__init__.py").exists() and folder != folder.parent:
        parts, folder = [folder.name, *parts], folder.parent
    return ".".join(parts), folder


def _on_path(module: str, folders: list[Path], python: Python) -> Path | None:
    """A module's source: in one of `folders`, or else installed."""
    found = module_source(module, folders) or python.find_module(module)
    return found and found.resolve()


def _assigned(node: ast.stmt) -> list[str]:
    targets = getattr(node, "targets", None) or [getattr(node, "target", None)]
    return [target.id for target in targets if isinstance(target, ast.Name)]


def _constants(node: ast.AST) -> Iterator[Any]:
    """Docstrings, messages and type hints say nothing of the inputs."""
    if isinstance(node, ast.Constant):
        yield node.value
    elif not isinstance(node, ast.Raise | ast.JoinedStr | ast.arg) and not (
        isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    ):
        hints = (getattr(node, "returns", None), getattr(node, "annotation", None))
        for child in ast.iter_child_nodes(node):
            yield from () if child in hints else _constants(child)
