"""The hunt's sentences."""

import itertools
import re
from collections.abc import Callable, Container, Sequence
from typing import Any

from heldapart.behaviour.reach import Unreached
from heldapart.core.cases import Case
from heldapart.core.plain import New
from heldapart.sandbox.session import split_target
from heldapart.seats.swordsman.hunt.parts import arguments

_MOST_LINES = _MOST_CALLS = 5
_LONGEST_PERIOD = 60
_RUN = 12  # so many equal items are written as a product


def difference(
    calls_as: Callable[[Case], str], case: Case, earlier: Sequence[Case], what: str
) -> str:
    """`what` says what the candidate does, with no subject."""
    calls = [calls_as(each) for each in earlier[-_MOST_CALLS:]]
    if len(earlier) > _MOST_CALLS:
        calls.insert(0, f"{len(earlier) - _MOST_CALLS:,} other calls")
    before = f"after {', '.join(calls)}, " if calls else ""
    return f"the hunt found a counterexample: {before}{calls_as(case)} {what}"


def unreached(lines: Sequence[Unreached]) -> str:
    count = "a changed line" if len(lines) == 1 else f"{len(lines)} changed lines"
    flags = " ".join(f"--accept {line.id}" for line in lines[:_MOST_LINES])
    them = "it" if len(lines) == 1 else "them"
    return (
        f"no check ran {count}: {_listed(lines)}. Add witnesses that reach {them}, or read "
        f"{them} and pass {flags}{' …' if len(lines) > _MOST_LINES else ''}"
    )


def claim(
    compared: int,
    accepted: Sequence[Unreached],
    dropped: Sequence[Unreached],
    untraced: Sequence[str],
) -> str:
    said = [f"A hunt found no difference on {compared:,} more inputs."] if compared else []
    if accepted:
        said.append(f"Accepted, though no check ran them: {_listed(accepted)}.")
    if dropped:
        said.append(f"No check ran these deleted lines: {_listed(dropped)}.")
    said.append(f"Every {'other ' if accepted or dropped else ''}changed line of Python ran.")
    if untraced:
        said.append(f"Whether the changes to {', '.join(untraced[:_MOST_LINES])} ran is not known.")
    return " ".join(said)


def call(
    target: str, case: Case, longest: int | None = None, properties: Container[str] = ()
) -> str:
    """As Python that can be pasted, if it is not too long. `properties` are as `Class.name`."""
    name = split_target(target)[1]
    given, statements = dict(arguments(case.input)), list[str]()
    for key, value in given.items():
        if type(value) is New and value.then:
            variable = f"obj{len(statements) + 1}" if statements else "obj"
            statements.append(_built(variable, value, properties))
            given[key] = New(f":{variable}")  # written as its bare name
    last = f"{name}({_arguments(given)})"
    if name in properties and len(given) == 1:
        last = f"{_code(*given.values())}.{name.rpartition('.')[2]}"
    text = "; ".join([*statements, last])
    return text if longest is None or len(text) <= longest else f"{text[:longest]}…)"


def _built(variable: str, recipe: New, properties: Container[str]) -> str:
    """The statements that make an object and take it through its history."""
    statements = [f"{variable} = {_code(New(recipe.maker, recipe.args, recipe.kwargs))}"]
    for name, *given in recipe.then:
        if name == "__setattr__" and len(given) == 2:
            statements.append(f"{variable}.{given[0]} = {_code(given[1])}")
        elif not given and f"{recipe.maker.partition(':')[2]}.{name}" in properties:
            statements.append(f"{variable}.{name}")
        else:
            statements.append(f"{variable}.{name}({', '.join(map(_code, given))})")
    return "; ".join(statements)


def _listed(lines: Sequence[Unreached]) -> str:
    more = f"; and {len(lines) - _MOST_LINES} more" if len(lines) > _MOST_LINES else ""
    return "; ".join(map(str, lines[:_MOST_LINES])) + more


def _arguments(given: dict[int | str, Any]) -> str:
    return ", ".join(_code(v) if type(k) is int else f"{k}={_code(v)}" for k, v in given.items())


def _code(value: Any) -> str:
    kind = type(value)
    if kind is float and str(value) in ("nan", "inf", "-inf"):
        return f"float('{value}')"
    if kind is int:
        return str(value) if value.bit_length() < 10_000 else hex(value)
    if kind in (list, str, bytes):
        return _sequence(value)
    if kind is tuple:
        inside = ", ".join(map(_code, value)) + ("," if len(value) == 1 else "")
        return f"({inside})" if len(value) < _RUN else f"tuple({_sequence(list(value))})"
    if kind in (set, frozenset):
        items = sorted(value, key=lambda each: (each, "") if type(each) is int else (0, repr(each)))
        return f"{kind.__name__}({_sequence(items)})"
    if kind is dict:
        items = [*map(_code, value.values())]
        if len(value) >= _RUN and len(set(items)) == 1:
            return f"{{key: {items[0]} for key in {_sequence(list(value))}}}"
        return f"{{{', '.join(f'{_code(k)}: {v}' for k, v in zip(value, items, strict=True))}}}"
    if kind is New and value.args is not None and not value.then:
        maker = repr(New(value.maker))
        return f"{maker}({_arguments({**dict(enumerate(value.args)), **value.kwargs})})"
    return re.sub(r"\n\s*", " ", repr(value)) if kind.__name__ == "ndarray" else repr(value)


def _sequence(value: Any) -> str:
    """Long runs are written as `[0] * 5001`, `list(range(5001))` or `'ab' * 300`."""
    if len(value) < _RUN:
        return _literal(value)
    first, count = value[0], len(value)
    if type(value) is list and type(first) is int and repr(value) == repr([*range(count)]):
        return f"list(range({count}))"
    if type(first) is str and value == [f"{first[:-1]}{n}" for n in range(count)]:
        return f"[{first[:-1]!r} + str(n) for n in range({count})]"
    for period in range(2, min(_LONGEST_PERIOD, count // _RUN) + 1):
        unit, rest = value[:period], value[: count % period]
        if _is_flat(unit) and len(set(unit)) > 1 and unit * (count // period) + rest == value:
            product = f"{_literal(unit)} * {count // period}"
            return f"{product} + {_literal(rest)}" if rest else product
    pieces, loose = [], value[:0]
    for _, group in itertools.groupby(range(len(value)), key=lambda i: repr(value[i])):
        positions = list(group)
        run = value[positions[0] : positions[-1] + 1]
        if len(run) < _RUN:
            loose += run
            continue
        pieces += [_literal(loose)] if loose else []
        product = f"[{_code(run[0])} for _ in range({len(run)})]"
        pieces.append(f"{_literal(run[:1])} * {len(run)}" if _is_flat(run[:1]) else product)
        loose = value[:0]
    return " + ".join([*pieces, _literal(loose)] if loose else pieces)


def _is_flat(items: Any) -> bool:
    """Whether a product of these would share nothing that can change."""
    return all(isinstance(item, int | float | str | bytes | None) for item in items)


def _literal(value: Any) -> str:
    return f"[{', '.join(map(_code, value))}]" if type(value) is list else repr(value)
