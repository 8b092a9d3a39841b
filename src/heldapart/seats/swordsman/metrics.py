"""The metrics that are read off the artefact's text. Nothing runs."""

import ast
import threading
import warnings
from collections.abc import Callable, Iterable

from heldapart.core.candidate import Candidate
from heldapart.core.errors import CandidateFault
from heldapart.core.objective import Metrics

_parsing = threading.Lock()  # neither the warning filters nor, in 3.11, the parser is thread-safe


def parse(source: str | bytes, name: str) -> ast.Module:
    try:
        with _parsing, warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return ast.parse(source, name)
    except SyntaxError as error:
        raise CandidateFault(f"{name}, line {error.lineno}: SyntaxError: {error.msg}") from None
    except (ValueError, RecursionError, MemoryError) as error:
        raise CandidateFault(f"{name} cannot be parsed: {type(error).__name__}") from None


def _nodes(candidate: Candidate, name: str) -> int:
    if not name.endswith(".py"):
        return 0
    return sum(1 for _ in ast.walk(parse(candidate.files[name], name)))


def _lines(candidate: Candidate, name: str) -> int:
    text = candidate.text(name).replace("\r", "\n")  # Python ends a line at a lone CR too
    return text.count("\n") + (text[-1:] not in ("", "\n"))


STATIC: dict[str, Callable[[Candidate, str], int]] = {
    "bytes": lambda candidate, name: len(candidate.files[name]),
    "lines": _lines,
    "words": lambda candidate, name: len(candidate.text(name).split()),
    "nodes": _nodes,
}


def measure(candidate: Candidate, wanted: Iterable[str]) -> Metrics:
    """Those of `wanted` that are static, summed over the artefact's files."""
    return {
        metric: sum(STATIC[metric](candidate, name) for name in candidate.files)
        for metric in wanted
        if metric in STATIC
    }
