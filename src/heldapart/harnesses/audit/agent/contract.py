"""The contract: what is counted on each of the seven dimensions, and the threshold of each."""

import functools
import re
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field, model_validator

from heldapart.harnesses.audit.manifest import FORMAT, Block, Format, Words, listed
from heldapart.harnesses.audit.meta.markdown import WIDE_MARKS, WORD_START
from heldapart.kit import YamlFile, unknown

PROFILES = Path(__file__).with_name("profiles")

Capability = Literal["filesystem", "search", "execution", "persistence", "oracle", "web-research"]
CAPABILITIES: tuple[Capability, ...] = get_args(Capability)
CheckName = Literal[
    "front-matter",
    "body",
    "declared-before-use",
    "tools-declared",
    "links-resolve",
    "paths-resolve",
    "checks-cite-evidence",
    "name",
    "letter",
    "skills-line",
    "skills-resolve",
]


class Rule(Block):
    phrases: Words = Field(min_length=1)
    """the words to look for."""
    advice: str = ""
    when: Words = ()
    """The rule holds only for a definition with one of these."""
    when_it_needs_tools: bool = False
    """It holds only if a shell block runs a program that not every machine has."""
    unless: Words = ()
    """A line with one of these is not counted."""
    only_with: Words = ()
    """A line without one of these is not counted."""
    unless_about: Words = ()
    """It does not hold for a definition whose name or description has one of these."""
    only_instructions: bool = False
    """Count a phrase only where the text tells the agent to do it."""
    skip_illustrations: bool = False
    """Do not count a phrase in a table, in sample code or in a sentence about the past."""
    note: bool = False
    """Its findings are only notes, which are reported and not counted."""

    @model_validator(mode="after")
    def _has_words(self) -> "Rule":
        for phrase in (
            *self.phrases,
            *self.when,
            *self.unless,
            *self.only_with,
            *self.unless_about,
        ):
            if not phrase.strip("^* ") or phrase.count("*") > 2:
                raise ValueError(f"`{phrase}` needs some text, and at most two `*`")
        return self


class Dimension(Block):
    most: int = Field(0, ge=0)
    """The threshold: the highest count that passes."""
    forbid: dict[str, Rule] = Field(default_factory=dict)
    require: dict[str, Rule] = Field(default_factory=dict)
    least: int | None = Field(None, ge=0)
    """How many of `require` must be there. All, by default."""
    checks: Annotated[tuple[CheckName, ...], BeforeValidator(listed)] = ()


class Fixes(Block):
    fallbacks: Words = ()
    stubs: Words = ()
    raise_version: bool = False


class Contract(Block):
    format: Format = FORMAT
    needs: Annotated[tuple[Capability, ...], BeforeValidator(listed)] = ()
    count_notes: bool = False
    prohibitions: Dimension
    dsl: Dimension
    embodiment: Dimension
    portability: Dimension
    capability: Dimension
    grounding: Dimension
    identity: Dimension
    fixes: Fixes

    @property
    def dimensions(self) -> dict[str, Dimension]:
        return {name: getattr(self, name) for name in DIMENSIONS}


DIMENSIONS = tuple(name for name, kind in Contract.__annotations__.items() if kind is Dimension)


def load_contract(name: str) -> Contract:
    """A shipped profile, or a file, which changes the profile that it `extends`."""
    if name in _profiles():
        file = YamlFile.read(_profiles()[name])
    elif Path(name).suffix or Path(name).exists():
        file = YamlFile.read(Path(name))
    else:
        raise unknown("contract", name, _profiles())
    if not isinstance(file.data, dict):
        raise file.error([], "expected `key: value` lines here.", "Start with `extends: default`.")
    own = dict(file.data)
    base = str(own.pop("extends", None) or "default").lower()
    if base == "nothing":
        return file.check(Contract, own)
    if base not in _profiles():
        raise file.error(
            ["extends"], f"there is no profile `{base}`.", "Use default, strict or nothing."
        )
    return file.check(Contract, _merged(load_contract(base).model_dump(mode="json"), own))


@functools.lru_cache(maxsize=256)
def pattern_of(phrases: tuple[str, ...]) -> re.Pattern[str]:
    """`*` is any run without a space, `^` is the start of a line, and lower case matches any."""
    ways = []
    for phrase in phrases:
        text = phrase.removeprefix("^")
        start = rf"{WORD_START}(?<![/.)-])" if re.match(r"[\w/*-]", text, re.ASCII) else ""
        start = r"^[\s>#*_-]{0,40}" if text != phrase else start
        end = r"(?![A-Za-z0-9_-])" if re.match(r"\w", text[-1], re.ASCII) else ""
        body = re.escape(text).replace(r"\ \*", r"\ `?\*").replace(r"\ ", r"\s{1,8}")
        body = body.replace(r"\*", rf"[^\s`{WIDE_MARKS}]{{0,200}}")
        ways.append(f"{start}(?{'i' if text == text.lower() else ''}:{body}){end}")
    return re.compile("|".join(ways) or "(?!)")


def _profiles() -> dict[str, Path]:
    return {path.stem: path for path in sorted(PROFILES.glob("*.yaml"))}


def _merged(base: Any, own: Any) -> Any:
    """Blocks are merged key by key, and `null` takes a rule out. A rule is replaced whole."""
    if not (isinstance(base, dict) and isinstance(own, dict)) or "phrases" in own:
        return own
    merged = base | {key: _merged(base.get(key), value) for key, value in own.items()}
    is_rule = {key for key, value in base.items() if isinstance(value, dict) and "phrases" in value}
    return {
        key: base.get(key) if value is None else value
        for key, value in merged.items()
        if value is not None or key not in is_rule
    }
