"""Which attributes of an object a caller may assign without breaking an invariant of its class."""

import ast
import inspect
import re
import textwrap
from typing import Any

CHANGING_NAMES = re.compile(
    r"append|add|extend|insert|insort|pop|remove|discard|update|clear|sort$|setdefault|heapp|push"
)
_CONSTRUCTORS = ("__init__", "__post_init__")
_COPIERS = ("list", "dict", "set", "tuple")


def assignable(kind: Any) -> list[str]:
    """The public parameters that the constructor only stores, and that no method changes."""
    settings = getattr(kind, "__dataclass_params__", None)
    if issubclass(kind, tuple) or (settings and settings.frozen):
        return []
    try:
        classes = [
            ast.parse(textwrap.dedent(inspect.getsource(base)))
            for base in kind.__mro__
            if base.__module__ not in ("builtins", "abc", "typing")
        ]
    except (OSError, TypeError, SyntaxError):
        return []
    nodes = [node for tree in classes for node in ast.walk(tree)]
    methods = [node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef)]
    if any(method.name in ("__setattr__", "__hash__") for method in methods):
        return []
    making = [node for m in methods if m.name in _CONSTRUCTORS for node in ast.walk(m)]
    later = [node for m in methods if m.name not in _CONSTRUCTORS for node in ast.walk(m)]
    changed = {name for node in later for name in _changed_by(node)}
    found = []
    for name in inspect.signature(kind).parameters:
        stores = sum(_stores(node, name) for node in making)
        mentions = sum(name in (getattr(n, "id", ""), getattr(n, "attr", "")) for n in making)
        is_kept = stores == 1 or name in getattr(kind, "__dataclass_fields__", ())
        if is_kept and mentions == 2 * stores and name not in changed and name[0] != "_":
            found.append(name)
    return found


def _stores(node: ast.AST, name: str) -> bool:
    """Whether it is `self.name = name`, or the same with a copy."""
    if not isinstance(node, ast.Assign | ast.AnnAssign) or node.value is None:
        return False
    target = node.targets[0] if isinstance(node, ast.Assign) else node.target
    values = [name, *(f"{copier}({name})" for copier in _COPIERS)]
    return ast.unparse(target) == f"self.{name}" and ast.unparse(node.value) in values


def _changed_by(node: ast.AST) -> list[str]:
    """The attributes that a node may assign, delete or change in place."""
    parts: list[ast.AST] = []
    if isinstance(getattr(node, "ctx", None), ast.Store | ast.Del):
        parts = [node]
    elif isinstance(node, ast.Call):
        called = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
        if CHANGING_NAMES.match(called):
            parts = [node.func, *node.args[:-1]] if node.args[1:] else [node.func]
    return [n.attr for part in parts for n in ast.walk(part) if isinstance(n, ast.Attribute)]
