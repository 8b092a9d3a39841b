"""Who said what: the labels of a transcript, and the statements that stand under them."""

import re
from collections.abc import Iterator

from heldapart.harnesses.audit.coverage.matching import denials, sentences

_NAME = r"(?:[^\W\u3040-\u9fff]{1,20}(?: \w{1,20})?|[^\W\d]{1,4}\w?)"
_LABEL = re.compile(rf"({_NAME}) ?(?::\s|：)")
_TURN = re.compile(rf"\n(?={_NAME} ?(?::\s|：))")
_CLOCK = r"[\[(（【]\d{1,2}:\d\d(?::\d\d)?(?:\.\d{1,3})?(?: ?[AP]M)?[\])）】]"
_STAMP = re.compile(rf"(?m)^(?:{_CLOCK} ?({_NAME})|({_NAME}) ?{_CLOCK})(?= ?(?::\s|：))")


def unstamped(text: str) -> str:
    """`[00:12] Ana: …` and `Ana (00:12): …` become `Ana: …`."""
    return _STAMP.sub(lambda found: found[1] or found[2], text)


def labelled(text: str) -> tuple[str, str]:
    """The label in lower case, if there is one, and the rest. A denial is never a label."""
    found = _LABEL.match(text)
    if not found or denials(found[1]):
        return "", text
    return found[1].lower(), text[found.end() :]


def turns(text: str) -> list[str]:
    """A line that starts with a label starts a new one."""
    return _TURN.split(text)


def statements(text: str) -> Iterator[str]:
    for turn in turns(text):
        yield from sentences(turn)
