"""`harness.yaml`. The docstrings here are its reference and its JSON Schema."""

import copy
import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from heldapart.core.errors import BadInput
from heldapart.core.objective import Objective
from heldapart.core.yamlfile import Names, Settings, YamlFile
from heldapart.gap.casefiles import Columns
from heldapart.models.budget import Budget
from heldapart.models.settings import SeatSettings
from heldapart.sandbox.policy import Limits

FILE = "harness.yaml"
MOST_FINDERS = 64

_PLACEHOLDERS = {"todo", "tbd", "fixme", "xxx", "lorem", "placeholder"}


class GapConfig(Settings):
    heldApartRule: str
    """one sentence on what the Mage cannot see or choose, and why it cannot tune to the gate."""
    examples: Annotated[int, Field(strict=True, ge=0, le=10_000)] | str | None = None
    """A case file that the Mage sees, or how many cases to take from the generator (10)."""
    witnesses: str | None = None
    """A bank (a case file), or a generator such as make.py:witness."""
    cases: str | None = None
    """One case file, to be split into examples and a sealed bank."""
    edges: str | None = None
    """A case file that is held out and checked in every draw, so that no rare case is missed."""
    workload: str | None = None
    """A held-out case file of recorded calls, which timings replay in order, repeats and all."""
    columns: Columns | None = None
    """How to read the case files, where they do not speak for themselves."""
    draw: int | None = Field(None, ge=1, le=1_000_000)
    """Witnesses in a draw: 500, or 2,000 for `accuracy`. A smaller bank is used whole."""
    census: bool = False
    """The cases are the whole domain: all are checked, and no bound is claimed."""
    max_failure: float = Field(0.1, gt=0, le=1)
    """A win whose bound on the failure rate is worse than this is unproven."""
    ceiling: float = Field(0, ge=0, lt=1)
    """The failure rate that a candidate may have."""
    margin: float | None = Field(None, ge=0, le=10)
    """The least gain that counts, as a share: 0.02 for `time`, `cpu` and `memory`, otherwise 0."""
    looks: int | None = Field(None, ge=1)
    """How many looks share α: 3 for a bank scored by `accuracy`, otherwise no cap."""
    retire: bool = True
    """Whether a generated witness that catches a candidate becomes an example."""
    hidden: Names = []  # noqa: RUF012
    """More files or globs that hold witnesses, such as data that the generator reads."""
    accept: Names = []  # noqa: RUF012
    """Ids of findings that you accept, such as a changed line that no check runs."""

    @field_validator("heldApartRule")
    @classmethod
    def _is_real(cls, rule: str) -> str:
        words = [word.strip(".,:;<>[]()").lower() for word in rule.split()]
        too_short = len(words) < 3 and (rule.isascii() or len(rule) < 8)
        if too_short or words[0] in _PLACEHOLDERS:
            raise ValueError("say in a sentence what is kept from the Mage, and how")
        return rule

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.cases and (self.witnesses or self.examples is not None):
            raise ValueError("`cases` is split into examples and witnesses, so give it alone")
        return self


class FinderConfig(Settings):
    name: str | None = None
    lens: str = ""
    """Advice on where to look."""
    factor: str | None = None
    """The factor of a product that this finder works on."""
    mage: str | None = None
    """A seat of its own."""


class Bounds(Settings):
    min: float | None = None
    max: float | None = None

    @model_validator(mode="after")
    def _is_a_bound(self) -> Self:
        if self.min is None and self.max is None:
            raise ValueError("give `min`, `max` or both")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("`min` is above `max`")
        return self


class Stop(Settings):
    rounds: int = Field(20, ge=0)
    dry: int = Field(3, ge=1)
    """Rounds in a row without a gain."""
    target: float | None = None
    """A value of the objective that is good enough."""


def _as_finders(value: Any) -> Any:
    if type(value) is int:
        if not 1 <= value <= MOST_FINDERS:
            raise ValueError(f"give a number from 1 to {MOST_FINDERS}, or a list")
        return [{}] * value
    if isinstance(value, list):
        return [{"lens": item} if isinstance(item, str) else item for item in value]
    return value


class Config(Settings):
    """A heldapart harness."""

    name: str = Field(min_length=1, max_length=100)
    """a short name for the harness."""
    goal: str
    """what the Mage should achieve, in a sentence or two."""
    artefact: Names = Field(min_length=1)
    """the files or globs that the Mage may change, or module:NAME for an installed module."""
    minimize: Names = []  # noqa: RUF012
    """A metric, or a list for their product."""
    maximize: Names = []  # noqa: RUF012
    """A metric, or a list for their product."""
    preserve: bool = False
    """In place of an objective: a candidate only has to keep the baseline's behaviour."""
    gate: dict[str, Any]
    """a block with one of call, command, prompt, suite or class."""
    gap: GapConfig
    """a block with heldApartRule, examples and witnesses."""
    project: str | None = None
    """The artefact's project. A candidate can read all of it but the harness's files and .git."""
    python: str | None = Field(None, min_length=1)
    """The Python that candidates run under, or its environment. It does not change κ."""
    context: Names = []  # noqa: RUF012
    """More files or globs for a candidate to read, besides those that the artefact names."""
    include: Names = []  # noqa: RUF012
    """More files or globs that belong to the gate, besides those that its code names."""
    readable: Names = []  # noqa: RUF012
    """Folders on this machine that a candidate may read, such as a toolchain or a data set."""
    mage: str | None = None
    """The seat that proposes, unless --mage names another."""
    seats: dict[str, SeatSettings] = {}  # noqa: RUF012
    """Seats with their own server, key and parameters, by name."""
    critic: str | None = None
    """A model that advises the Mage after a failure. Without one, rules do."""
    finders: Annotated[
        list[FinderConfig],
        BeforeValidator(_as_finders, json_schema_input_type=int | list[str | FinderConfig]),
    ] = Field([], max_length=MOST_FINDERS)
    """How many proposals a round, or their lenses. One for each factor by default."""
    personas: Names = []  # noqa: RUF012
    """SKILL.md files, or folders of them, for the Mage's prompt."""
    budget: Budget = Field(default_factory=lambda: Budget.model_validate({}))
    constraints: dict[str, Bounds] = {}  # noqa: RUF012
    """Bounds on metrics, which no gain overrides."""
    limits: Limits = Field(default_factory=lambda: Limits.model_validate({}))
    stop: Stop = Field(default_factory=lambda: Stop.model_validate({}))

    @model_validator(mode="after")
    def _one_objective(self) -> Self:
        if bool(self.minimize) + bool(self.maximize) + self.preserve != 1:
            raise ValueError("give either `minimize` or `maximize`, such as `minimize: bytes`")
        return self

    @property
    def objective(self) -> Objective:
        direction = "maximize" if self.maximize else "minimize"
        return Objective(direction, tuple(self.minimize or self.maximize))


def with_settings(source: YamlFile, settings: Mapping[str, Any], folder: Path) -> YamlFile:
    """A config with some values replaced, each named as `gap.draw` is.

    A file that is not in the harness folder is looked for from the current one.
    """
    if not settings or not isinstance(source.data, dict):
        return source
    data = copy.deepcopy(source.data)
    for key, value in settings.items():
        *blocks, last = key.split(".")
        block = data
        for name in blocks:
            block = block.setdefault(name, {})
            if not isinstance(block, dict):
                raise BadInput(f"--set {key}: `{name}` is not a block in {source.name}.")
        is_here = isinstance(value, str) and os.path.isfile(value)
        block[last] = os.path.abspath(value) if is_here and not (folder / value).exists() else value
    return replace(source, data=data, name=f"{source.name} (with --set)")
