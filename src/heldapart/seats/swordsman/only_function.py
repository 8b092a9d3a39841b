"""The `only_function` rule: what a candidate may change in the function's module."""

import ast

from heldapart.core.errors import CandidateFault
from heldapart.seats.swordsman.metrics import parse

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def classes_used(source: str, function: str, name: str) -> set[str]:
    """The module's classes that the function names, itself or through other definitions."""
    defined = {n.name: n for n in parse(source, name).body if isinstance(n, _DEFINITIONS)}
    reached, pending = set(), [function]
    while pending:
        if (one := pending.pop()) in defined and one not in reached:
            reached.add(one)
            for node in ast.walk(defined[one]):
                is_text = isinstance(node, ast.Constant) and isinstance(node.value, str)
                pending.append(getattr(node, "value" if is_text else "id", ""))
    return {one for one in reached if isinstance(defined[one], ast.ClassDef)}


def check_classes(before: str, after: str, classes: set[str], name: str) -> None:
    """A class that may change keeps its public methods."""
    old, new = (
        {n.name: n for n in parse(source, name).body if isinstance(n, ast.ClassDef)}
        for source in (before, after)
    )
    for one in sorted(classes):
        if one not in new:
            raise CandidateFault(f"{name}: the class {one} is gone")
        methods = {n.name for n in old[one].body if isinstance(n, _DEFINITIONS)}
        public = {m for m in methods if not m.startswith("_") or m.endswith("__")}
        stored = {getattr(n, "attr", None) for n in ast.walk(new[one])}  # a property as a field
        if gone := sorted(public - stored - set().union(*map(_binds, new[one].body))):
            raise CandidateFault(f"{name}: {one}.{gone[0]} is gone")


def spare_imports(before: str, after: str, free: set[str], name: str) -> set[int]:
    """The lines of the imports that the candidate has only extended, or that `free` alone used."""
    old, new = parse(before, name).body, parse(after, name).body
    kept = {pair for node in new for pair in _imports(node)}
    unchanged = {ast.dump(node) for node in new}
    own, others = set[str](), set[str]()
    for node in old:
        named = {str(getattr(p, "id", None) or getattr(p, "value", "")) for p in ast.walk(node)}
        (own if getattr(node, "name", None) in free else others).update(named)
    return {
        node.lineno
        for node in old
        if _imports(node)
        and ast.dump(node) not in unchanged
        and all(pair in kept or pair[0] in own - others for pair in _imports(node))
    }


def check_rest(
    before: str, after: str, function: str, classes: set[str], spare: set[int], name: str
) -> None:
    """Every other statement stays, in order and to the letter; new ones take no name in use."""
    free = {function, *classes}
    old, new = _statements(before, free, name), _statements(after, free, name)
    taken = free.union(*(_globals(node) for _, node in old))
    outer = (node for _, node in old if not isinstance(node, _DEFINITIONS))
    imported = {pair for node in outer for part in ast.walk(node) for pair in _imports(part)}
    old = [(text, node) for text, node in old if not (_imports(node) and node.lineno in spare)]
    position = 0
    for text, node in new:
        if position < len(old) and text == old[position][0]:
            position += 1
        elif isinstance(node, ast.Import | ast.ImportFrom):
            names = {bound for bound, source in _imports(node) if (bound, source) not in imported}
            if names & (taken | {"*"}):
                raise CandidateFault(f"{name}, line {node.lineno}: the import rebinds a name")
        elif not (names := _binds(node)) or any(
            not n.startswith("_") or n.endswith("__") or n in taken for n in names
        ):
            raise CandidateFault(
                f"{name}, line {node.lineno}: only {function} may change; besides it, only "
                "imports and new helpers whose names start with an underscore may be added"
            )
    if position < len(old):
        line = old[position][1].lineno
        raise CandidateFault(
            f"{name}: what stood at line {line} is gone; only {function} may change"
        )


def _statements(source: str, free: set[str], name: str) -> list[tuple[str, ast.stmt]]:
    lines = source.split("\n")
    return [
        (ast.dump(node) + "\n".join(lines[node.lineno - 1 : node.end_lineno]), node)
        for node in parse(source, name).body
        if not (isinstance(node, _DEFINITIONS) and node.name in free)
    ]


def _globals(node: ast.stmt) -> set[str]:
    """The names that a statement binds or reads: built-ins too, and those under `try` or `if`."""
    used: set[str] = set()
    bound: set[str] = set()
    for part in ast.walk(node):
        if isinstance(part, ast.Name):
            (used if isinstance(part.ctx, ast.Load) else bound).add(part.id)
        elif isinstance(part, ast.arg):
            bound.add(part.arg)
        elif isinstance(part, ast.stmt):
            bound |= _binds(part)
    return used - bound | {node.name} if isinstance(node, _DEFINITIONS) else used | bound


def _imports(node: ast.AST) -> set[tuple[str, str]]:
    if not isinstance(node, ast.Import | ast.ImportFrom):
        return set()
    package = getattr(node, "module", "")
    return {(a.asname or a.name.partition(".")[0], f"{package}:{a.name}") for a in node.names}


def _binds(node: ast.stmt) -> set[str]:
    if isinstance(node, _DEFINITIONS):
        return {node.name}
    if isinstance(node, ast.Assign | ast.AnnAssign):
        targets = node.targets if isinstance(node, ast.Assign) else [node.target]
        parts = [part for t in targets for part in getattr(t, "elts", [t])]
        return {part.id if isinstance(part, ast.Name) else "" for part in parts}
    return {bound for bound, _ in _imports(node)}
