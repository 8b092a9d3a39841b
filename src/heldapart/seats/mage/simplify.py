"""The edits that the `reduce` search tries on a Python syntax tree, largest first."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Edit:
    """Puts `new` in the place of `old`, which is a field of `owner` or an item of one."""

    owner: ast.AST
    field: str
    old: ast.AST
    new: tuple[ast.AST, ...]
    saves: int
    verb: str

    def apply(self) -> Any:
        """Make the edit, and return what `undo` needs."""
        before = getattr(self.owner, self.field)
        after: Any = self.new[0] if self.new else None
        if isinstance(before, list):
            after = [n for item in before for n in (self.new if item is self.old else [item])]
            if not after and self.field == "body" and not isinstance(self.owner, ast.Module):
                after = [ast.Pass()]
        setattr(self.owner, self.field, after)
        return before

    def undo(self, before: Any) -> None:
        setattr(self.owner, self.field, before)

    def describe(self) -> str:
        first = ast.unparse(self.old).strip().partition("\n")[0]
        return f"{self.verb} `{first[:70]}`"


def edits(tree: ast.AST) -> list[Edit]:
    nodes = list(ast.walk(tree))
    sizes: dict[ast.AST, int] = {}

    def size(node: ast.AST) -> int:
        return sizes.get(node) or 1 + sum(map(size, ast.iter_child_nodes(node)))

    for node in reversed(nodes):
        sizes[node] = size(node)
    found = [
        Edit(owner, field, old, tuple(new), size(old) - sum(map(size, new)), verb)
        for owner in nodes
        if not isinstance(owner, ast.JoinedStr)
        for field, value in ast.iter_fields(owner)
        for old in (value if isinstance(value, list) else [value])
        for new, verb in _simpler(old)
    ]
    return sorted(found, key=lambda edit: -edit.saves)


def _simpler(node: Any) -> Iterator[tuple[list[Any], str]]:
    if isinstance(node, ast.stmt) and not isinstance(node, ast.Pass):
        yield [], "delete"
    if isinstance(node, ast.If | ast.While | ast.With | ast.Try):
        yield node.body, "keep only the body of"
    if isinstance(node, ast.If) and node.orelse:
        yield node.orelse, "keep only the else of"
    if isinstance(node, ast.BoolOp):
        for i in range(len(node.values)):
            rest = node.values[:i] + node.values[i + 1 :]
            yield [ast.BoolOp(node.op, rest) if rest[1:] else rest[0]], f"drop term {i + 1} of"
    elif isinstance(node, ast.IfExp):
        yield [node.body], "take the first branch of"
        yield [node.orelse], "take the second branch of"
    elif isinstance(node, ast.BinOp):
        yield [node.left], "keep the left of"
        yield [node.right], "keep the right of"
    elif isinstance(node, ast.Call) and len(node.args) == 1 and not node.keywords:
        yield from (([only], "unwrap") for only in node.args if not isinstance(only, ast.Starred))
