"""The JSON Schema of `harness.yaml`, made from the models that check it.

`python -m heldapart.authoring.new.schema` prints it.
"""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, models_json_schema

from heldapart.engine.config.schema import Config
from heldapart.registry import gates
from heldapart.seats.swordsman.base import OpenOptions

FILE = "harness.schema.json"
POINTER = f"# yaml-language-server: $schema={FILE}"


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def schema() -> dict[str, Any]:
    options: list[Any] = [*(gates.gate_class(k).Options for k in gates.BUILT_IN), OpenOptions]
    refs, whole = models_json_schema(
        [(model, "validation") for model in (Config, *options)],
        schema_generator=_Untitled,
    )
    definitions = whole["$defs"]
    custom = definitions[OpenOptions.__name__]
    custom["required"] = [gates.CUSTOM]
    custom["properties"][gates.CUSTOM] = {
        "description": "A Gate class of your own, as gate.py:Name or package.module:Name.",
        "type": "string",
    }
    plug_in = {
        "description": "A kind of gate that an installed package adds.",
        "type": "object",
        "minProperties": 1,
        "not": {"anyOf": [{"required": [kind]} for kind in (*gates.BUILT_IN, gates.CUSTOM)]},
    }
    top: dict[str, Any] = definitions.pop(Config.__name__)
    top["properties"]["gate"] = {
        "description": top["properties"]["gate"]["description"],
        "anyOf": [*(refs[model, "validation"] for model in options), plug_in],
    }
    top["oneOf"] = [{"required": ["minimize"]}, {"required": ["maximize"]}]
    dialect = {"$schema": GenerateJsonSchema.schema_dialect}
    return dialect | top | {"title": "harness.yaml", "$defs": definitions}


def schema_text() -> str:
    return json.dumps(schema(), indent=2, ensure_ascii=False) + "\n"


if __name__ == "__main__":
    print(schema_text(), end="")
