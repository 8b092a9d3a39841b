"""The text of `make.py`: a generator for a function's parameters, written to be read and edited."""

import ast
import inspect
import json
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from heldapart.authoring.new import makers

_MAX_LITERALS = 40
_IMPORTS = {
    "@open_ended": "import functools\nfrom collections.abc import Callable",
    r"\b(datetime|timedelta)\(": "from datetime import datetime, timedelta",
    r"\bDecimal\(": "from decimal import Decimal",
    r"\bFraction\(": "from fractions import Fraction",
    r"\bUUID\(": "from uuid import UUID",
    r"\bAny\b": "from typing import Any",
    r"\bnumpy\.": "\nimport numpy",
    r"\bNew\b": "\nfrom heldapart.kit import New",
}
_WORDS = ["", "-1", "1.5", "日本", *" \t\nA0,.-_'\"\\/éß🙂"]
_WORDS += ["\r\n", "\xa0", "\u2028", "İ", "²", "e\u0301"]  # these trip up rewrites for ASCII


@dataclass(frozen=True)
class Parameter:
    name: str
    kind: str
    """The name of its `inspect.Parameter` kind."""
    required: bool
    hint: str
    expression: str | None
    """What makes a value for it. None if its hint does not say."""
    helpers: Sequence[str] = ()
    """The functions that the expression calls to make objects."""
    instance_of: str = ""
    """For a method's first parameter, its class as module:name."""
    lacks: str = ""
    """Why an object cannot be made for it, where that is known."""


@dataclass(frozen=True)
class Reach:
    """How far the generated values go."""

    size: int
    negative: bool = True
    extreme: bool = True
    """Huge numbers, infinity and NaN."""
    iterators: bool = True
    """Whether an `Iterable` is at times a one-shot iterator."""


def generator_text(
    function: str,
    parameters: Sequence[Parameter],
    literals: Sequence[Any],
    reach: Reach,
    columns: Mapping[str, str],
) -> str:
    head = "def witness(rng: random.Random) -> dict[str, object]:\n"
    head += '    """One case. Take all randomness from `rng`."""\n'
    code = head + "".join(f"    {line}\n" for line in _body(parameters))
    code = "\n\n".join([code, *(helper for p in parameters for helper in p.helpers)])
    offered = [each for each in vars(makers).values() if inspect.isfunction(each)]
    parts: list[str] = []
    for maker in reversed(offered):  # a maker calls only those above it
        if re.search(
            rf"(?<![\w.]){maker.__name__}\(rng\b|@{maker.__name__}", code + "".join(parts)
        ):
            parts.insert(0, inspect.getsource(maker))
    code = "\n\n".join([code, *parts])
    imports = ["import random", *(line for use, line in _IMPORTS.items() if re.search(use, code))]
    known = _constants(literals, reach) | {"COLUMNS": f"COLUMNS = {json.dumps(dict(columns))}"}
    constants = [text for name, text in known.items() if name in code]
    about = (
        f'"""Witnesses for {function}(), from its type hints. Its present answers are right.\n\n'
        "Make them like your real inputs: the gate defends and times only what they exercise.\n"
        '"""'
    )
    return (
        "\n\n".join(filter(None, [about, "\n".join(imports), "\n".join(constants)]))
        + f"\n\n\n{code}"
    )


def left_out(parameters: Sequence[Parameter]) -> list[Parameter]:
    """The optional parameters that no witness sets."""
    used = _used(parameters)
    return [p for p in parameters if not p.required and p not in used]


def by_position(parameters: Sequence[Parameter]) -> bool:
    """A case passes all its arguments by position, or all by name."""
    if any(p.instance_of for p in parameters) and all(p.kind != "KEYWORD_ONLY" for p in parameters):
        return True
    return any(
        p.kind == "POSITIONAL_ONLY" or (p.kind == "VAR_POSITIONAL" and p.expression)
        for p in parameters
    ) and not any(p.kind == "KEYWORD_ONLY" and p.required for p in parameters)


def _used(parameters: Sequence[Parameter]) -> list[Parameter]:
    if not by_position(parameters):
        return [p for p in parameters if p.required or (p.expression and "VAR" not in p.kind)]
    used = []
    for p in parameters:
        if "POSITIONAL" not in p.kind or not (p.required or p.expression):
            break
        used.append(p)
    return used


def _body(parameters: Sequence[Parameter]) -> list[str]:
    used = _used(parameters)
    required, optional = ([p for p in used if p.required is wanted] for wanted in (True, False))
    lines = []
    if missing := [p.name for p in required if not p.expression]:
        todo = f"in make.py, write how to make {', '.join(missing)}, then delete this line"
        lines.append(f"raise NotImplementedError({_spelt(todo)})")
    values = {p.name: _bare(p.expression or _placeholder(p)) for p in used}
    if by_position(parameters):
        lines += ["given = [", *(f"    {values[p.name]},  # {p.name}" for p in required), "]"]
        for p in optional:
            lines += ["if rng.random() < 0.3:", '    return {"input": given}']
            if p.kind == "VAR_POSITIONAL":
                lines.append(f"given += [{values[p.name]} for _ in range(rng.randrange(6))]")
            else:
                lines.append(f"given.append({values[p.name]})  # {p.name}")
    else:
        lines += ["given = {", *(f'    "{p.name}": {values[p.name]},' for p in required), "}"]
        if required and all(p.kind == "POSITIONAL_OR_KEYWORD" for p in required):
            lines += [
                "if rng.random() < 0.3:  # callers pass them by position too",
                '    return {"input": list(given.values())}',
            ]
        for p in optional:
            lines += ["if rng.random() < 0.5:", f'    given["{p.name}"] = {values[p.name]}']
    return [*lines, 'return {"input": given}']


def _placeholder(parameter: Parameter) -> str:
    return f"New({_spelt(parameter.instance_of)}, [...])" if parameter.instance_of else "..."


def _bare(expression: str) -> str:
    """Without the brackets that a conditional needs inside another expression."""
    is_conditional = isinstance(ast.parse(expression, mode="eval").body, ast.IfExp)
    return expression[1:-1] if is_conditional else expression


def _constants(literals: Sequence[Any], reach: Reach) -> dict[str, str]:
    """Edge cases: the usual ones, and those that the function's own text suggests."""
    own: dict[type, list[Any]] = {
        kind: [v for v in literals if type(v) is kind] for kind in (int, float, str, bytes)
    }
    integers = [n + step for n in own[int][: _MAX_LITERALS // 2] for step in (0, -1, 1)]
    integers = [0, 1, 2, -1, -2, -reach.size, *integers, 255, 256, 2**31, 2**63, -(2**63), 10**20]
    numbers = [0.0, -0.0, 1.0, -1.0, 0.1, 0.5, 1e-9, *own[float][:_MAX_LITERALS]]
    numbers += [1e16, 1e308, float("inf"), float("-inf"), float("nan")]
    if not reach.extreme:
        integers = [n for n in integers if abs(n) <= reach.size]
        numbers = [x for x in numbers if abs(x) <= reach.size]
    integers = sorted({n for n in integers if n >= 0 or reach.negative})
    words = [*own[str], *(data.decode("latin-1") for data in own[bytes])]
    words = [
        w for w in dict.fromkeys(words) if len(w) <= 24 and w == w.encode(errors="replace").decode()
    ]
    return {
        "SIZE": f"SIZE = {reach.size}  # the usual limit of a number or a length",
        "ITERATORS": f"ITERATORS = {0.3 if reach.iterators else 0}  # the share of iterables",
        "EDGE_INTEGERS": _listing("EDGE_INTEGERS", integers),
        "EDGE_NUMBERS": _listing("EDGE_NUMBERS", numbers),
        "EDGE_WORDS": _listing("EDGE_WORDS", [*_WORDS, *words[:_MAX_LITERALS]]),
    }


def _listing(name: str, values: Sequence[Any]) -> str:
    items = list(dict.fromkeys(map(_spelt, values)))
    if len(line := f"{name} = [{', '.join(items)}]") <= 100:
        return line
    # NUL stands in for the spaces inside an item, so that lines break only between items.
    rows = textwrap.wrap(
        ", ".join(item.replace(" ", "\0") for item in items) + ",",
        96,
        break_long_words=False,
        break_on_hyphens=False,
    )
    return f"{name} = [\n" + "".join(f"    {row}\n" for row in rows).replace("\0", " ") + "]"


def _spelt(value: Any) -> str:
    if isinstance(value, str):
        return (
            json.dumps(value, ensure_ascii=False)
            if value.isprintable() or value.isascii()
            else repr(value)
        )
    return f'float("{value}")' if str(value) in ("inf", "-inf", "nan") else repr(value)
