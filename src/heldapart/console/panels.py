"""What plug-ins show in the console: the entry point group `heldapart.panels`.

A panel is a module with `places()`, `view(place)`, `inbox()` and `decide(place, item, accept,
reason, fields)`, which take and give plain JSON data. An entry of `inbox()` that has an `error` is
no item: it says what could not be read in its `place`.
"""

from collections.abc import Iterator
from typing import Any

from heldapart.kit import plugins, unknown

Data = dict[str, Any]


def named(name: str) -> Any:
    if name not in (known := plugins("panels")):
        raise unknown("panel", name, known)
    return known[name].load()


def view(name: str, place: str) -> Data:
    return dict(named(name).view(place))


def places() -> list[Data]:
    """A panel that does not work is listed as a place with an error."""
    found: list[Data] = []
    for name, answer in _ask_all("places"):
        if isinstance(answer, Exception):
            answer = [{"id": "", "title": name, "error": f"The panel does not work: {answer}"}]
        found += [place | {"panel": name} for place in answer]
    return found


def inbox() -> Data:
    """The `critiques` that wait, and the `problems` that may hide others."""
    found: Data = {"critiques": [], "problems": []}
    for name, answer in _ask_all("inbox"):
        if isinstance(answer, Exception):
            error = f"The panel does not work: {answer}"
            answer = [{"place": "", "place_title": name, "error": error}]
        for item in answer:
            found["problems" if item.get("error") else "critiques"].append(item | {"panel": name})
    return found


def _ask_all(question: str) -> Iterator[tuple[str, list[Data] | Exception]]:
    for name in plugins("panels"):
        try:
            yield name, getattr(named(name), question)()
        except Exception as error:  # one broken plug-in must not take the console down
            yield name, error
