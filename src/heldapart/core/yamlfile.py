"""YAML files that people write, checked against a pydantic model, with errors that name a line."""

import difflib
import re
import typing
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from heldapart.core.errors import BadInput
from heldapart.core.files import MB, read_text

MAX_DEPTH = 32
MAX_NODES = 200_000  # counted with aliases expanded

Place = Sequence[str | int]
M = TypeVar("M", bound=BaseModel)
Names = Annotated[
    list[str],
    BeforeValidator(
        lambda value: [value] if isinstance(value, str) else value,
        json_schema_input_type=str | list[str],
    ),
]


class Settings(BaseModel):
    """Base for a block of settings: frozen, and an unknown key is refused."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        coerce_numbers_to_str=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )


class _Loader(yaml.SafeLoader):
    """YAML 1.2's reading of scalars: `no`, `on`, `1:30` and dates stay text, `1e-9` is a number."""

    yaml_implicit_resolvers: dict[Any, Any] = {}  # noqa: RUF012


for _tag, _pattern, _first in (
    ("bool", r"true|True|TRUE|false|False|FALSE", "tTfF"),
    ("null", r"~|null|Null|NULL|", ["~", "n", "N", ""]),
    ("int", r"[-+]?(?:0|[1-9][0-9_]{0,30})", "-+0123456789"),
    ("float", r"[-+]?(?:(?:\d+\.\d*|\.\d+)(?:[eE][-+]?\d+)?|\d+[eE][-+]?\d+)", "-+.0123456789"),
    ("merge", r"<<", "<"),
):
    _Loader.add_implicit_resolver(
        f"tag:yaml.org,2002:{_tag}", re.compile(f"^(?:{_pattern})$"), list(_first)
    )


@dataclass(frozen=True)
class YamlFile:
    """A parsed YAML file that remembers where each value stood."""

    name: str
    data: Any
    root: yaml.Node | None = None

    @classmethod
    def read(cls, path: Path, most: int = MB) -> "YamlFile":
        return cls.parse(read_text(path, most), str(path))

    @classmethod
    def parse(cls, text: str, name: str) -> "YamlFile":
        try:
            _check_size(text, name)
            loader = _Loader(text)
            root = loader.get_single_node()
            if root is None:
                return cls(name, None)
            _check_keys(root, name, set())
            return cls(name, loader.construct_document(root), root)
        except yaml.MarkedYAMLError as error:
            mark = error.problem_mark or error.context_mark
            problem, line = error.problem or "", mark.line + 1 if mark else 1
            advice = "Check the indentation, and quote text that holds `: ` or starts with a sign."
            if "\\t" in problem:
                problem, advice = "a tab stands here", "YAML is indented with spaces."
            elif "'`'" in problem:
                problem, advice = "a code fence stands here", "Remove the ``` lines."
            elif space := re.search(r"(?m)^[ -]*\xa0|:\xa0", text):
                line = text.count("\n", 0, space.start()) + 1
                problem, advice = "a no-break space stands here", "Type it again as a plain space."
            elif error.context_mark and error.context and "block" not in error.context:
                problem += f" ({error.context} from line {error.context_mark.line + 1})"
            raise BadInput(f"{name}, line {line}: not valid YAML: {problem}.", advice) from None
        except yaml.reader.ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            raise BadInput(
                f"{name}, line {line}: holds a control character.", "Save it as plain UTF-8 text."
            ) from None
        except ValueError as error:
            raise BadInput(f"{name}: not valid YAML: {error}.") from None

    def line(self, place: Place) -> int:
        """The line of the value at `place`, or of the nearest block around it."""
        node, line = self.root, 0
        for step in place:
            if isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == str(step):
                        node, line = value, key.start_mark.line
                        break
            elif isinstance(node, yaml.SequenceNode) and step in range(len(node.value)):
                node = node.value[int(step)]
                line = node.start_mark.line
        return line + 1

    def error(self, place: Place, message: str, advice: str = "") -> BadInput:
        line = f", line {self.line(place)}" if self.root or self.data is None else ""
        return BadInput(f"{self.name}{line}: {message}", advice)

    def check(self, model: type[M], data: Any = None, at: Place = ()) -> M:
        """The file as a `model`; or `data`, which stands at the place `at` in it."""
        data = self.data if data is None else data
        if not isinstance(data, dict):
            raise self.error(at, "expected `key: value` lines here.")
        try:
            return model.model_validate(data)
        except ValidationError as invalid:
            # A misspelt key also shows up as a missing one; the misspelling is the cause.
            error = min(
                invalid.errors(), key=lambda e: (e["type"] != "extra_forbidden", -len(e["loc"]))
            )
        steps = _real_steps(data, error["loc"], keep_last=error["type"] == "missing")
        place = [*at, *steps]
        key = ".".join(map(str, place))
        if error["type"] == "extra_forbidden":
            known = list(_fields_at(model, steps[:-1]))
            near = difflib.get_close_matches(str(place[-1]).lower(), known, 1)
            advice = f"Did you mean `{near[0]}`?" if near else f"Known here: {', '.join(known)}."
            raise self.error(place, f"unknown key `{key}`.", advice if known else "Remove it.")
        if error["type"] == "missing":
            field = _fields_at(model, steps[:-1]).get(str(steps[-1]))
            about = f": {field.description}" if field and field.description else "."
            raise self.error(place, f"`{key}` is missing.", f"Add it{about}")
        if error["input"] is None:
            raise self.error(place, f"`{key}` has no value.", "Give it one, or remove the line.")
        problem = error["msg"].removeprefix("Value error, ").rstrip(".")
        problem = re.sub(r"a valid dictionary.*", "a block of `key: value` lines", problem)
        problem = problem.replace("Input should", "it should")
        raise self.error(place, f"`{key}`: {problem}." if key else f"{problem}.")


def _check_size(text: str, name: str) -> None:
    """Refuse deep nesting and alias bombs before anything is built."""
    sizes: dict[str | None, int] = {}
    opened: list[tuple[str | None, int]] = []
    total = 0
    for event in yaml.parse(text, _Loader):
        total += 1
        if isinstance(event, yaml.CollectionStartEvent):
            opened.append((event.anchor, total))
            if event.anchor:
                sizes[event.anchor] = MAX_NODES  # an alias to its own block never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = opened.pop()
            sizes[anchor] = total - start
        elif isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 0)
        if len(opened) > MAX_DEPTH or total > MAX_NODES:
            line = event.start_mark.line + 1 if event.start_mark else 1
            raise BadInput(
                f"{name}, line {line}: past the limit of {MAX_DEPTH} levels "
                f"or {MAX_NODES:,} values."
            )


def _check_keys(node: yaml.Node, name: str, visited: set[int]) -> None:
    if id(node) in visited or isinstance(node, yaml.ScalarNode):
        return
    visited.add(id(node))
    seen: set[str] = set()
    for item in node.value:
        if isinstance(node, yaml.MappingNode):
            key, item = item
            if str(key.value) in seen:
                line = key.start_mark.line + 1
                raise BadInput(f"{name}, line {line}: `{key.value}` is given twice.", "Keep one.")
            seen.add(str(key.value))
        _check_keys(item, name, visited)


def _real_steps(data: Any, loc: Place, keep_last: bool) -> list[str | int]:
    """An error's location without the names that pydantic gives to the arms of a union."""
    steps = []
    for step in loc[:-1] if keep_last else loc:
        if (isinstance(data, dict) and step in data) or (
            isinstance(data, list) and step in range(len(data))
        ):
            data = data[step]  # type: ignore[index]
            steps.append(step)
    return [*steps, loc[-1]] if keep_last else steps


def _fields_at(model: type[BaseModel], steps: Place) -> dict[str, Any]:
    fields = {field.alias or name: field for name, field in model.model_fields.items()}
    for step in steps:
        kinds = [fields[step].annotation] if isinstance(step, str) and step in fields else []
        while kinds:
            kind = kinds.pop()
            if isinstance(kind, type) and issubclass(kind, BaseModel):
                fields = _fields_at(kind, ())
                break
            kinds.extend(typing.get_args(kind))
    return fields
