"""What a change touches. It runs under the project's Python, which can parse the project.

Standard input is a request in JSON, and standard output the answer. The current folder holds the
candidate, and `BEFORE` the baseline's version of each changed file.
"""

import ast
import dataclasses
import doctest
import functools
import gc
import json
import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ....behaviour.reach import Change
from ....behaviour.sites import Site, Survey
from ....behaviour.variants import Hints
from .process import number

BEFORE = ".heldapart/before/"
_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_MOST_DOCSTRINGS = 300


def main() -> None:
    warnings.simplefilter("ignore")
    gc.disable()  # it would go through the syntax trees again and again
    request = json.load(sys.stdin)
    before = {path: _read(BEFORE + path) for path in request["before"]}
    after = {path: _read(path) for path in request["after"]}
    try:
        change = Change(*({p: _survey(p, s) for p, s in side.items()} for side in (before, after)))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        place = f"{getattr(error, 'filename', '')}, line {getattr(error, 'lineno', '?')}"
        json.dump({"error": f"{place}: {getattr(error, 'msg', error)}"}, sys.stdout)
        return
    if "ran" in request:
        both = zip(request["ran"], request["built"], strict=True)
        ran = [[*numbers, *map(number, marks)] for numbers, marks in both]
        json.dump(_unreached(change, before, after, ran), sys.stdout)
        return
    others = {path: _read(path) for path in request["sources"] if path not in after}
    names, classes = _redefined(before, after)
    sides = [
        _side(before, others, change.marks_before, names, classes),
        _side(after, others, change.marks_after, names, classes),
    ]
    sites = [*change.added, *change.deleted]
    places = sorted({place for side in sides for place in side.pop("places")})
    scopes = {scope for _, scope in places}
    texts = [site.text for site in sites] + [text for side in sides for text in side.pop("texts")]
    words = {word for s in sites for word in re.findall(r"\w+", f"{s.text} {s.guards}")}
    answer = {
        "sides": sides,
        "classes": sorted(classes),
        "functions": [f"{path}:{scope}".rstrip(":") for path, scope in places],
        "edited": sorted({site.scope for site in sites if site.scope}),
        "hints": Hints.of(texts).as_json() | {"words": sorted(words)},
        "doctests": _doctests(before, request["modules"], request["documents"], scopes),
    }
    json.dump(answer, sys.stdout)


def _read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


@functools.cache
def _tree(path: str, source: bytes) -> ast.Module:
    return ast.parse(source, path)


@functools.cache
def _survey(path: str, source: bytes) -> list[Site]:
    return Survey(_tree(path, source), path).sites


def _sites(path: str, source: bytes) -> list[Site]:
    try:
        return _survey(path, source)
    except (SyntaxError, ValueError):  # an unchanged file that is not for this Python
        return []


def _unreached(
    change: Change,
    before: Mapping[str, bytes],
    after: Mapping[str, bytes],
    ran: Sequence[Sequence[int]],
) -> dict[str, Any]:
    sides = [
        [site for path in files for site in _sites(path, files[path])] for files in (before, after)
    ]
    marks = [
        {site.mark for site in sites if number(site.mark) in numbers}
        for sites, numbers in zip(sides, map(set, ran), strict=True)
    ]
    lines: dict[str, dict[str, set[int]]] = {"added": {}, "deleted": {}}
    for how, sites, seen in (("deleted", change.deleted, 0), ("added", change.added, 1)):
        for site in sites:
            if site.mark in marks[seen]:
                lines[how].setdefault(site.path, set()).add(site.line)
    unreached = change.unreached(*marks)
    on_both = {site.scope for site in sides[0]} & {site.scope for site in sides[1]}
    changed = {site.scope for site in (*change.deleted, *change.added)} & on_both - {""}
    scopes = [{(site.path, site.line): site.scope for site in sites} for sites in sides]
    own = {line.id: scopes[not line.deleted][line.path, line.line] for line in unreached}
    return {
        "unreached": [dataclasses.asdict(line) for line in unreached],
        # A function that one side lacks is reached through the others that changed.
        "functions": {n: [s] if s in changed else sorted(changed) for n, s in own.items() if s},
        "ran": {how: {p: sorted(n) for p, n in files.items()} for how, files in lines.items()},
    }


def _definitions(body: Sequence[ast.stmt], scope: str = "") -> Iterator[tuple[str, str, str]]:
    """(class, name, code) for what is bound or altered at import, but for functions."""
    for node in body:
        if isinstance(node, ast.ClassDef):
            header = [*node.decorator_list, *node.bases, *node.keywords]
            yield node.name, "", " ".join(map(ast.dump, header))
            yield from _definitions(node.body, node.name)
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                source = f"import {getattr(node, 'module', '')} {alias.name}"
                yield scope, alias.asname or alias.name, source
        elif isinstance(node, ast.If | ast.Try):
            inner = [part for part in ast.iter_child_nodes(node) if isinstance(part, ast.stmt)]
            handled = [line for handler in getattr(node, "handlers", ()) for line in handler.body]
            yield from _definitions([*inner, *handled], scope)
        elif not isinstance(node, _FUNCTIONS):
            found = [part for part in ast.walk(node) if isinstance(part, ast.Name)]
            stored = [part for part in found if isinstance(part.ctx, ast.Store)]
            value = getattr(node, "value", node) if isinstance(node, ast.AnnAssign) else node
            for name in stored or found:
                yield scope, name.id, ast.dump(value) if value else ""


def _redefined(
    before: Mapping[str, bytes], after: Mapping[str, bytes]
) -> tuple[set[str], set[str]]:
    """The names whose value at import may have changed, and the classes that have."""
    old, new = (
        Counter(row for file in files.items() for row in _definitions(_tree(*file).body))
        for files in (before, after)
    )
    rows = [*(old - new), *(new - old)]
    on_both = {row[:2] for row in old} & {row[:2] for row in new}
    classes = {scope for scope, _, _ in rows if scope and (scope, "") in on_both}
    # An import that one side lacks is used by changed lines alone.
    names = {
        name
        for scope, name, code in rows
        if name and ((scope, name) in on_both or not code.startswith("import "))
    }
    return {name for name in names if not name.startswith("__")}, classes


def _side(
    files: Mapping[str, bytes],
    others: Mapping[str, bytes],
    marks: frozenset[str],
    names: set[str],
    classes: set[str],
) -> dict[str, Any]:
    """The marks of one version: changed, affected by a change at import, and near either."""
    sites = [site for path, source in files.items() for site in _sites(path, source)]
    changed = [site for site in sites if site.mark in marks]
    # A changed function that fills a table at import changes that table.
    makers = {site.scope for site in changed if site.scope}
    names = names | _bound_from(sites, makers)
    for path, source in files.items():
        names |= _filled_at_import(_tree(path, source), makers | names)
    names |= _bound_from(sites, names)
    affected = [site for site in sites if site.scope.partition(".")[0] in classes]
    if names:
        mention = re.compile(rf"\b(?:{'|'.join(map(re.escape, sorted(names)))})\b")
        for path, source in others.items():
            if mention.search(source.decode(errors="replace")):
                sites += _sites(path, source)
        affected += [site for site in sites if site.scope and mention.search(site.text)]
    scopes = {(site.path, site.scope) for site in (*changed, *affected)}
    near = [site for site in sites if (site.path, site.scope) in scopes]
    own = {(site.path, site.scope) for site in changed if site.scope}
    return {
        "changed": [number(site.mark) for site in changed],
        "places": {(site.path, site.scope) for site in changed},
        "in_functions": bool(own),
        "affected": [number(site.mark) for site in affected],
        "near": [number(site.mark) for site in near],
        "texts": [site.text for site in near if (site.path, site.scope) in own],
    }


def _filled_at_import(module: ast.Module, functions: set[str]) -> set[str]:
    """The module's variables that any of `functions` uses, if the module's own lines run it."""

    def names(nodes: Sequence[ast.AST], use: type[ast.expr_context] = ast.Load) -> set[str]:
        found = (part for node in nodes for part in ast.walk(node))
        return {part.id for part in found if isinstance(part, ast.Name) and type(part.ctx) is use}

    defined = [node for node in module.body if isinstance(node, (ast.ClassDef, *_FUNCTIONS))]
    lines = [node for node in module.body if not isinstance(node, (ast.ClassDef, *_FUNCTIONS))]
    run = functions & names([*lines, *(d for node in defined for d in node.decorator_list)])
    used = names([node for node in defined if isinstance(node, _FUNCTIONS) and node.name in run])
    return used & names(lines, ast.Store)


def _bound_from(sites: Sequence[Site], names: set[str]) -> set[str]:
    """The module's names that are computed from any of `names`."""
    found = set()
    for site in sites:
        target, equals, value = site.text.partition(" = ")
        is_binding = equals and not site.scope and target.isidentifier()
        if is_binding and not names.isdisjoint(re.findall(r"\w+", value)):
            found.add(target)
    return found


def _doctests(
    before: Mapping[str, bytes],
    modules: Mapping[str, str],
    documents: Mapping[str, str],
    scopes: set[str],
) -> dict[str, tuple[str, list[str]]]:
    """The examples in the changed files, those of changed code first, and in the README."""
    names = {part for scope in scopes for part in scope.split(".")}
    texts = [(False, f"doctest {path}", "", text) for path, text in documents.items()]
    for path in filter(modules.__contains__, before):
        for node in ast.walk(_tree(path, before[path])):
            if isinstance(node, (ast.Module, ast.ClassDef, *_FUNCTIONS)):
                name = getattr(node, "name", os.path.basename(path))
                unit = f"doctest {path}:{getattr(node, 'lineno', 1)} {name}"
                texts.append(
                    (name not in names, unit, modules[path], ast.get_docstring(node) or "")
                )
    found: dict[str, tuple[str, list[str]]] = {}
    for _, unit, module, text in sorted(texts):
        try:
            examples = doctest.DocTestParser().get_examples(text)
        except ValueError:
            continue
        if examples and len(found) < _MOST_DOCSTRINGS:
            found[unit] = module, [e.source for e in examples if not e.options.get(doctest.SKIP)]
    return found


if __name__ == "__main__":
    main()
