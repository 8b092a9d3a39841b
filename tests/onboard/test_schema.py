import json
import re

import jsonschema
import pytest
from support import ROOT, cli

from heldapart.authoring.new.schema import schema
from heldapart.core import plain
from heldapart.core.yamlfile import YamlFile

PUBLISHED = json.loads((ROOT / "docs/harness.schema.json").read_text("utf-8"))
REFERENCE = (ROOT / "docs/harness.md").read_text("utf-8")
SHIPPED = sorted((ROOT / "src/heldapart/harnesses").rglob("harness.yaml"))
VALIDATOR = jsonschema.Draft202012Validator(PUBLISHED)


def test_the_published_schema_is_the_generated_one():
    assert schema() == PUBLISHED, (
        "python -m heldapart.authoring.new.schema > docs/harness.schema.json"
    )
    VALIDATOR.check_schema(PUBLISHED)


def test_every_shipped_harness_fits_it():
    assert len(SHIPPED) >= 10
    for path in SHIPPED:
        VALIDATOR.validate(YamlFile.read(path).data)


@pytest.mark.parametrize(
    "change",
    [
        {"minimise": "bytes"},
        {"maximize": "bytes"},
        {"gate": {"call": "a:b", "compare": "lines"}},
        {"gate": {"command": "a", "compare": "roughly"}},
        {"gap": {"draw": 5}},
        {"limits": {"seconds": 0}},
    ],
)
def test_it_refuses_what_heldapart_refuses(change):
    good = YamlFile.parse(re.search(r"```yaml\n(.*?)```", REFERENCE, re.DOTALL)[1], "docs").data
    assert VALIDATOR.is_valid(good)
    assert not VALIDATOR.is_valid(good | change)


def test_a_new_harness_points_at_its_own_copy(tmp_path):
    cli("new", tmp_path)
    name = (tmp_path / "harness.yaml").read_text().split("\n")[0].partition("$schema=")[2]
    assert json.loads((tmp_path / name).read_text("utf-8")) == schema()


def test_the_reference_names_every_key():
    elsewhere = {"SeatSettings": "models.md", "Price": "models.md", "Columns": "cases.md"}
    for name, block in {"Config": PUBLISHED, **PUBLISHED["$defs"]}.items():
        page = (ROOT / "docs" / elsewhere.get(name, "harness.md")).read_text("utf-8")
        for key in block["properties"]:
            assert re.search(rf"[`{{ .]{key}[`:]", page), f"{name}.{key}"


def test_the_reference_spells_every_kind_of_plain_data_rightly():
    pytest.importorskip("numpy")
    spellings = re.findall(r'`(\{"\$.*?)`', REFERENCE)
    assert {next(iter(json.loads(text))) for text in spellings} == set(plain._TAGS)
    for text in spellings:
        assert json.loads(plain.dumps(plain.loads(text))) == json.loads(text)
