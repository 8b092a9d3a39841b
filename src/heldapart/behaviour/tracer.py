"""Records which statements and branches of some files run.

Probes are compiled into those files as they are imported. Unlike `sys.settrace`, that costs other
code nothing, sees every thread, tells apart branches on one line, and leaves debuggers and
coverage tools alone. Line numbers, frames and the module's names stay as they are.
"""

import ast
import gc
import os
from collections.abc import Mapping
from importlib.machinery import SourceFileLoader
from types import CodeType
from typing import Any

from . import jitted
from .sites import Survey

_PLACEHOLDER = "\0the tracer's recorder\0"


class Recorder(set[str]):
    """The marks that ran. Traced code holds it as a constant, and constants must be hashable."""

    __hash__ = object.__hash__  # type: ignore[assignment]

    def __init__(self) -> None:
        super().__init__()
        self.flags = jitted.Flags()

    def collect(self) -> None:
        """Add the marks that ran as machine code."""
        self.update(self.flags.take())


class Tracer:
    """`paths` gives, for each file to trace, the path that its marks name."""

    def __init__(self, paths: Mapping[str, str], recorder: Recorder | None = None) -> None:
        self._paths = {os.path.realpath(file): path for file, path in paths.items()}
        self.ran = Recorder() if recorder is None else recorder

    def install(self) -> None:
        """Trace the files from their next import on. No traced bytecode is cached."""
        usual = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            if os.path.realpath(loader.path) in self._paths:
                return self.compile(loader.get_data(loader.path), loader.path)
            return usual(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[method-assign,assignment]

    def take(self) -> set[str]:
        """The marks that ran since the last call."""
        self.ran.collect()
        marks = set(self.ran)
        self.ran.difference_update(marks)
        return marks

    def compile(self, source: str | bytes, filename: str) -> CodeType:
        """The code of one of the files, with probes."""
        return self.bind(self.instrument(source, filename))

    def instrument(self, source: str | bytes, filename: str) -> CodeType:
        """Code that `marshal` can save, and that runs after `bind`. Too deep, it gets no probes."""
        collects = gc.isenabled()
        gc.disable()  # it would go through the growing tree again and again
        try:
            tree = ast.parse(source, filename)
            survey = Survey(tree, self._paths[os.path.realpath(filename)], with_text=False)
            tree = ast.fix_missing_locations(self.probes(survey).visit(tree))
            code: CodeType = compile(tree, filename, "exec", dont_inherit=True)
            return code
        except RecursionError:
            return compile(source, filename, "exec", dont_inherit=True)
        finally:
            if collects:
                gc.enable()

    def probes(self, survey: Survey) -> "Probes":
        """Override this to record more."""
        return Probes(survey)

    def bind(self, code: CodeType) -> CodeType:
        """The same code, recording to this tracer."""
        constants = list(code.co_consts)
        for position, constant in enumerate(constants):
            if isinstance(constant, CodeType):
                constants[position] = self.bind(constant)
            elif type(constant) is str and constant == _PLACEHOLDER:
                constants[position] = self.ran
            elif type(constant) is str and constant.startswith(jitted.PLACEHOLDER):
                constants[position] = self.ran.flags.constant(constant)
        return code.replace(co_consts=tuple(constants))


class Probes(ast.NodeTransformer):
    """Adds a call to the recorder at each site."""

    def __init__(self, survey: Survey) -> None:
        self._survey, self._marks = survey, survey.marks
        self._jitted: set[ast.AST] = set()

    def probe(self, mark: str) -> ast.expr:
        return recorder_call("add", ast.Constant(mark))

    def around(self, mark: str, value: ast.expr) -> ast.expr:
        return ast.BoolOp(ast.Or(), [self.probe(mark), value])

    def visit(self, node: ast.AST) -> Any:
        if isinstance(node, ast.Module):
            self._jitted = jitted.prepare(node)
        if node in self._jitted:
            return _JittedProbes(self._survey).visit(node) if jitted.takes_probes(node) else node
        changed = super().visit(node)
        if mark := self._marks.get((node, "entry")):
            is_function = isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)
            has_docstring = is_function and ast.get_docstring(changed) is not None
            position = 1 if has_docstring else 0
            near = changed.body[min(position, len(changed.body) - 1)]
            changed.body.insert(position, self._statement(mark, near))
        if mark := self._marks.get((node, "otherwise")):
            changed.orelse = [self._statement(mark, node)]
        if mark := self._marks.get((node, "around")):
            return _at(self.around(mark, changed), node)
        if mark := self._marks.get((node, "before")):
            return [self._statement(mark, node), changed]
        return changed

    def _statement(self, mark: str, near: ast.AST) -> ast.AST:
        return _at(ast.Expr(self.probe(mark)), near)


class _JittedProbes(Probes):
    def probe(self, mark: str) -> ast.expr:
        return jitted.probe(mark)

    def around(self, mark: str, value: ast.expr) -> ast.expr:
        """Numba would give `None or value` an optional type."""
        return ast.Subscript(
            ast.Tuple([self.probe(mark), value], ast.Load()), ast.Constant(1), ast.Load()
        )


def recorder_call(method: str, *arguments: ast.expr) -> ast.expr:
    """An expression that calls a method of the tracer's recorder."""
    return ast.Call(ast.Attribute(ast.Constant(_PLACEHOLDER), method, ast.Load()), [*arguments], [])


def _at(new: ast.AST, near: Any) -> ast.AST:
    vars(new).update(lineno=near.lineno, end_lineno=near.lineno)
    vars(new).update(col_offset=near.col_offset, end_col_offset=near.col_offset)
    return new
