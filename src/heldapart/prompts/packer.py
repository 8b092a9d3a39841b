"""Fits a prompt into a budget of tokens, by priority, and says what it left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from heldapart.core.errors import BadInput
from heldapart.models.messages import likely_tokens

REQUIRED = 0
_NOTE = 20  # tokens kept for each section's line under "Left out"
_MISSES = 20  # items in a row that do not fit, before the rest of a section is given up


@dataclass(frozen=True, eq=False)
class Section:
    title: str
    items: Sequence[Any]
    """Each is kept or left out whole."""
    priority: int = REQUIRED
    """Lower numbers are packed first."""
    show: Callable[[Any], str] = str
    """Makes an item's text. It is called only for items that have a chance of fitting."""
    intro: str = ""
    share: float = 1
    """The most of the budget that it may take, so that a long list does not starve the rest."""
    keep_last: bool = False


@dataclass(frozen=True)
class Packed:
    texts: dict[Section, str]
    left_out: list[str]
    room: int = 0
    """The tokens that are left."""

    def text(self, sections: Sequence[Section]) -> str:
        return "\n\n".join(self.texts[section] for section in sections if section in self.texts)

    def note(self) -> str:
        lines = "".join(f"\n- {line}" for line in self.left_out)
        return f"## Left out for lack of room{lines}" if lines else ""


def pack(
    sections: Sequence[Section], tokens: int, aim: int | None = None, reserve: int = 0
) -> Packed:
    """Fill `aim` tokens, less `reserve`. Required sections may take more, up to `tokens`."""
    sections = [section for section in sections if section.items]
    texts = {
        section: _joined(section, [section.show(item) for item in section.items])
        for section in sections
        if section.priority == REQUIRED
    }
    required = sum(likely_tokens(text) + 1 for text in texts.values())
    required += _NOTE * (len(sections) - len(texts))
    if required > tokens:
        raise BadInput(
            f"The goal and the artefact take about {required:,} tokens, and the seat's "
            f"prompts may have {tokens:,}.",
            "Raise `context_tokens` on a named seat, or name fewer files in `artefact`.",
        )
    total = tokens if aim is None else min(tokens, max(aim, required + aim // 3))
    room, left_out = total - required, []
    reserve = min(reserve, room * 2 // 3)
    for section in sorted(sections, key=lambda section: section.priority):
        if section.priority == REQUIRED:
            continue
        most = min(room - reserve, total * section.share) - likely_tokens(_joined(section, [])) - 2
        if kept := _fitting(section, most):
            texts[section] = _joined(section, kept)
            room -= likely_tokens(texts[section]) + 1
        if missing := len(section.items) - len(kept):
            left_out.append(f"{section.title}: {missing:,} of {len(section.items):,}")
    return Packed(texts, left_out, room)


def _joined(section: Section, items: list[str]) -> str:
    return "\n".join(filter(None, [section.title and f"## {section.title}", section.intro, *items]))


def _fitting(section: Section, room: float) -> list[str]:
    kept, misses = [], 0
    for item in reversed(section.items) if section.keep_last else section.items:
        text = section.show(item)
        if (size := likely_tokens(text) + 1) <= room:
            kept.append(text)
            room, misses = room - size, 0
        elif (misses := misses + 1) == _MISSES:
            break
    return kept[::-1] if section.keep_last else kept
