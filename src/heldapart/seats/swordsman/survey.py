"""What the `call` gate learns from the baseline's source: what to watch, on both sides alike."""

import ast
import contextlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from heldapart.behaviour.face import MAX_ITEMS
from heldapart.behaviour.state import is_cache
from heldapart.core.candidate import Candidate
from heldapart.sandbox.session import module_file, split_target
from heldapart.sandbox.subject import Subject

_FUNCTIONS = (ast.FunctionDef, ast.AsyncFunctionDef)
_WRITES = re.compile(r"\b(open|mkdir|makedirs|touch|write_\w+|to_csv|to_json|save\w*|copy\w+)\(")
_WAITS = {"sleep", "input", "open", "exit", "wait", "join", "acquire", "recv", "serve_forever"}


@dataclass(frozen=True)
class Plan:
    """How the sandbox observes a call. `behaviour.answering` reads it."""

    globals: Sequence[str] = ()
    """The module's data, as `NAME` or `Class.name`."""
    readers: Sequence[tuple[str, Sequence[str]]] = ()
    """Each class with its methods that take no argument, which show an instance's private state."""
    parameters: Sequence[str] = ()
    """The baseline's names for the positional arguments, which a candidate may change."""
    imports: Sequence[str] = ()
    seeded: bool = False
    """Whether the global random generators are seeded before each call."""
    reads_clock: bool = False
    writes: bool = False
    """Whether the working folder is writable."""
    max_items: int = MAX_ITEMS
    repeats: bool = True
    patience: float = 1
    """A call that takes more seconds is not repeated."""
    in_place: bool = False
    """Whether the baseline changes its arguments, so that a timed call has to show them too."""
    effects: bool = True
    """False if only the results are wanted."""
    echo: bool = False
    """Whether to return the argument and call nothing, which builds a stated answer's objects."""

    def applied_to(self, subject: Subject) -> Subject:
        """The same candidate, whose calls are now made by this plan."""
        return replace(subject, _observing=dict(vars(self)))


def survey(baseline: Candidate, target: str) -> Plan:
    sources = {name: baseline.text(name) for name in baseline.files if name.endswith(".py")}
    source = sources.get(module_file(target, baseline.files) or "", "")
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError, RecursionError):
        tree = ast.Module([], [])
    text = "\n".join(sources.values())
    classes = [node for node in tree.body if isinstance(node, ast.ClassDef)]
    loaded = [name for name in ("logging", "random") if imports(text, name)]
    if imports(text, "numpy") and re.search(r"\b(np|numpy)\.random\b", text):
        loaded.append("numpy.random")
    return Plan(
        globals=sorted(_watched(tree, classes)),
        readers=[(node.name, names) for node in classes if (names := _readers(node))],
        parameters=_parameters(tree, split_target(target)[1]),
        imports=loaded,
        seeded=bool(re.search(r"\brandom\b[. ,\n]", text)) and imports(text, "random", "numpy"),
        reads_clock=imports(text, "time", "datetime"),
        writes=bool(_WRITES.search(text)),
    )


def properties(baseline: Candidate) -> set[str]:
    """What is read and not called, as `Class.name`: each class's own, and what it inherits."""
    classes: dict[str, ast.ClassDef] = {}
    for name, source in baseline.files.items():
        if name.endswith(".py") and b"property" in source:
            with contextlib.suppress(SyntaxError, ValueError, RecursionError):
                nodes = ast.walk(ast.parse(source))
                classes |= {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}

    def members(name: str, unseen: set[str]) -> dict[str, bool]:
        found: dict[str, bool] = {}
        for base in reversed(classes[name].bases):
            if (parent := ast.unparse(base).rpartition(".")[2]) in unseen:
                found |= members(parent, unseen - {parent})
        for node in classes[name].body:
            if isinstance(node, _FUNCTIONS):
                marks = map(ast.unparse, node.decorator_list)
                found[node.name] = any(
                    m.endswith(("property", ".setter", ".deleter")) for m in marks
                )
        return found

    every = {name: members(name, classes.keys() - {name}) for name in classes}
    return {f"{owner}.{name}" for owner in every for name, is_one in every[owner].items() if is_one}


def imports(text: str, *modules: str) -> bool:
    names = "|".join(modules)
    return bool(re.search(rf"^\s*(from ({names})\b|import [\w., ]*?\b({names})\b)", text, re.M))


def _parameters(tree: ast.Module, path: str) -> list[str]:
    node: ast.AST | None = tree
    for name in path.split("."):
        members = getattr(node, "body", ())
        node = next((n for n in reversed(members) if getattr(n, "name", None) == name), None)
    if not isinstance(node, _FUNCTIONS):
        return ["self"] if "." in path else []
    names = [argument.arg for argument in (*node.args.posonlyargs, *node.args.args)]
    return names[1:] if "classmethod" in map(ast.unparse, node.decorator_list) else names


def _watched(tree: ast.Module, classes: list[ast.ClassDef]) -> Iterator[str]:
    """All data but a private cache, which is how the baseline works and not what it does."""
    functions = [node for node in ast.walk(tree) if isinstance(node, _FUNCTIONS)]
    assigned = dict(_assignments(tree.body))
    for node in ast.walk(tree):
        if isinstance(node, ast.Global):
            assigned = dict.fromkeys(node.names) | assigned
    for owner in classes:
        assigned |= {f"{owner.name}.{name}": value for name, value in _assignments(owner.body)}
    for path, value in assigned.items():
        name = path.rpartition(".")[2]
        if name.startswith("__"):
            continue
        if not name.startswith("_") or not (is_cache(name) or _is_lazy(name, value, functions)):
            yield path


def _is_lazy(name: str, value: ast.expr | None, functions: Sequence[ast.AST]) -> bool:
    """Whether it starts empty, and one function alone both tests it and fills it."""
    if value is None or ast.unparse(value) not in ("None", "{}", "dict()"):
        return False
    users = [function for function in functions if _mentions(function, name)]
    if len(users) != 1:
        return False
    tests = (node.test for node in ast.walk(users[0]) if isinstance(node, ast.If | ast.IfExp))
    lookups = (n.value for n in ast.walk(users[0]) if isinstance(n, ast.Return) and n.value)
    return any(_mentions(node, name) for node in (*tests, *lookups))


def _mentions(node: ast.AST, name: str) -> bool:
    return any(name in (getattr(n, "id", None), getattr(n, "attr", None)) for n in ast.walk(node))


def _assignments(body: Sequence[ast.stmt]) -> Iterator[tuple[str, ast.expr | None]]:
    for node in body:
        if isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
            for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                names = getattr(target, "elts", [target])
                yield from ((n.id, node.value) for n in names if isinstance(n, ast.Name))
        elif isinstance(node, ast.If | ast.Try | ast.With):
            yield from _assignments([*node.body, *getattr(node, "orelse", ())])


def _readers(owner: ast.ClassDef) -> list[str]:
    """Those that change the instance come last, so that the others see what the call left."""
    found = [node for node in owner.body if isinstance(node, ast.FunctionDef) and _reads(node)]
    return [node.name for node in sorted(found, key=_may_change_state)]


def _reads(method: ast.FunctionDef) -> bool:
    arguments, parts = method.args, list(ast.walk(method))
    required = len(arguments.posonlyargs) + len(arguments.args) - len(arguments.defaults)
    if method.name.startswith("_") or method.decorator_list or required != 1:
        return False
    if None in arguments.kw_defaults or any(isinstance(part, ast.While) for part in parts):
        return False
    called = (part.func for part in parts if isinstance(part, ast.Call))
    if any(
        ast.unparse(f).rpartition(".")[2] in _WAITS and "'" not in ast.unparse(f) for f in called
    ):
        return False
    return any(isinstance(p, ast.Return | ast.Yield | ast.YieldFrom) and p.value for p in parts)


def _may_change_state(method: ast.FunctionDef) -> bool:
    return len(method.body) > 2 or method.name.startswith(("pop", "take", "next", "clear", "reset"))
