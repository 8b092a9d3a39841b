"""Finding one text in another: word for word, or nearly. Spacing, case and punctuation are free."""

import bisect
import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

from heldapart.harnesses.audit.reading.likeness import wording

_TOKEN = re.compile(
    r"[\u3040-\u9fff]|(?:(?<!\w)-)?\d+(?:[.,:]\d+)*"
    r"|(?:[^\W\d_\u3040-\u9fff]|[\u0300-\u036f\u0900-\u0963\u0e31-\u0e4e])+"
    r"|!=|[<>=+%$€£¥≤≥≠±]"
)
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？；])")
_DENIALS = {
    "not",
    "no",
    "never",
    "cannot",
    "without",
    "false",
    "untrue",
    "t",
    *"不没无非未别勿",
}  # t: don't
_PAUSE = re.compile(r"[.!?,;:](?!\d)|[。！？，；：、|—–()（）\[\]\"“”「」«»]")
_RAREST, _COMMON = 16, 100


@functools.lru_cache(maxsize=64)
def tokens(text: str) -> list[str]:
    """Words, figures, and the signs that change what a figure means."""
    return _TOKEN.findall(unicodedata.normalize("NFKC", text).casefold().replace("−", "-"))


def sentences(text: str) -> list[str]:
    return [part.strip() for part in _SENTENCE_END.split(text) if tokens(part)]


def clauses(text: str) -> set[tuple[str, ...]]:
    return {words for part in _PAUSE.split(text) if (words := tuple(tokens(part)))}


def figures(text: str) -> set[str]:
    return {token for token in tokens(text) if token[-1].isdigit()}


def denials(text: str) -> int:
    return sum(token in _DENIALS for token in tokens(text))


def content(text: str) -> frozenset[str]:
    return wording(text).words


class Haystack:
    """Named texts, searched for a run of words by its rarest pair, so long ones stay quick."""

    def __init__(self, texts: Iterable[tuple[str, str]], joined: bool = False) -> None:
        """With `joined`, a run may go on from one text into the next."""
        self._tokens: list[str] = []
        self._starts: list[int] = []
        self._names: list[str] = []
        for name, text in texts:
            self._starts.append(len(self._tokens))
            self._names.append(name)
            self._tokens += tokens(text) if joined else [*tokens(text), ""]
        self._places: dict[object, list[int]] = {}
        for n, pair in enumerate(pairwise([*self._tokens, ""])):
            self._places.setdefault(pair, []).append(n)
            self._places.setdefault(pair[0], []).append(n)

    def holders(self, text: str) -> Iterator[str]:
        """The name of the text at each place that has these words in this order."""
        if not (wanted := tokens(text)):
            return
        keys: Sequence[object] = list(pairwise(wanted)) or wanted
        offset = min(range(len(keys)), key=lambda n: len(self._places.get(keys[n], ())))
        for start in (place - offset for place in self._places.get(keys[offset], ())):
            if start >= 0 and self._tokens[start : start + len(wanted)] == wanted:
                yield self._names[bisect.bisect_right(self._starts, start) - 1]

    def holds(self, text: str) -> bool:
        return next(self.holders(text), None) is not None


@dataclass(frozen=True)
class Near:
    block: str
    sentence: str
    likeness: float
    """How alike the two sentences' words are, from 0 to 1."""
    support: float
    """The share of the asking sentence's words that the block has."""


class Neighbours:
    """The sentences of the source that a sentence is most like."""

    def __init__(self, blocks: Iterable[tuple[str, str]]) -> None:
        self._sentences = [(name, s, content(s)) for name, text in blocks for s in sentences(text)]
        self._words: dict[str, set[str]] = {}
        self._with: dict[str, list[int]] = {}
        for n, (name, _, words) in enumerate(self._sentences):
            self._words.setdefault(name, set()).update(words)
            for word in words:
                self._with.setdefault(word, []).append(n)

    def of(self, text: str) -> list[Near]:
        """Best first. Only its rarer words are followed, which bounds the work."""
        words = content(text)
        known = sorted((len(self._with[word]), word) for word in words if word in self._with)
        votes = Counter(n for _, word in known[:_RAREST] for n in self._with[word][:_COMMON])
        found = []
        for n, _ in votes.most_common(5):
            name, sentence, own = self._sentences[n]
            likeness = 2 * len(words & own) / (len(words) + len(own))
            found.append(
                Near(name, sentence, likeness, len(words & self._words[name]) / len(words))
            )
        return sorted(found, key=lambda near: -near.likeness)
