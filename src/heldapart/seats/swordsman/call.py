"""The `call` gate: a Python function has to give the expected answers."""

import ast
from collections.abc import Mapping, Sequence

from pydantic import Field, field_validator

from heldapart.core.cases import Case
from heldapart.core.errors import BadInput, CandidateFault
from heldapart.core.yamlfile import Settings
from heldapart.sandbox.session import module_file, split_target
from heldapart.sandbox.subject import Subject
from heldapart.seats.swordsman.base import Capabilities, Gate, Setup
from heldapart.seats.swordsman.functions import changes_arguments
from heldapart.seats.swordsman.metrics import parse

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


class CallOptions(Settings):
    call: str
    """The function that answers a case, as module:function."""
    tolerance: float = Field(0, ge=0, lt=1)
    """How far a float may be from the expected one, as a share of it."""
    only_function: bool = False
    """The rest of the module has to stay as it is; imports and private helpers may be added."""

    @field_validator("call")
    @classmethod
    def _is_target(cls, call: str) -> str:
        try:
            split_target(call)
        except BadInput:
            raise ValueError("write it as module:function, such as solution:solve") from None
        return call


class CallGate(Gate):
    """Calls a Python function with each input and compares its answer strictly."""

    Options = CallOptions

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup)
        self.capabilities = Capabilities(self.options.call, "calls", divisible=True)
        self._function = split_target(self.options.call)[1].partition(".")[0]
        self._file = module_file(self.options.call, setup.baseline.files)
        if self.options.only_function and self._file is None:
            raise BadInput(f"`only_function` needs {self.options.call} to be in the artefact.")

    def describe(self) -> str:
        text = super().describe() + " Answers must match in type and value, exceptions in type."
        if self.options.only_function:
            text += (
                f" Change only {self._function}; you may add imports, and helpers whose names "
                "start with an underscore."
            )
        return text

    def warnings(self, baseline: Subject, cases: Sequence[Case]) -> Sequence[str]:
        if not changes_arguments(baseline, self.options.call, cases[:: -max(1, len(cases) // 8)]):
            return ()
        return [
            f"{self.options.call} changes its arguments, and only what it returns is compared. If "
            "callers rely on the change, call a wrapper that returns the arguments too."
        ]

    def build(self, candidate: Subject) -> Mapping[str, bytes]:
        if self.options.only_function and self._file:
            before, after = self.setup.baseline.text(self._file), candidate.text(self._file)
            _check_rest(before, after, self._function, self._file)
        return {}


def _check_rest(before: str, after: str, function: str, name: str) -> None:
    """Every other statement stays, in order and to the letter; new ones take no name in use."""
    old, new = _statements(before, function, name), _statements(after, function, name)
    taken = {function}.union(*(_globals(node) for _, node in old))
    outer = (node for _, node in old if not isinstance(node, _DEFINITIONS))
    imported = {pair for node in outer for part in ast.walk(node) for pair in _imports(part)}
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


def _statements(source: str, function: str, name: str) -> list[tuple[str, ast.stmt]]:
    lines = source.split("\n")
    return [
        (ast.dump(node) + "\n".join(lines[node.lineno - 1 : node.end_lineno]), node)
        for node in parse(source, name).body
        if not (isinstance(node, _DEFINITIONS) and node.name == function)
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
