"""A stand-in for a solver model, so that the harness runs offline. It only matches keywords."""

import re


def reply(system: str, user: str) -> str:
    """Of the prompt's `- team: words` lines, the team whose line shares most words with `user`."""
    asked = set(re.findall(r"\w{4,}", user.lower()))
    teams = dict(re.findall(r"^- (\w+): (.*)", system.lower(), re.MULTILINE))
    return max(teams, key=lambda t: len(asked & set(re.findall(r"\w+", teams[t]))), default="none")
