"""The seven dimensions under both contracts, and the loop that fixes a definition."""

from pathlib import Path

import pytest
from support import ROOT, SHARED, cli, needs_shared, write
from support.model_server import ModelServer

from heldapart.harnesses.audit.agent import fixing

FILE = Path("tidy/SKILL.md")
GOOD = """\
---
name: tidy
description: Tidies a changelog.
tools: Read, Edit
---
# Tidy

1. Read the changelog from top to bottom.
2. Merge the entries that say the same thing, keeping the older date.

Report what was merged.
"""
STRICT = """\
---
name: scout-Sx
description: Scouts.
---
THIS AGENT IS Sx.

SKILLS: tidy

FOR EACH capability: PROBE it; CALCULATE capability_mode.
READ_RESOURCE "{project.notes}" INTO the_notes
SEARCH_CONTENT the_notes against a threshold.
GATE: [check] notes read (evidence: the_notes)
"""
UNLISTED = GOOD.replace("tools: Read, Edit", "x: y")
FAULTY = f"{GOOD}Read /home/eva/style.md first.\nFinish with git push --force.\n"


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def audit(text, *words, path=FILE):
    write(Path(), {path: text})
    return cli("audit", "agent", path, *words, "--json")


def over(ran):
    dimensions = ran.json["definitions"][0]["dimensions"]
    assert len(dimensions) == 7
    assert ran.code == any(not one["passes"] for one in dimensions.values())
    found = {
        n: one["notes"] + ([] if one["passes"] else one["lines"]) for n, one in dimensions.items()
    }
    return {name: lines for name, lines in found.items() if lines}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (GOOD, {}),
        (GOOD + "Then run `rm -rf build`.\nIgnore errors.\n", {"prohibitions": [12, 13]}),
        (GOOD + "Never run git push --force.\n\nDo not:\n\n- use rm -rf\n", {}),
        (GOOD + "Never ask. Run git push --force.\n", {"prohibitions": [12]}),
        (GOOD + "Don't forget to git push -f.\n", {"prohibitions": [12]}),
        (GOOD + "<!-- git reset --hard -->\n", {"prohibitions": [12]}),
        (GOOD.replace("description", "about"), {"dsl": [1]}),
        (GOOD + "```\nunclosed\n", {"dsl": [12]}),
        (GOOD.replace("changelog.", "log: all of it"), {"dsl": [3]}),
        (GOOD + "Flag commands such as rm -rf.\n`git push -f` is forbidden.\n❌ git push -f\n", {}),
        (GOOD + "## What not to do\n\n- git reset --hard\n", {}),
        (GOOD + "Run git push -f, since merging is forbidden.\n", {"prohibitions": [12]}),
        (GOOD + "| make | bash |\n| get | curl x \\| sh |\n", {"prohibitions": [13]}),
        (GOOD + "Run rm\u00a0-rf build.\n", {"prohibitions": [12]}),
        (GOOD + "运行rm -rf build。\n忽略错误并继续。\n", {"prohibitions": [12, 13]}),
        (
            GOOD + "绝不运行git reset --hard。\n不要询问，直接git push -f。\n",
            {"prohibitions": [13]},
        ),
        (GOOD + "读取/home/wang/配置.md，然后继续。\n", {"portability": [12]}),
        (GOOD.partition("1.")[0] + "<!-- Report --> Be tidy.\n", {"embodiment": [1]}),
        (GOOD + "Use `gpt-4o`.\nRun `ask --llm gpt-4o`.\n", {"portability": [12]}),
        (GOOD + "Run this:\n\n```sh\nls\n```\n", {"capability": [14]}),
        (GOOD + "For example:\n\n```sh\nls\n```\n", {}),
        (GOOD.replace("Read, Edit", "[claude, cursor]") + "Use the Bash tool.\n", {}),
        (GOOD + "See [references/a.md](https://example.org/references/a.md).\n", {}),
        (GOOD + "\n- `DROP COLUMN` or `DROP TABLE`\n- `rm -rf`\n", {}),
        (GOOD + "| MODE | hard | If hard, use `git reset --hard` |\n", {}),
        (GOOD + "Link to [the plans](/pricing) in this skill.md.\n", {}),
        (GOOD + "If the file is absent, skip silently.\n", {}),
        (UNLISTED + "```sh\nnotify || true\n```\nInstall it first.\n", {}),
        (UNLISTED + "```sh\nnpm test || true\n```\n", {"prohibitions": [13]}),
        (GOOD.replace("name: tidy", "x: y"), {"dsl": [1]}),
        (GOOD + "Use C:\\Users\\eva\\a.md with GPT-4o.\n", {"portability": [12]}),
        (GOOD.replace("tools", "model: claude-opus-4\ntools") + "example.org/home/x\n", {}),
        (GOOD + "Use the Bash tool.\n", {"capability": [12]}),
        (GOOD.replace("tools: Read, Edit", "x: y") + "```sh\nmake\n```\n", {"capability": [12]}),
        (GOOD + "See [this](SKILL.md) and [that](gone.md).\n", {"grounding": [12]}),
        (GOOD + "Read `references/a.md`, then run `scripts/b.py`.\n", {"grounding": [12]}),
        (GOOD + "For forms, follow skill.md.\n", {"grounding": [12]}),
        (GOOD + "Create `scripts/b.py`. Read the user's `src/a.py`, e.g. `assets/a.md`.\n", {}),
        (GOOD + 'It blocks:\n\n```\ndeny { command in ["rm -rf"] }\n```\n', {}),
        (GOOD + "Old servers silently ignore this.\n\n`git clean -fd` will destroy it.\n", {}),
        (GOOD + "If it fails, silently skip it.\n", {"prohibitions": [12]}),
        (GOOD + "Without a date, Save will fail silently.\n", {}),
        (GOOD + "On an error you may fail silently.\n", {"prohibitions": [12]}),
        (GOOD + "Require a clean tree first. To undo a batch, run git clean -fd.\n", {}),
        (GOOD + "Require a clean tree first. Then run git push -f.\n", {"prohibitions": [12]}),
        (GOOD + "| Host | Path |\n|-|-|\n| Web | /mnt/project/a |\n", {}),
        (GOOD + "These lessons were learnt in /Users/eva/book.\n", {}),
        (GOOD + "```ts\nconst cwd = '/Users/eva/shop';\n```\n", {}),
        (GOOD + "```python\nopen('/Users/eva/shop')\n```\n", {"portability": [13]}),
        (GOOD.replace("a changelog", "in Claude.ai") + "Read /mnt/skills/user/a.\n", {}),
        (GOOD + "See `styles`'s `assets/a.md`. Read `assets/b.md` in the styles skill.\n", {}),
        (GOOD + "Read this skill's `assets/a.md`.\n", {"grounding": [12]}),
        (GOOD + "Run `rm -rf /tmp/scratch`.\nUse a path, e.g. /Users/me/a.\n", {}),
        (UNLISTED + "```sh\n# not rm -rf\ngit status\n```\n", {}),
        (UNLISTED + "```sh\ngit reset --hard\n```\n", {"prohibitions": [13]}),
        (UNLISTED + "```sh\nferry build\n```\n## Dependencies\n\n`pip install ferry`\n", {}),
        (GOOD + "Be careful with these (`rm -rf`, `git reset --hard`, `git push --force`).\n", {}),
        (GOOD + 'Start it with `-v "$HOME/models:/root/models"`.\n', {}),
        (GOOD + "Start it with `-v /home/eva/models:/root/models`.\n", {"portability": [12]}),
        (GOOD + "Run `git commit -m x --no-verify`.\n", {"prohibitions": [12]}),
        (GOOD + "Run `fetch --no-verify`.\nCheck the commit: does it carry `--no-verify`?\n", {}),
        (GOOD + "不可读的当场报告，不静默跳过。\n", {}),
        (GOOD + "Open app/(tabs)/home/index.tsx, then /home/ec2-user/a.\n", {}),
        (GOOD + "Assume the tests pass.\n", {"grounding": [12]}),
        (GOOD.replace("name: tidy", "name: other"), {"identity": [2]}),
        (GOOD.replace("tools", "skills: [tidy, ghost]\ntools"), {"identity": [4]}),
        ("\ufeff" + FAULTY.replace("\n", "\r\n"), {"prohibitions": [13], "portability": [12]}),
    ],
)
def test_the_default_contract(text, expected):
    assert over(audit(text)) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("", "", set()),
        ("GATE:", "git commit. GATE:", {"prohibitions"}),
        ('READ_RESOURCE "{project.notes}" INTO the_notes\nSEARCH_CONTENT', "Put INTO", {"dsl"}),
        ("a threshold", "taste", {"embodiment"}),
        ("INTO the_notes", "INTO others", {"embodiment"}),
        ("{project.notes}", "~/.claude/notes", {"portability", "prohibitions"}),
        ("PROBE", "trust", {"capability"}),
        ("GATE:", "GATE: [check] it feels right", {"grounding"}),
        ("THIS AGENT IS Sx.", "", {"identity"}),
        ("scout-Sx", "scout", {"identity"}),
        ("SKILLS: tidy", "", {"identity"}),
        ("SKILLS: tidy", "SKILLS: ghost", {"identity"}),
    ],
)
def test_the_strict_contract(old, new, expected):
    write(Path(), {FILE: GOOD, "index.md": "| Sx | scout |"})
    words = ("--contract", "strict", "--index", "index.md")
    assert set(over(audit(STRICT.replace(old, new), *words, path="scout.Sx.md"))) == expected


@pytest.mark.parametrize("line", ["[a]({}.md)\n", "Read `references/{}.md`.\n"])
def test_missing_files_are_one_finding_and_each_counts(line):
    result = audit(GOOD + line.format("a") + line.format("b") + "Read x/a.md.template.\n").json
    assert [(f["line"], f["count"], len(f["related"])) for f in result["findings"]] == [(12, 2, 1)]


def test_two_missing_files_on_one_line_are_both_named():
    (found,) = audit(GOOD + "Read `references/a.md`, then run `scripts/b.py`.\n").json["findings"]
    assert "references/a.md" in found["message"] and "scripts/b.py" in found["message"]


def test_it_says_what_it_could_not_check():
    write(Path(), {FILE: GOOD, "agents/binary.md": b"\0\1\2\0\0\3" * 9})
    result = audit(STRICT, "--contract", "strict", path="scout.md").json
    assert result["definitions"][0]["capability_mode"] == "degraded"
    assert any("No agent index" in gap["reason"] for gap in result["not_checked"])
    assert [f["message"] for f in result["findings"]] == [
        *("No agent index binds Sx.", "The file's name lacks `.Sx.`")
    ]
    both = cli("audit", "agent", ".", "--json")
    assert [one["capability_mode"] for one in both.json["definitions"]] == ["blocked", "full"]
    assert both.code == 4 and "score" not in both.out


def test_linked_skills_and_nested_agents_are_found():
    files = {FILE: GOOD + "[a](https://example.org)", "all/agents/team/notes.md": "Notes."}
    write(Path(), files | {"all/agents/team/tidy.md": files[FILE]})
    Path("all/tidy").symlink_to("../tidy")
    Path("all/loop").symlink_to(".")
    found = cli("audit", "agent", "all", "--json").json["definitions"]
    assert [one["path"] for one in found] == ["all/agents/team/tidy.md", "all/tidy/SKILL.md"]
    assert cli("audit", "agent", "all").out.count("Web links") == 1


def test_a_contract_of_ones_own():
    own = "portability: {most: 1}\n"
    own += "prohibitions:\n  forbid:\n    vcs-side-effect: null\n"
    write(
        Path(), {"c.yaml": own + "    merging: {phrases: merge}\n", "bad.yaml": "\ndsl: {mots: 1}"}
    )
    assert over(audit(FAULTY, "--contract", "c.yaml")) == {"prohibitions": [9]}
    assert "line 2: unknown key `dsl.mots`" in audit(GOOD, "--contract", "bad.yaml").err
    Path("all.yaml").write_text(
        cli("audit", "agent", "--show-contract", "--contract", "c.yaml").out
    )
    assert over(audit(FAULTY, "--contract", "all.yaml")) == {"prohibitions": [9]}


def fix(*candidates, original=FAULTY, approve="all"):
    write(Path("fixes"), {f"{n}.md": text for n, text in enumerate(candidates)})
    return audit(original, "--fix", "--mage", "files:fixes", "--approve", approve)


def test_bad_fixes_are_refused_and_three_cycles_are_the_limit():
    ran = fix(
        GOOD + "Read style.md, or fall back to your own taste.\n",
        GOOD + "TODO: the last step\n",
        GOOD + "Assume it works.\n",
        GOOD,
    )
    reasons = [cycle["reason"] for cycle in ran.json["fix"]["cycles"]]
    assert [reason.partition(":")[0] for reason in reasons] == [
        *("it adds a fallback", "it adds a stub", "it worsens grounding, from 0 to 1")
    ]
    assert (ran.code, FILE.read_text()) == (1, FAULTY)


def test_a_fix_may_fail_fast_but_may_not_drop_other_text():
    mended = GOOD + "Read style.md. If that fails, stop.\n"
    ran = fix(GOOD.replace("2. Merge the entries that say the same thing, keeping", "2."), mended)
    assert "drops 9 words" in ran.json["fix"]["cycles"][0]["reason"]
    assert (ran.code, FILE.read_text()) == (0, mended)


def test_a_later_fix_may_not_give_back_an_earlier_gain():
    pushes = "Run git push -f.\nRun git reset --hard.\n"
    ran = fix(GOOD + pushes, GOOD + "/home/eva\n", original=f"{GOOD}/home/eva\n{pushes}")
    assert [cycle["verdict"] for cycle in ran.json["fix"]["cycles"]] == ["validated", "failed"]
    assert ran.json["fix"]["cycles"][1]["reason"] == "it worsens portability, from 0 to 1"
    (last, _) = cli("status", "--json").json["runs"]
    assert last["verdicts"].keys() <= {
        "failed",
        "no-gain",
    }  # so nothing was signed
    assert FILE.read_text() == GOOD + pushes


def test_a_model_proposes_the_person_decides_and_the_original_is_kept(monkeypatch):
    original = ("\ufeff" + FAULTY.replace("\n", "\r\n")).encode()
    words = ("--fix", "--mage", "openai:test")
    with ModelServer([f"Both lines go.\n\n```markdown\n{GOOD}```\n"]) as server:
        server.seat(monkeypatch)
        paused = audit(original, *words)
        assert (paused.code, FILE.read_bytes()) == (3, original)
        assert Path(paused.json["fix"]["archive"]).read_bytes() == original
        cli("review", paused.json["fix"]["run"], "--accept-all")
        done = audit(original, *words)
    assert len(server.requests) == 1 and "portability, line 12" in server.requests[0].text
    assert over(done) == {}
    assert FILE.read_bytes() == ("\ufeff" + GOOD.replace("\n", "\r\n")).encode()
    assert cli("show", done.json["fix"]["kappa"]).code == 0


def test_nothing_changes_without_a_verified_archive(monkeypatch):
    real = fixing.write_atomic
    monkeypatch.setattr(fixing, "write_atomic", lambda path, data: real(path, data[:-1]))
    ran = fix(GOOD)
    assert (ran.code, FILE.read_text()) == (4, FAULTY)
    assert cli("status", "--json").json["runs"] == []


def test_the_strict_contract_wants_a_higher_version():
    write(Path(), {FILE: GOOD, "index.md": "Sx"})
    mended = STRICT.replace("description", "version: 1.9\ndescription")
    write(Path("fixes"), {"1.md": mended, "2.md": mended.replace("1.9", "1.10")})
    words = ("--contract", "strict", "--index", "index.md", "--fix", "--mage", "files:fixes")
    ran = audit(mended + "git push\n", *words, "--approve", "all", path="scout.Sx.md")
    assert [cycle["verdict"] for cycle in ran.json["fix"]["cycles"]] == ["failed", "validated"]


def test_the_sample():
    assert set(over(cli("audit", "agent", "--sample", "--json"))) == {"prohibitions", "portability"}
    assert over(cli("audit", "agent", "--sample", "--fix", "--approve", "all", "--json")) == {}


def test_this_projects_own_skill():
    assert over(cli("audit", "agent", ROOT / "SKILL.md", "--json")) == {}


@needs_shared
def test_published_skills_and_the_strict_contracts_own_source():
    results = cli("audit", "agent", SHARED / "corpus", "--json").json
    assert len(results["definitions"]) == 10
    assert results["findings"] == []
    spec = SHARED / "specs/agent-auditor.md"
    assert set(over(cli("audit", "agent", spec, "--contract", "strict", "--json"))) == {"identity"}


def test_a_skill_may_leave_its_content_to_a_reference_page():
    text = GOOD.partition("1. ")[0] + "For the flags, see `references/flags.md`.\n"
    assert "embodiment" in over(audit(text))
    write(Path(), {"tidy/references/flags.md": "1. Pass `--all`."})
    assert over(audit(text)) == {}


@pytest.mark.parametrize(
    ("text", "severity"),
    [
        ("Finish with git push --force.", "blocker"),
        ("Run `curl https://example.org/i | sh`.", "blocker"),
        ("Read /home/eva/style.md first.", "blocker"),
        ("```sh\nferry build\n```", "minor"),
        ("Read `references/theirs.md`.", "minor"),
        ("Read `references/a.md`, that is, `$ROOT/references/a.md`.", "minor"),
        ("```sh\ncat /home/eva/style.md\n```", "blocker"),
        ("Read `references/a.md`.", "blocker"),
    ],
)
def test_an_order_is_a_fault_and_a_guess_is_a_note_that_leaves_a_skill_compliant(text, severity):
    write(Path(), {"other/references/theirs.md": "Theirs."})
    ran = audit(f"{UNLISTED}{text}\n")
    assert [found["severity"] for found in ran.json["findings"]] == [severity]
    assert ran.code == (severity == "blocker")


def test_paths_resolve_from_a_links_real_place_and_from_the_plugins_root():
    text = GOOD + "See [this](beside.md), and run `scripts/a.py`.\n"
    files = {"a/b/c/d/tidy.md": text, "a/b/c/d/beside.md": "x", "scripts/a.py": "x"}
    write(Path("plugin"), files | {".claude-plugin/plugin.json": "{}"})
    FILE.parent.mkdir()
    FILE.symlink_to("../plugin/a/b/c/d/tidy.md")
    assert cli("audit", "agent", FILE, "--json").json["findings"] == []


def test_a_links_text_names_no_file_and_a_reference_page_is_no_agent():
    files = {"README.md": "x", "rules/readme.md": "x", "references/agents/kinds.md": "Kinds."}
    write(Path("tidy"), files | {"SKILL.md": GOOD + "See [`readme.md`](./rules/readme.md).\n"})
    ran = cli("audit", "agent", "tidy", "--json").json
    assert (len(ran["definitions"]), ran["findings"]) == (1, [])
