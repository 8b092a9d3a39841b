"""The functions of the files that are named on standard input, with the marks of their lines."""

import ast
import json
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from ....behaviour.sites import Site, Survey
from .process import number


def main() -> None:
    warnings.simplefilter("ignore")
    found = {}
    for path in json.load(sys.stdin):
        with open(path, "rb") as file:
            tree = ast.parse(file.read())
        found[path] = list(_functions(tree, "", Survey(tree, path).sites))
    json.dump(found, sys.stdout)


def _functions(parent: ast.AST, scope: str, sites: list[Site]) -> Iterator[dict[str, Any]]:
    """A function's own functions, lambdas and comprehensions are part of it."""
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            first = min(each.lineno for each in [node, *node.decorator_list])
            last = node.end_lineno or node.lineno
            own = [site for site in sites if node.lineno <= site.line <= last and site.required]
            yield {
                "name": scope + node.name,
                "first": first,
                "line": node.lineno,
                "last": last,
                "marks": [[site.line, number(site.mark)] for site in own],
            }
        elif isinstance(node, ast.ClassDef):
            yield from _functions(node, f"{scope}{node.name}.", sites)
        elif not isinstance(node, ast.expr):
            yield from _functions(node, scope, sites)
