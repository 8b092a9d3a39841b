"""The kinds of Mage seat: what `--mage KIND[:ARGUMENT]` can name."""

import functools
import importlib
from collections.abc import Callable, Iterable
from pathlib import Path

from heldapart.registry.plugins import plugins, summary, unknown
from heldapart.seats.mage.base import Desk, Mage

MODELS = ("anthropic", "openai", "litellm")
AGENTS = ("claude", "codex", "gemini", "aider")
CUSTOM = "class"
BUILT_IN = {
    "anthropic:MODEL": "a Claude model",
    "openai:MODEL": "an OpenAI model, or any compatible server",
    "litellm:MODEL": "any model that LiteLLM reaches",
    "claude[:MODEL]": "Claude Code, editing a scratch copy",
    "codex[:MODEL]": "OpenAI's Codex CLI, editing a scratch copy",
    "gemini[:MODEL]": "Gemini CLI, editing a scratch copy",
    "aider[:MODEL]": "aider, editing a scratch copy",
    "cmd:COMMAND": "an agent's command line, editing a scratch copy",
    "manual": "writes the brief to a file and waits for a pasted reply",
    "files:DIR": "each file or folder in DIR is a candidate",
    "reduce": "deletes and simplifies Python statements; no model",
    "class:FILE.py:NAME": "a Mage class in the harness folder",
}


def seats() -> dict[str, str]:
    return BUILT_IN | {name: summary(entry) for name, entry in plugins("seats").items()}


def mage_maker(kind: str, named: Iterable[str] = ()) -> Callable[[Desk], Mage]:
    if kind in MODELS:
        from heldapart.seats.mage.model import ModelMage

        return functools.partial(ModelMage, kind=kind)
    if kind in ("cmd", "manual", "files", "reduce"):
        module = importlib.import_module(f"heldapart.seats.mage.{kind}")
        maker: Callable[[Desk], Mage] = getattr(module, f"{kind.title()}Mage")
    elif kind in plugins("seats"):
        maker = plugins("seats")[kind].load()
    elif kind in AGENTS:  # after the plug-ins, so that one of the same name keeps working
        from heldapart.seats.mage.cmd import AgentMage

        maker = functools.partial(AgentMage, kind=kind)
    else:
        built_in = (name.partition("[")[0] for name in BUILT_IN)
        raise unknown("seat", kind, [*named, *built_in, *plugins("seats")])
    return maker


def anchored(spec: str, base: Path) -> str:
    """A spec that means the same from any folder, as it must for a resume."""
    kind, _, argument = spec.partition(":")
    return f"files:{base / Path(argument).expanduser()}" if kind == "files" and argument else spec


def public_name(spec: str) -> str:
    """A seat as a result names it: no path, and no command line, which may hold a secret."""
    kind, _, argument = spec.partition(":")
    names_model = kind in MODELS or (kind in AGENTS and kind not in plugins("seats"))
    if names_model and ("//" in argument or argument.startswith(("/", "~"))):
        return f"{kind}:{argument.rpartition('/')[2]}"
    if kind == CUSTOM:
        return f"{kind}:{argument.rpartition(':')[2]}"
    return spec if names_model else kind
