"""Whether two wordings state the same claim.

Letter-by-letter similarity cannot tell: a short restatement is as far from its original as an
unrelated claim is. But a restatement keeps some of the words that set its claim apart from the
others. So words are weighed by how few claims use them, and two wordings are alike when they
share enough of the lighter one's weight and neither denies the other.
"""

import functools
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

SHARED = 0.24
"""The share of a title's weight that the other title must hold."""
SHARED_WITH_DETAIL = 0.5

_FILLER = """a an the and or of to in on at by for from with as is are was were be been it its
being this that these those than then so if whether when which who what how should must shall may
might can could will would does do has have had into onto over under per via vs versus between
within each every all any some both only also more most less very not no never cannot without
there their about after our we you conjecture hypothesis claim thesis principle"""
_COMMON = """increase decrease reduce reduction improve grow growth scale bound limit optimal
require need use make give yield provide allow enable imply modify affect depend hold exist
preserve equal form function model system structure structural value data user time rate number
size level high low new property effect law theory primitive protocol support service store keep
run mean adopt available follow"""
_DENIAL = re.compile(r"\b(?:not|never|cannot|no)\b|n't\b")
_OPPOSITES = """increase/decrease increase/reduce raise/lower additive/multiplicative upper/lower
linear/logarithmic linear/exponential logarithmic/exponential linear/quadratic tighten/loosen
minimum/maximum always/never allow/forbid enable/disable strengthen/weaken public/private"""
_WORD = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]+|\d+(?:\.\d+)?|[^\W\d_]+")
_ENDINGS = re.compile(
    r"(?:i[sz]ations?|ations?|ically|ities|ments?|ness|ions?|i[sz]e[sd]?|ings?|ity|ives?|ally"
    r"|ical|ence|ance|ent|ant|ies|ed|ic|al|ly|es|er|th|s|e)$"
)
_GREEK = {"φ": "phi", "ρ": "rho", "τ": "tau", "λ": "lambda", "σ": "sigma", "δ": "delta"}


@functools.lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    word = _GREEK.get(word, word).replace("our", "or")
    stem = _ENDINGS.sub("", word)
    stem = stem if len(stem) >= 3 else word
    stem = re.sub(r"(?<=...)(?:at|ag|y)$", "", stem)
    return (stem[:-1] if len(stem) > 3 and stem[-1] == stem[-2] else stem)[:6]


_FILLERS = frozenset(_FILLER.split())
_COMMON_STEMS = frozenset(map(_stem, _COMMON.split()))
_OPPOSED = [frozenset(map(_stem, pair.split("/"))) for pair in _OPPOSITES.split()]


@dataclass(frozen=True, slots=True)
class Wording:
    words: frozenset[str]
    more: frozenset[str]
    """The words of the title and of the detail, and the initials of their phrases."""
    denies: bool


@functools.lru_cache(maxsize=1 << 14)
def wording(title: str, detail: str = "") -> Wording:
    words = _words(title)
    stems = frozenset(map(_stem, words))
    initials = {
        "".join(word[0] for word in words[start : start + size])
        for size in (2, 3, 4)
        for start in range(min(len(words), 20) - size + 1)
    }
    more = stems | initials | set(map(_stem, _words(detail)))
    return Wording(stems, more, bool(_DENIAL.search(title.lower())))


class Scales:
    """Weighs words by the claims of one suite."""

    def __init__(self, titles: Mapping[str, Iterable[str]] | None = None) -> None:
        self._claims_with = Counter(
            word
            for texts in (titles or {}).values()
            for word in frozenset().union(*(wording(text).words for text in texts))
        )

    def alike(self, one: Wording, other: Wording) -> bool:
        if _contradict(one, other):
            return False
        return self.share(one, other) >= SHARED or any(
            self._part(a.words & b.more, a.words) >= SHARED_WITH_DETAIL
            for a, b in ((one, other), (other, one))
        )

    def share(self, one: Wording, other: Wording) -> float:
        if one.words == other.words:
            return 1.0
        shared = one.words & other.words
        return max(self._part(shared, one.words), self._part(shared, other.words))

    def _part(self, some: frozenset[str], whole: frozenset[str]) -> float:
        if not some or (some <= _COMMON_STEMS and some != whole):
            return 0.0
        return sum(map(self._weight, sorted(some))) / sum(map(self._weight, sorted(whole)))

    def _weight(self, word: str) -> float:
        slight = word in _COMMON_STEMS or len(word) == 1
        return float((0.4 if slight else 1.0) / max(1, self._claims_with[word]) ** 0.5)


def _contradict(one: Wording, other: Wording) -> bool:
    """The same words, but for a `not` or one pair of opposites."""
    differing = one.words ^ other.words
    return (not differing and one.denies != other.denies) or (
        one.denies == other.denies and differing in _OPPOSED
    )


def _words(text: str) -> list[str]:
    words: list[str] = []
    text = re.sub(r"(?<=\d),(?=\d{3})|n't\b|'s\b", "", unicodedata.normalize("NFKC", text).lower())
    for word in _WORD.findall(text):
        if word[0] >= "\u3040":  # these scripts put no spaces between words
            words += [word[n : n + 2] for n in range(max(1, len(word) - 1))]
        elif word not in _FILLERS:
            words.append(word)
    return words
