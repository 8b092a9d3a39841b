"""A stand-in for a solver model, so that the harness runs offline. It only matches words."""

import re


def reply(system: str, user: str) -> str:
    """The number in the sentence that shares most words with the question."""
    asked = _stems(user)
    sentences = [text for text in re.split(r"[.!?]\s", system) if re.search(r"\d", text)]
    best = max(sentences, key=lambda text: len(asked & _stems(text)), default="")
    return str(re.findall(r"\d+", best)[-1]) if asked & _stems(best) else "I cannot tell."


def _stems(text: str) -> set[str]:
    return {word[:4] for word in re.findall(r"[a-z]{4,}", text.lower())}
