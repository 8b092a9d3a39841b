"""A tracer that also notes what comparisons saw, which tells a search what to try next."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

from .sites import Survey
from .tracer import Probes, Recorder, Tracer, recorder_call

BELOW, EQUAL, ABOVE = "<", "=", ">"
FOUND, MISSED = "yes", "no"
FIXED_LEFT, FIXED_RIGHT = "L", "R"
"""The last letter of a comparison's mark, if that operand is a constant."""

_OPERATORS: dict[str, Callable[[Any, Any], Any]] = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
    "In": lambda item, items: item in items,
    "NotIn": lambda item, items: item not in items,
}
_NUMBERS, _TEXTS = (int, float), (str, bytes)
_CONTAINERS = (tuple, list, set, frozenset, dict)
_MOST_NOTES = 100  # for one comparison in one call
_MOST_MEMBERS = 200
_LARGEST = 1e100


class Comparisons(Recorder):
    """`seen` has, for each comparison's outcomes, the nearest operands: (distance, left, right)."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: dict[str, tuple[float, Any, Any]] = {}
        self._counts: dict[str, int] = {}

    def forget(self) -> None:
        self.collect()
        self.clear()
        self.seen, self._counts = {}, {}

    def compare(self, mark: str, name: str, left: Any, right: Any) -> Any:
        result = _OPERATORS[name](left, right)
        if (count := self._counts.get(mark, 0)) < _MOST_NOTES:
            self._counts[mark] = count + 1
            if name.endswith("In"):
                self._search(mark, left, right, result is (name == "In"))
            elif type(left) in _NUMBERS and type(right) in _NUMBERS:
                if abs(left) < _LARGEST and abs(right) < _LARGEST:
                    self._order(mark, abs(left - right), left, right)
            elif type(left) in _TEXTS and type(right) is type(left):
                self._order(mark, 0, left, right)
        return result

    def affix(self, mark: str, name: str, text: Any, affixes: Any) -> Any:
        """Stands for `text.startswith(affixes)` or `text.endswith(affixes)`."""
        result = getattr(text, name)(affixes)
        self._search(mark, text, affixes, result is True)
        return result

    def _order(self, mark: str, distance: float, left: Any, right: Any) -> None:
        key = f"{mark} {BELOW if left < right else ABOVE if left > right else EQUAL}"
        if key not in self.seen or distance < self.seen[key][0]:
            self.seen[key] = (distance, left, right)

    def _search(self, mark: str, item: Any, among: Any, is_found: bool) -> None:
        key, kind = f"{mark} {FOUND if is_found else MISSED}", type(item)
        if key in self.seen or kind not in (*_NUMBERS, *_TEXTS):
            return
        if type(among) is kind:
            self.seen[key] = (0, item, among)
        elif type(among) in _CONTAINERS and len(among) <= _MOST_MEMBERS:
            members = [each for each in among if type(each) is kind]
            self.seen[key] = (0, item, max(members, default=item))


class ComparisonTracer(Tracer):
    """Without `compares` it records only what runs, which is quicker."""

    def __init__(self, paths: Mapping[str, str], compares: bool = True) -> None:
        self.comparisons, self._compares = Comparisons(), compares
        super().__init__(paths, self.comparisons)

    def probes(self, survey: Survey) -> Probes:
        return _ComparisonProbes(survey) if self._compares else Probes(survey)


class _ComparisonProbes(Probes):
    """A comparison's mark starts with `path:line:`, as a site's does."""

    def __init__(self, survey: Survey) -> None:
        super().__init__(survey)
        self._path = survey.path

    def visit_Compare(self, node: ast.Compare) -> ast.expr:
        self.generic_visit(node)
        operands = [node.left, *node.comparators]
        names = [type(each).__name__ for each in node.ops]
        may_repeat = all(map(_is_simple, operands[1:-1]))
        if not may_repeat or not all(name in _OPERATORS for name in names):
            return node
        calls = [
            self._call("compare", node, position, name, *operands[position : position + 2])
            for position, name in enumerate(names)
        ]
        return (
            calls[0] if len(calls) == 1 else ast.copy_location(ast.BoolOp(ast.And(), calls), node)
        )

    def visit_Call(self, node: ast.Call) -> ast.expr:
        self.generic_visit(node)
        match node:
            case ast.Call(ast.Attribute(text, "startswith" | "endswith" as name), [affixes], []):
                if not isinstance(affixes, ast.Starred):
                    return self._call("affix", node, 0, name, text, affixes)
        return node

    def _call(
        self, method: str, node: ast.expr, position: int, name: str, *operands: ast.expr
    ) -> ast.expr:
        left, right = map(_is_fixed, operands)
        mark = f"{self._path}:{node.lineno}:{node.col_offset}:{method}{position}"
        mark += FIXED_RIGHT if right else FIXED_LEFT if left else ""
        call = recorder_call(method, ast.Constant(mark), ast.Constant(name), *operands)
        return ast.copy_location(call, node)


def _is_simple(node: ast.expr) -> bool:
    """Whether it does no harm to evaluate it twice, as the middle of `a < b < c` then is."""
    match node:
        case ast.Call(ast.Name("len" | "ord" | "abs"), [ast.Name()], []) | ast.Name():
            return True
    return False


def _is_fixed(node: ast.expr) -> bool:
    names = (part.id for part in ast.walk(node) if isinstance(part, ast.Name))
    return all(name.isupper() for name in names)
