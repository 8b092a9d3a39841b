"""Errors, cases and answers as plain data. What is unpacked here may come from hostile code.

The engine sends [DO, operation, arguments]. The host answers [DONE, value] or [ERROR, …], or first
has the candidate run with [DO, …] of its own, which the engine answers in the same way.
"""

from typing import Any

from heldapart.core.cases import Answer, Case
from heldapart.core.errors import BadInput, Blocked, CandidateFault, HeldapartError
from heldapart.core.places import place_of, without_folders
from heldapart.sandbox.tools import Tool

DO, DONE, ERROR = "do", "done", "error"
BATCH = 1000

_OURS: dict[str, type[HeldapartError]] = {
    kind.__name__: kind for kind in (CandidateFault, BadInput, Blocked)
}
_MOST_TEXT = 2000


def pack_error(error: BaseException) -> list[str]:
    if isinstance(error, HeldapartError):
        name = next((name for name, kind in _OURS.items() if isinstance(error, kind)), "Blocked")
        return [ERROR, name, error.message, error.advice]
    return [ERROR, type(error).__name__, without_folders(error), place_of(error)]


def unpack_error(name: Any, message: Any, advice: Any) -> Exception:
    """Any other exception comes back under its own name, for the message that quotes it.

    Such a one has its file and line in place of advice.
    """
    message, advice = str(message)[:_MOST_TEXT], str(advice)[:_MOST_TEXT]
    if kind := _OURS.get(str(name)):
        return kind(message, advice)
    name = name if str(name).isidentifier() else "Error"
    made: Exception = type(name, (Exception,), {"place_in_harness": advice[:200]})(message)
    return made


def pack_answer(answer: Any) -> list[Any]:
    answer = answer if isinstance(answer, Answer) else Answer(answer)
    return [
        answer.value,
        answer.raised,
        answer.detail,
        answer.metrics and dict(answer.metrics),
        answer.effects,
        answer.fault,
    ]


def unpack_answer(packed: Any) -> Answer:
    value, raised, detail, metrics, effects, fault = packed
    raised, fault = (str(text)[:_MOST_TEXT] if text else None for text in (raised, fault))
    return Answer(value, raised, str(detail)[:_MOST_TEXT], fault, metrics=metrics, effects=effects)


def unpack_files(packed: Any) -> dict[str, bytes]:
    if not all(type(name) is str and type(data) is bytes for name, data in packed.items()):
        raise TypeError("files are bytes, by name")
    return dict(packed)


def unpack_case(row: Any) -> Case:
    case = Case.of(row)
    if not isinstance(case.raises, str | None):
        raise TypeError("`raises` is the name of an exception")
    return case


def unpack_tool(packed: Any) -> Tool:
    """Its install command is dropped: a verifier is never advised to run a stranger's line."""
    name, npm, version, npm_version, arguments = packed
    npm_version = None if npm_version is None else str(npm_version)[:40]
    return Tool(name, "", npm, str(version)[:40], npm_version, list(map(str, arguments)))
