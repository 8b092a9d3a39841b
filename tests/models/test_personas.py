import pytest
from support import SHARED, needs_shared, write

from heldapart.core.errors import BadInput
from heldapart.registry.personas import find


def skill(name):
    return f"---\nname: {name}\nmetadata:\n  tier: '1'\n---\nBe {name}.\n"


def test_an_entry_is_a_file_its_folder_or_a_folder_of_many(tmp_path):
    write(
        tmp_path,
        {
            "all/persona/a/SKILL.md": skill("archer"),
            "all/persona/a/references/old/SKILL.md": skill("old"),
            "all/role/plain/skill.md": "No front matter.",
            "all/stray/SKILL.md": ("\ufeff" + skill("archer")).replace("\n", "\r\n"),
            "terse.md": "Be terse.",
        },
    )
    (tmp_path / "all/loop").symlink_to(tmp_path / "all")
    archer = {"archer": tmp_path / "all/persona/a/SKILL.md"}
    assert find(["all/persona/a/SKILL.md"], tmp_path) == find(["all/persona/a"], tmp_path) == archer
    assert list(find(["all", "terse.md"], tmp_path)) == ["archer", "plain", "terse"]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({}, "`p` does not exist"),
        ({"p/notes.txt": "x"}, "no SKILL.md in"),
        ({"p/SKILL.md": "\n"}, "is empty"),
        ({"p/SKILL.md": "---\nname: a\nabout: b: c\n---\nx"}, r"SKILL.md, line 3: not valid YAML"),
        ({"p/1/SKILL.md": skill("a"), "p/2/SKILL.md": skill("a") + "x"}, "Two different"),
    ],
)
def test_mistakes_are_named(files, words, tmp_path):
    with pytest.raises(BadInput, match=words):
        find(["p"], write(tmp_path, files))


@needs_shared
def test_published_skills_load():
    found = find(["agentprivacy-skills"], SHARED / "corpus")
    assert len(found) == 10
    assert all(path.parent.name == name for name, path in found.items())
