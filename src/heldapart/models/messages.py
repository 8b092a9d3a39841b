"""What goes to a model and what comes back, whichever SDK carries it."""

import itertools
import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

Ending = Literal["complete", "truncated", "refused", "empty"]

_SURROGATE = re.compile("[\ud800-\udfff]")
_FRAMING = 32  # tokens that a chat template may add to one message
_THINKING = re.compile(r"\s*<(think|thinking)>(.*?)(?:</\1>\s*|\Z)", re.DOTALL)
_THINK_TAG = re.compile(r"(?<![`\"'])<(/?)think(?:ing)?>|<(/)think(?:ing)?>(?=\n)")
_MOST_TAGS = 100
_FENCE_LINE = re.compile(r"^ *```", re.MULTILINE)
_FENCED = re.compile(r"```[^\n]*\n(.*?)(?:```|\Z)", re.DOTALL)


def whole(text: str) -> str:
    """Text that UTF-8 can carry: split surrogate pairs are joined, lone ones replaced."""
    if text.isascii() or not _SURROGATE.search(text):
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def split_reasoning(text: str) -> tuple[str, str]:
    """(reasoning, answer) of a reply that holds its reasoning inline, as open models write it.

    Some chat templates put `<think>` in the prompt, so the reply has only the closing tag. A tag
    that is quoted, or stands in a code block or an edit, is part of the answer.
    """
    if leading := _THINKING.match(text):
        return leading[2].strip(), text[leading.end() :]
    for tag in itertools.islice(_THINK_TAG.finditer(text), _MOST_TAGS):
        before, after = text[: tag.start()], text[tag.end() :]
        if not _is_inside_block(before, after):
            return (before.strip(), after.lstrip()) if "/" in tag[0] else ("", text)
    return "", text


def _is_inside_block(before: str, after: str) -> bool:
    in_fence = all(len(_FENCE_LINE.findall(part)) % 2 for part in (before, after))
    opened, closed = "<<<< SEARCH", ">>>> REPLACE"
    in_edit = before.rfind(opened) > before.rfind(closed) and closed in after.partition(opened)[0]
    return in_fence or in_edit


def most_tokens(text: str) -> int:
    """An upper bound for any tokenizer, since a token is at least one byte."""
    return len(text) if text.isascii() else len(text.encode(errors="replace"))


def likely_tokens(text: str) -> int:
    """An estimate for code and English that errs on the high side."""
    return -(-most_tokens(text) // 3)


@dataclass(frozen=True)
class Request:
    system: str
    """What stays the same from call to call, and so is worth caching."""
    user: str
    prompt: str = ""
    """The name and version of the prompt file behind it, such as `mage/1`."""
    schema: Mapping[str, Any] | None = None
    """A JSON schema for the reply. Some servers ignore it, so check what comes back."""
    earlier: Sequence[tuple[str, str]] = ()
    """The exchanges before `user`: (what the user said, what the model answered)."""
    max_tokens: int | None = None
    """The longest reply worth paying for, where the seat sets none."""

    def messages(self) -> list[dict[str, str]]:
        said = [text for exchange in self.earlier for text in exchange] + [self.user]
        return [
            {"role": "assistant" if i % 2 else "user", "content": whole(text)}
            for i, text in enumerate(said)
        ]

    def texts(self) -> list[str]:
        schema = [json.dumps(self.schema)] if self.schema else []
        return [
            self.system,
            *(t for exchange in self.earlier for t in exchange),
            self.user,
            *schema,
        ]

    def most_tokens(self) -> int:
        return sum(most_tokens(text) + _FRAMING for text in self.texts())

    def likely_tokens(self) -> int:
        return sum(map(likely_tokens, self.texts()))


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens. The four counts do not overlap."""

    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_write: int = 0

    @property
    def tokens(self) -> int:
        return self.input + self.output + self.cache_read + self.cache_write

    def as_dict(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in self.__slots__}


@dataclass(frozen=True)
class Completion:
    """A server's answer, before it is logged."""

    text: str
    ending: Ending = "complete"
    reasoning: str = ""
    usage: Usage | None = None
    """None if the server did not say."""
    served_by: str = ""
    """The model's name as the server gives it."""
    extra: Mapping[str, Any] = field(default_factory=dict)
    """JSON that is kept with the reply, such as an agent's edits."""
    tier: str = ""
    """The service tier that the server says it used, which may be dearer than was asked for."""


@dataclass(frozen=True)
class Reply:
    """A logged answer."""

    text: str
    ending: Ending
    """Use `text` only if this is `complete`."""
    reasoning: str
    """The model's reasoning blocks, which are no part of `text`."""
    usage: Usage
    """All zero if the server did not say."""
    money: float | None
    """US dollars; None if the price is unknown."""
    seconds: float
    call: Mapping[str, str]
    """{"model", "prompt", "request": κ, "reply": κ}, for a result to name."""
    extra: Mapping[str, Any] = field(default_factory=dict)

    @property
    def complete(self) -> bool:
        return self.ending == "complete"

    def json(self) -> Any:
        """The JSON value in the text, also inside a fence or after a preamble. Or ValueError."""
        if not self.complete:
            raise ValueError(f"the reply is {self.ending}")
        fenced = _FENCED.search(self.text)
        bare = self.text[max(self.text.find("{"), 0) : self.text.rfind("}") + 1]
        for text in (self.text, fenced[1] if fenced else "", bare):
            try:
                return json.loads(text)
            except (ValueError, RecursionError):
                continue
        raise ValueError("the reply is not JSON")
