"""A confirmed difference in words: the call as Python, before and after, and a test to paste."""

import ast
import builtins
import json
import re
import textwrap
from collections.abc import Mapping
from typing import Any

from heldapart import kit

from .findings import Finding
from .outcomes import Outcome, Trial

_WIDTH, _LONGEST_PATH = 100, 70


def written_out(
    name: str, trial: Trial, old: Outcome, new: Outcome, difference: kit.Difference, origin: str
) -> Finding:
    text = old.text or {"setup": [], "call": trial.key.split()[-3], "imports": None}
    sequel = json.loads(trial.variant)[2] if trial.variant else ""
    lines = _lines(text, sequel)
    if old.at is not None and old.at == new.at:
        lines = lines[: old.at + 1]
    before, after = _sides(old, new, difference)
    is_plain = difference.aspect in ("value", "exception", "types") and old.at is None
    is_plain = is_plain and sequel.partition(" ")[0] in ("", "brief", "use")
    test = _test(name, text, lines, old.unpacked()) if is_plain and not new.stopped else None
    return Finding(name, difference.aspect, "\n".join(lines), before, after, origin, test)


def _lines(text: Mapping[str, Any], sequel: str) -> list[str]:
    setup, call = list(text["setup"]), text["call"]
    kind, _, rest = sequel.partition(" ")
    if kind == "use":
        return (
            [*setup, rest.format(call)]
            if "pickle" in rest
            else [*setup, f"x = {call}", rest.format("x")]
        )
    if kind == "agree":
        return [
            *setup,
            f"x = {call}",
            "x == y, hash(x) == hash(y)  # y: its arguments, and x again",
        ]
    if kind == "method":
        return [*setup, _method(call, rest.split()[0], text.get("sample", "…"))]
    if kind == "alter":
        position, name, _ = rest.split()
        subject = text["arguments"][int(position)]
        if not subject.isidentifier():
            setup, call, subject = [*setup, f"x = {subject}"], call.replace(subject, "x", 1), "x"
        return [*setup, call, _method(subject, name, text.get("sample", "…")), call]
    notes = {"twice": "  # several times", "primed": "  # after a like call"}
    return [*setup, call + notes.get(kind, "")]


def _method(subject: str, name: str, arguments: str) -> str:
    is_setter = name.endswith("=")
    return f"{subject}.{name[:-1]} = {arguments}" if is_setter else f"{subject}.{name}({arguments})"


def _sides(old: Outcome, new: Outcome, difference: kit.Difference) -> tuple[str, str]:
    before = old.unpacked()
    if new.stopped:
        return _ending(before), new.stopped
    after, where = new.unpacked(), difference.where
    is_repeat = "repeats" in before and _ending(before) == _ending(after)
    if difference.aspect in ("value", "exception", "types", "order") and not is_repeat:
        whole = _ending(before), _ending(after)
        is_short = max(map(len, whole)) < _WIDTH and not any("…" in text for text in whole)
        if whole[0] != whole[1] and (is_short or where == "result") and "." not in where:
            return whole if is_short or difference.aspect == "exception" else _at(where, difference)
    if difference.aspect == "iterators" and difference.before.endswith(" taken"):
        moment = re.search(r"` (.*);", difference.sentence)
        when = moment[1] if moment else ""
        return tuple(  # type: ignore[return-value]
            f"has taken {text.split()[0]} of the iterator's items {when}".rstrip()
            for text in (difference.before, difference.after)
        )
    lead = (
        difference.sentence.partition(", ")[0] if is_repeat and ", " in difference.sentence else ""
    )
    pair = _at(where, difference)
    return (f"{lead}: {pair[0]}", f"{lead}: {pair[1]}") if lead else pair


def _at(where: str, difference: kit.Difference) -> tuple[str, str]:
    if difference.aspect == "exception" and where == "result":
        return difference.before, difference.after
    if len(where) > _LONGEST_PATH:
        steps = re.split(r"(?=\.)", where)
        where = f"{steps[0]}…{''.join(steps[-3:])}" if steps[4:] else where
    place = f"the keys of {where} come as" if difference.aspect == "order" else f"{where} is"
    if difference.aspect in ("printed", "warnings", "logs", "files", "interpreter"):
        place = f"{where}:"
    return f"{place} {difference.before}", f"{place} {difference.after}"


def _ending(observation: Mapping[str, Any]) -> str:
    if raised := observation.get("raised"):
        message = f": {kit.clip(raised['message'], 160)}" if raised["message"] else ""
        return f"raises {raised['type']}{message}"
    return f"returns {kit.render(observation.get('returned'), _WIDTH)}"


def _test(
    name: str, text: Mapping[str, Any], lines: list[str], observation: Mapping[str, Any]
) -> str | None:
    if text["imports"] is None:
        return None
    *setup, call = lines
    modules = [m for m in ("copy", "pickle", "weakref") if re.search(rf"\b{m}\.\w+\(", call)]
    imports = {*text["imports"], *(f"import {module}" for module in modules)}
    returned: Any = observation.get("returned")
    is_iterator = isinstance(returned, list) and returned[0] == "iterator"
    if raised := observation.get("raised"):
        imports.add("import pytest")
        known = next(kind for kind in (raised["type"], *raised["bases"]) if hasattr(builtins, kind))
        check = [f"with pytest.raises({known}) as caught:", f"    {call}"]
        check.append(f"assert type(caught.value).__name__ == {raised['type']!r}")
        if raised["explicit"] and raised["message"] and len(raised["message"]) < 200:
            check.append(f"assert str(caught.value) == {raised['message']!r}")
    else:
        value = kit.render(["sequence", "list", returned[2]] if is_iterator else returned, 2000)
        if not _is_literal(value) or (is_iterator and returned[3]["end"] is not None):
            return None
        subject = f"list({call})" if is_iterator else f"({call})" if " == " in call else call
        check = [f"assert {subject} {'is' if value in ('True', 'False', 'None') else '=='} {value}"]
    ordered = sorted(imports, key=lambda line: (line[0] == "c", line[0] == "f", line))
    head = "\n".join(f"\n\n{line}" if line[0] == "c" else line for line in ordered)
    body = textwrap.indent("\n".join([*setup, *check]), "    ")
    return f"{head}\n\n\ndef test_{name.replace('-', '_')}():\n{body}\n".lstrip()


def _is_literal(text: str) -> bool:
    try:
        ast.literal_eval(text)
    except (SyntaxError, ValueError, TypeError):
        return False
    return "…" not in text
