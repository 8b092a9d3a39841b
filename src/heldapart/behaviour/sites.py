"""The places in a Python source that either run or do not: statements and branches.

A site is told by its syntax tree, so comments, docstrings, hints and layout are no part of it.
"""

import ast
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass
from itertools import pairwise
from typing import Any, Literal

Unparse = Callable[[ast.AST], str]
Place = Literal["before", "entry", "otherwise", "around"]
"""Where a probe goes: before a statement, first in its body, in a new `else`, or at a value."""

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_INERT = (ast.Pass, ast.Global, ast.Nonlocal, ast.Import, ast.ImportFrom)
_COMPREHENSIONS = (ast.ListComp, ast.SetComp, ast.GeneratorExp, ast.DictComp)


@dataclass(frozen=True)
class Site:
    path: str
    line: int
    text: str
    """Its code in a standard form. Of a compound statement, the header alone."""
    scope: str
    """The function or class that it belongs to, as `Class.method`. Empty for the module."""
    guards: tuple[str, ...]
    """The conditions and loops around it in that scope, outermost first."""
    mark: str
    """What a tracer records when it runs."""
    required: bool
    """False for a branch with no code of its own, such as the way past an `if`."""


class Survey:
    """All sites of one file, in the order of the source, and the nodes that they stand at."""

    def __init__(self, tree: ast.Module, path: str, with_text: bool = True) -> None:
        """Writing the code out takes most of the time, and probes need only the marks."""
        self._unparse: Unparse = ast.unparse if with_text else lambda node: ""
        self.sites: list[Site] = []
        self.marks: dict[tuple[ast.AST, Place], str] = {}
        self.path, self._scope = path, ""
        self._block(tree.body, ())

    def _add(
        self,
        node: ast.stmt | ast.expr | ast.excepthandler | ast.match_case,
        place: Place,
        text: str,
        guards: tuple[str, ...],
        required: bool = True,
    ) -> None:
        start = node.pattern if isinstance(node, ast.match_case) else node
        mark = f"{self.path}:{start.lineno}:{start.col_offset}:{type(node).__name__}:{place}"
        self.marks[node, place] = mark
        self.sites.append(Site(self.path, start.lineno, text, self._scope, guards, mark, required))

    def _block(self, body: Sequence[ast.stmt], guards: tuple[str, ...]) -> None:
        for node in body:
            if not _is_inert(node):
                self._statement(node, guards)

    def _statement(self, node: ast.stmt, guards: tuple[str, ...]) -> None:
        if isinstance(node, (*_FUNCTIONS, ast.ClassDef)):
            self._definition(node, guards)
        elif isinstance(node, ast.If) and _is_for_type_checkers(node.test):
            self._block(node.orelse, guards)
        elif hasattr(node, "handlers"):
            self._try(node, guards)  # type: ignore[arg-type]  # `try*` has the same fields
        else:
            text, values = _header(node, self._unparse)
            self._add(node, "before", text, guards)
            for value in values:
                self._expression(value, guards)
            self._block(getattr(node, "body", ()), (*guards, text))
            self._block(getattr(node, "orelse", ()), (*guards, f"else of {text}"))
            if isinstance(node, ast.If) and not node.orelse:
                self._add(node, "otherwise", f"else of {text}", guards, required=False)
            for case in getattr(node, "cases", ()):
                condition = f" if {self._unparse(case.guard)}" if case.guard else ""
                label = f"case {self._unparse(case.pattern)}{condition}:"
                self._add(case, "entry", label, (*guards, text))
                self._block(case.body, (*guards, text, label))

    def _definition(
        self, node: ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef, guards: tuple[str, ...]
    ) -> None:
        """A function's decorators and defaults count as run once it has been called."""
        outer, self._scope = self._scope, f"{self._scope}.{node.name}".lstrip(".")
        text = "".join(f"@{self._unparse(decorator)} " for decorator in node.decorator_list)
        if isinstance(node, ast.ClassDef):
            bases = ", ".join(map(self._unparse, [*node.bases, *node.keywords]))
            self._add(node, "before", f"{text}class {node.name}({bases}):", guards)
            for field in node.body:
                if isinstance(field, ast.AnnAssign) and field.value is None:
                    self._add(field, "before", self._unparse(field.target), (), required=False)
        else:
            text += "async def" if isinstance(node, ast.AsyncFunctionDef) else "def"
            text += f" {node.name}({self._unparse(_without_hints(node.args))}):"
            self._add(node, "entry", text, guards, required=not all(map(_is_inert, node.body)))
            for default in filter(None, [*node.args.defaults, *node.args.kw_defaults]):
                self._expression(default, ())
        for decorator in node.decorator_list:
            self._expression(decorator, ())
        self._block(node.body, ())
        self._scope = outer

    def _try(self, node: ast.Try, guards: tuple[str, ...]) -> None:
        self._block(node.body, (*guards, "try:"))
        for handler in node.handlers:
            text = f"except {self._unparse(handler.type)}:" if handler.type else "except:"
            only_imports = all(map(_is_inert, [*node.body, *handler.body]))
            self._add(handler, "entry", text, guards, required=not only_imports)
            self._block(handler.body, (*guards, text))
        self._block(node.orelse, (*guards, "else of try:"))
        self._block(node.finalbody, (*guards, "finally:"))

    def _expression(self, root: ast.AST, outer: tuple[str, ...]) -> None:
        pending = [(root, outer)]
        while pending:
            node, guards = pending.pop()
            if isinstance(node, ast.JoinedStr):  # positions in it vary with Python's version
                continue
            inner: dict[ast.AST, tuple[str, ...]] = {}
            for part, guard, required in _conditional_parts(node, self._unparse):
                inner[part] = (*guards, guard)
                if not isinstance(part, ast.Starred):
                    self._add(part, "around", self._unparse(part), inner[part], required)
            children = [(child, inner.get(child, guards)) for child in ast.iter_child_nodes(node)]
            pending += reversed(children)


def sites_of(source: str | bytes, path: str) -> list[Site]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about the source's escape sequences
        return Survey(ast.parse(source, path), path).sites


def site_rows(source: str | bytes, path: str) -> list[tuple[Any, ...]]:
    """As plain data, for a caller whose own Python is too old to parse the source."""
    return [astuple(site) for site in sites_of(source, path)]


def _conditional_parts(node: ast.AST, unparse: Unparse) -> Iterator[tuple[ast.expr, str, bool]]:
    """The parts that may not run though the expression does: (part, its guard, `required`)."""
    if isinstance(node, ast.IfExp):
        test = f"if {unparse(node.test)}:"
        yield node.body, test, True
        yield node.orelse, f"else of {test}", True
    elif isinstance(node, ast.Lambda):
        yield node.body, "lambda:", True
    elif isinstance(node, ast.BoolOp):
        for earlier, part in pairwise(node.values):
            has_own_line = part.lineno > (earlier.end_lineno or 0)
            yield part, f"after {unparse(earlier)}", has_own_line
    elif isinstance(node, _COMPREHENSIONS):
        loop = node.generators[-1]
        header = f"for {unparse(loop.target)} in {unparse(loop.iter)}:"
        guard = f"if {unparse(loop.ifs[-1])}:" if loop.ifs else header
        yield node.key if isinstance(node, ast.DictComp) else node.elt, guard, True


def _header(node: ast.stmt, unparse: Unparse) -> tuple[str, Sequence[ast.AST]]:
    """A statement's text without its body or hint, and the expressions in that text."""
    if isinstance(node, ast.If | ast.While):
        return f"{type(node).__name__.lower()} {unparse(node.test)}:", [node.test]
    if isinstance(node, ast.For | ast.AsyncFor):
        word = "for" if isinstance(node, ast.For) else "async for"
        return f"{word} {unparse(node.target)} in {unparse(node.iter)}:", [node.iter]
    if isinstance(node, ast.With | ast.AsyncWith):
        word = "with" if isinstance(node, ast.With) else "async with"
        return f"{word} {', '.join(map(unparse, node.items))}:", node.items
    if isinstance(node, ast.Match):
        return f"match {unparse(node.subject)}:", [node.subject]
    if isinstance(node, ast.AnnAssign) and node.value:
        return f"{unparse(node.target)} = {unparse(node.value)}", [node.value]
    if isinstance(node, ast.Assert):  # its message runs only when it fails
        return unparse(node), [node.test]
    return unparse(node), [node]


def _without_hints(given: ast.arguments) -> ast.arguments:
    def bare(parameters: Sequence[ast.arg]) -> list[ast.arg]:
        return [ast.arg(parameter.arg, None) for parameter in parameters]

    return ast.arguments(
        posonlyargs=bare(given.posonlyargs),
        args=bare(given.args),
        vararg=given.vararg and ast.arg(given.vararg.arg, None),
        kwonlyargs=bare(given.kwonlyargs),
        kw_defaults=given.kw_defaults,
        kwarg=given.kwarg and ast.arg(given.kwarg.arg, None),
        defaults=given.defaults,
    )


def _is_for_type_checkers(test: ast.expr) -> bool:
    return str(getattr(test, "id", "") or getattr(test, "attr", "")).endswith("TYPE_CHECKING")


def _is_inert(node: ast.stmt) -> bool:
    """Whether a statement computes nothing: an import, a docstring, a hint, `pass`, `...`."""
    return (
        isinstance(node, _INERT)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.AnnAssign) and node.value is None)
        or type(node).__name__ == "TypeAlias"
    )
