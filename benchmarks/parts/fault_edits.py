"""Seeded edits of one function, and a test of whether they differ that uses no heldapart."""

import ast
import copy
import logging
import random
import signal
import sys
import types
from collections.abc import Iterator

ORACLE_INPUTS = 2000

_SWAPPED = {ast.Lt: ast.LtE, ast.LtE: ast.Lt, ast.Gt: ast.GtE, ast.GtE: ast.Gt}
_MIRRORED = {ast.Lt: ast.Gt, ast.LtE: ast.GtE, ast.Gt: ast.Lt, ast.GtE: ast.LtE}
_MIRRORED |= {ast.Eq: ast.Eq, ast.NotEq: ast.NotEq}
_DROPPED = (ast.Expr, ast.AugAssign, ast.If, ast.Break, ast.Continue, ast.Delete)
_CACHE = """
def _cached(function):
    import copy
    results = {{}}
    def cached(*args, **kwargs):
        key = repr({key})
        if key not in results:
            results[key] = function(*args, **kwargs)
        return {result}
    return cached
"""
_WHOLE_KEY, _SHORT_KEY = "(args, kwargs)", "[*args, *kwargs.values()][:-1]"
_IN_PLACE = "try:\n pass\nfinally:\n if isinstance({0}, list):\n  {0}.{1}"


def faults(source, function, kind, rng):
    """Every edit of that kind, in a seeded order."""
    edits = list(_KINDS[kind](_function(ast.parse(source), function)))
    rng.shuffle(edits)
    return (_edited(source, function, edit) for edit in edits)


def twins(source, function, lines):
    """The same kinds of edit, meant to be right: a rewrite of these lines, and a careful cache."""

    def rewrite(tree, node):
        _Rewriter(lines).visit(node)

    careful = _cache(_WHOLE_KEY, "copy.deepcopy(results[key])")
    return [_edited(source, function, edit) for edit in (rewrite, careful)]


def _edited(source, function, edit):
    tree = ast.parse(source)
    edit(tree, _function(tree, function))
    return ast.unparse(ast.fix_missing_locations(tree)) + "\n"


def _function(node, function):
    for name in function.split("."):
        node = next(part for part in node.body if getattr(part, "name", "") == name)
    return node


def _inside(function):
    return [node for statement in function.body for node in ast.walk(statement)]


def _boundaries(function):
    def swap(index, position):
        def edit(tree, node):
            operators = _inside(node)[index].ops
            operators[position] = _SWAPPED[type(operators[position])]()

        return edit

    def shift(index, step):
        def edit(tree, node):
            _inside(node)[index].value += step

        return edit

    for index, node in enumerate(_inside(function)):
        if isinstance(node, ast.Compare):
            yield from (swap(index, i) for i, op in enumerate(node.ops) if type(op) in _SWAPPED)
        elif isinstance(node, ast.Constant) and type(node.value) is int:
            yield from (shift(index, step) for step in (-1, 1))


def _drops(function):
    def drop(index):
        def edit(tree, node):
            gone = _inside(node)[index]
            for owner in ast.walk(node):
                for block in (getattr(owner, name, None) for name in ("body", "orelse")):
                    if isinstance(block, list) and gone in block:
                        block[block.index(gone)] = ast.Pass()

        return edit

    return [drop(i) for i, node in enumerate(_inside(function)) if isinstance(node, _DROPPED)]


def _cache(key, result):
    def edit(tree, node):
        node.decorator_list.insert(0, ast.Name("_cached"))
        owner = next(top for top in tree.body if node in ast.walk(top))
        helper = ast.parse(_CACHE.format(key=key, result=result)).body[0]
        tree.body.insert(tree.body.index(owner), helper)

    return edit


def _caches(function):
    """One hands out its own copy of a result, and one leaves the last argument out of its key."""
    yield _cache(_WHOLE_KEY, "results[key]")
    if len(function.args.args) > 1:
        yield _cache(_SHORT_KEY, "copy.deepcopy(results[key])")


def _changes_in_place(function):
    def change(name, call):
        def edit(tree, node):
            wrapper = ast.parse(_IN_PLACE.format(name, call)).body[0]
            wrapper.body, node.body = node.body, [wrapper]

        return edit

    names = [parameter.arg for parameter in function.args.args]
    return [change(name, call) for name in names for call in ("sort()", "reverse()")]


_KINDS = {
    "boundary": _boundaries,
    "dropped statement": _drops,
    "cache": _caches,
    "in-place change": _changes_in_place,
}
KINDS = tuple(_KINDS)


class _Rewriter(ast.NodeTransformer):
    def __init__(self, lines):
        self._lines = lines

    def visit_Compare(self, node):
        self.generic_visit(node)
        if node.lineno in self._lines and len(node.ops) == 1 and type(node.ops[0]) in _MIRRORED:
            return ast.Compare(node.comparators[0], [_MIRRORED[type(node.ops[0])]()], [node.left])
        return node

    def visit_Return(self, node):
        self.generic_visit(node)
        if node.lineno not in self._lines or not node.value:
            return node
        return ast.parse(f"answer = {ast.unparse(node.value)}\nreturn answer").body


class _Hang(BaseException):
    pass


class Oracle:
    """Runs both versions in this process, on inputs written for the target."""

    def __init__(self, target, source):
        self._function = target.function
        self._inputs = [target.inputs(random.Random(n)) for n in range(ORACLE_INPUTS)]
        self.lines = set()
        """The lines that those inputs run in the original."""
        sys.settrace(self._trace)
        try:
            self._expected = list(self._behaviour(source))
        finally:
            sys.settrace(None)

    def differs(self, source):
        def hang(*_):
            raise _Hang

        signal.signal(signal.SIGVTALRM, hang)
        try:
            for found, expected in zip(self._behaviour(source), self._expected, strict=True):
                if found != expected:
                    return True
                signal.setitimer(signal.ITIMER_VIRTUAL, 0.3)
        except _Hang:
            return True
        finally:
            signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        return False

    def _trace(self, frame, event, _):
        if frame.f_code.co_filename != "subject.py":
            return None
        self.lines.add(frame.f_lineno)
        return self._trace

    def _behaviour(self, source):
        """Of two calls: the results, the arguments afterwards, what is shared, and the logs."""
        module = sys.modules["subject"] = types.ModuleType("subject")
        exec(compile(source, "subject.py", "exec"), vars(module))
        logged, logger = [], logging.getLogger("subject")
        logger.setLevel(logging.DEBUG)
        logger.filters = [lambda record: logged.append(record.getMessage())]
        yield None
        for given in self._inputs:
            first, arguments = self._call(module, given)
            second, _ = self._call(module, given)
            is_shared = first is second and isinstance(first, list | dict | bytearray)
            yield repr(first), repr(second), repr(arguments), is_shared, [*logged]
            logged.clear()

    def _call(self, module, given):
        arguments = [copy.copy(argument) for argument in given]
        owner, _, method = self._function.partition(".")
        try:
            function = getattr(module, owner)
            if method:
                function = getattr(function(*arguments.pop(0)), method)
            result = function(*arguments)
            return list(result) if isinstance(result, Iterator) else result, arguments
        except Exception as error:
            return type(error).__name__, arguments
