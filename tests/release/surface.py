"""Describes what programs can depend on: names, signatures, flags and JSON fields.

`record.py` saves these descriptions for a release, and the tests compare today's with them.
"""

import argparse
import contextlib
import dataclasses
import inspect
import json
import sqlite3
import typing
from unittest import mock

from support import cli

import heldapart
from heldapart import kit

SCALARS = (str, int, float, bool, type(None))


def api():
    """Each public name, and each class of ours that a public function returns."""
    found = {}
    for module in (heldapart, kit):
        for name in module.__all__:
            value = getattr(module, name)
            found |= _described(f"{module.__name__}.{name}", value)
            if returned := _returned_class(value):
                found |= _members(f"{module.__name__}.{name}()", returned)
    return found


def _described(name, value):
    if not inspect.isclass(value):
        return {name: _parameters(value) if inspect.isroutine(value) else None}
    is_ours = _is_ours(value.__init__) or dataclasses.is_dataclass(value)
    return {name: _parameters(value) if is_ours else None} | _members(name, value)


def _is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("heldapart")


def _returned_class(function):
    if not inspect.isfunction(function):
        return None
    returned = function.__annotations__.get("return")
    if isinstance(returned, str):
        returned = typing.get_type_hints(function)["return"]
    classes = (one for one in (returned, *typing.get_args(returned)) if inspect.isclass(one))
    return next(filter(_is_ours, classes), None)


def _members(name, cls):
    names = {
        member
        for base in filter(_is_ours, cls.__mro__)
        for member in (*vars(base), *inspect.get_annotations(base))
        if not member.startswith(("_", "model_"))
    }
    members = {member: getattr(cls, member, None) for member in sorted(names)}
    return {
        f"{name}.{member}": _parameters(value)
        if inspect.isroutine(value) and _is_ours(value)
        else None
        for member, value in members.items()
    }


def _parameters(function):
    """As in Python's own notation, with `=` after those that are optional."""
    words = []
    for one in inspect.signature(function).parameters.values():
        if one.kind is one.VAR_KEYWORD:
            words.append("**")
        elif one.kind is one.VAR_POSITIONAL:
            words.append("*args")
        elif one.name != "self":
            if one.kind is one.KEYWORD_ONLY and not {"*", "*args"} & set(words):
                words.append("*")
            words.append(one.name if one.default is one.empty else f"{one.name}=")
    return words


def commands():
    """The arguments of each command and sub-command, those of plug-ins too."""
    found, waiting = {}, [[name] for name in cli("--help", "--json").json["commands"]]
    while waiting:
        words = waiting.pop(0)
        arguments, position = {}, 0
        for action in _parser(words)._actions:
            if isinstance(action, argparse._SubParsersAction):
                waiting += [[*words, name] for name in action.choices]
                continue
            position += not action.option_strings
            for name in action.option_strings or [f"argument {position}"]:
                arguments[name] = {
                    "nargs": action.nargs,
                    "required": action.required and action.nargs != "*",
                    "choices": action.choices and list(action.choices),
                    "default": action.default if isinstance(action.default, SCALARS) else None,
                }
        found[" ".join(words)] = {k: v for k, v in arguments.items() if k not in ("-h", "--help")}
    return found


def _parser(words):
    """The parser whose help `heldapart WORDS --help` would print."""
    with (
        mock.patch.object(argparse.ArgumentParser, "print_help", autospec=True) as print_help,
        contextlib.suppress(SystemExit),
    ):
        cli(*words, "--help")
    return print_help.call_args.args[0]


def fields(value, path=""):
    """Each path into a JSON value, with its type, as in `.runs[].status: str`. Null has no type."""
    found = {path}
    if isinstance(value, dict):
        found |= {one for key, item in value.items() for one in fields(item, f"{path}.{key}")}
    elif isinstance(value, list):
        found |= {one for item in value for one in fields(item, f"{path}[]")}
    elif value is not None:
        found.add(f"{path}: {'number' if type(value) in (int, float) else type(value).__name__}")
    return found


def query(home, statement, *values):
    with contextlib.closing(sqlite3.connect(home / "ledger.db")) as db, db:
        return db.execute(statement, values).fetchall()


def memory(home, kind):
    rows = query(home, "SELECT key, data FROM memory WHERE kind = ?", kind)
    return {key: json.loads(data) for key, data in rows}


def events(home, run):
    rows = query(home, "SELECT kind, key, data FROM events WHERE run = ? ORDER BY id", run)
    return [(kind, key, json.loads(data)) for kind, key, data in rows]
