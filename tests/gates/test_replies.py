"""Replies as models write them: patches, loose quotations, single functions, file commands."""

import subprocess
from dataclasses import replace

import pytest
from support import write

from heldapart.core.candidate import Candidate
from heldapart.models.messages import split_reasoning
from heldapart.seats.mage.draft import Scope
from heldapart.seats.mage.edits import apply_reply
from heldapart.seats.mage.files import read_proposal

SHAPES = '''\
# Licence header.
"""Shapes."""

import math

UNIT = 1


def area(r):
    # the usual formula
    squared = r * r  # no pow
    return math.pi * squared


class Box:
    """A box."""

    def size(self):
        total = 0
        return total

    @property
    def name(self):
        return "box"


class Bag:
    def size(self):
        total = 0
        return total


def report(r):
    return f"{area(r)}"
'''
ONE = Candidate({"pkg/shapes.py": SHAPES.encode()})
MANY = Candidate({**ONE.files, "pkg/util.py": b"def one():\n    return 1\n", "pkg/old.py": b"x\n"})
IN_PACKAGE = Scope(lambda path: path.startswith("pkg/"), {"README.md": b"Hello\n"})
TAU = SHAPES.replace("math.pi * squared", "math.tau * squared / 2")
HEAD = "--- a/pkg/shapes.py\n+++ b/pkg/shapes.py\n"
CHANGE = "-    return math.pi * squared\n+    return math.tau * squared / 2\n"
CONTEXT = "     squared = r * r  # no pow\n"


def fenced(text, info="python"):
    return f"```{info}\n{text}```\n"


def block(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def begin_patch(body):
    return f"*** Begin Patch\n{body}*** End Patch\n"


def applied(parent, reply, scope=IN_PACKAGE):
    proposal = apply_reply(parent, reply, scope)
    assert proposal.error == ""
    return proposal.candidate


def shapes(reply, parent=ONE, scope=IN_PACKAGE):
    return applied(parent, reply, scope).text("pkg/shapes.py")


@pytest.mark.parametrize("parent", [ONE, MANY])
@pytest.mark.parametrize(
    "reply",
    [
        fenced(f"{HEAD}@@ -11,2 +11,2 @@\n{CONTEXT}{CHANGE}", "diff"),
        fenced(f"{HEAD}@@ -90,7 +3,1 @@ def area(r):\n{CONTEXT}{CHANGE}\n\n class Box:\n", ""),
        fenced(f"{HEAD}@@ ... @@\n{CHANGE}", "patch"),
        fenced(f"@@\n{CHANGE}", "diff"),
        fenced(CHANGE, "diff"),
        fenced(f"--- shapes.py\t2024-01-01\n+++ shapes.py\t2024-01-02\n@@\n{CHANGE}", "diff"),
        fenced(f"{HEAD}@@\n def area(r):\n     ...\n{CHANGE}", "diff"),
        fenced(f"{HEAD}@@\n     not in the file\n{CHANGE}", "diff"),
        fenced(f"{HEAD}@@\n def area(r):\n     squared = r*r\n{CHANGE}", "diff"),
        f"Use tau.\n\n{HEAD}@@ -1 +1 @@\n{CONTEXT}{CHANGE}\n- It is the same number.\n",
        begin_patch(f"*** Update File: pkg/shapes.py\n@@ def area(r):\n{CONTEXT}{CHANGE}"),
        fenced(
            "apply_patch <<'EOF'\n"
            + begin_patch(f"*** Update File: pkg/shapes.py\n{CHANGE}")
            + "EOF\n",
            "bash",
        ),
        block("    return math.pi*squared", "    return math.tau * squared / 2"),
        block("    return math.pi * squared  # slow", "    return math.tau * squared / 2"),
        block("math.pi*squared", "math.tau * squared / 2"),
        block(
            "def area( r ):\n    squared = r*r\n    return math.pi * squared",
            "def area( r ):\n    squared = r*r\n    return math.tau * squared / 2",
        ),
        block("    return math.pi * squared", "    return math.tau * squared / 2")
        + "In short:\n"
        + fenced("-pi\n+tau\n", "diff"),
        block("    return math.pi * squared", "    return 0")
        + "No.\n</think>\n"
        + fenced(CHANGE, "diff"),
    ],
)
def test_every_spelling_of_one_change_keeps_the_comments(parent, reply):
    assert shapes(reply, parent) == TAU


@pytest.mark.parametrize(
    "hunk",
    [
        "@@ -29,1 +29,1 @@",
        "@@ -27 +27 @@",
        "@@ -2,1 +2,1 @@ class Bag:",
        "@@ class Bag\n@@ def size",
    ],
)
def test_a_line_number_or_a_heading_chooses_between_equal_places(hunk):
    text = shapes(fenced(f"{HEAD}{hunk}\n-        total = 0\n+        total = 5\n", "diff"))
    assert text == "total = 5".join(SHAPES.rsplit("total = 0", 1))


def test_the_lines_that_were_shown_choose_between_equal_places():
    scope = replace(IN_PACKAGE, excerpts={"pkg/shapes.py": [range(26, 30)]})
    wanted = "total = 5".join(SHAPES.rsplit("total = 0", 1))
    assert shapes(block("        total = 0", "        total = 5"), scope=scope) == wanted
    method = fenced("def size(self):\n    total = 5\n    return total\n")
    assert shapes(method, scope=scope) == wanted


NEW_AREA = "def area(r):\n    return math.pi * r**2\n"
OLD_AREA = SHAPES[SHAPES.index("def area") : SHAPES.index("\n\nclass Box")]


@pytest.mark.parametrize("scope", [IN_PACKAGE, replace(IN_PACKAGE, shrinks=True)])
@pytest.mark.parametrize("parent", [ONE, MANY])
@pytest.mark.parametrize(
    "reply",
    [
        fenced(NEW_AREA),
        fenced(f"import math\n\n{NEW_AREA}"),
        fenced(f"# pkg/shapes.py\n{NEW_AREA}"),
        fenced(f"# ... existing code ...\n\n{NEW_AREA}\n# rest of the file unchanged\n"),
        fenced(f"...\n{NEW_AREA}\ndef report(r):\n    ...  # unchanged\n"),
        fenced(f"{NEW_AREA}\nprint(area(2))\nif __name__ == '__main__':\n    assert area(1)\n"),
        fenced(f"⋮\n{NEW_AREA}⋮\n"),
        "Before:\n" + fenced(OLD_AREA) + "After:\n" + fenced(NEW_AREA),
        fenced(NEW_AREA) + "Check:\n" + fenced("def test_area():\n    assert area(0) == 0\n"),
    ],
)
def test_a_lone_function_replaces_only_itself(scope, parent, reply):
    assert shapes(reply, parent, scope) == SHAPES.replace(OLD_AREA, NEW_AREA)


@pytest.mark.parametrize("between", ["\n", "```\nand\n```python\n"])
def test_a_function_brings_its_imports_and_helpers(between):
    helper = "@cache\ndef _square(r):\n    return r * r\n"
    new = "def area(r):\n    return math.pi * _square(r)\n"
    text = shapes(fenced(f"from functools import cache\n\n{helper}{between}{new}"))
    wanted = SHAPES.replace(OLD_AREA, f"{helper}\n\n{new}")
    assert text == wanted.replace("import math\n", "import math\nfrom functools import cache\n")


@pytest.mark.parametrize(
    "reply",
    [
        fenced("class Box:\n    # ... other methods ...\n    def size(self):\n        return 0\n"),
        "`Box.size` becomes:\n" + fenced("def size(self):\n    return 0\n"),
        "In the class Box:\n" + fenced("    def size(self):\n        return 0\n"),
    ],
)
def test_a_lone_method_replaces_only_itself(reply):
    assert shapes(reply) == SHAPES.replace("total = 0\n        return total", "return 0", 1)


def test_a_method_keeps_its_decorator_and_its_strings_and_brings_a_helper():
    reply = 'import os\n\n    def name(self):\n        return self._a() + """\nx"""\n\n'
    reply += "    def _a(self):\n        return os.sep\n"
    space = {}
    exec(shapes(fenced(reply)), space)
    assert (space["Box"]().name, space["Box"]().size()) == ("/\nx", 0)


def test_a_whole_file_may_drop_helpers_that_only_served_the_old_code():
    parent = Candidate(
        {"a.py": b"import re\ndef one():\n    return 1\ndef f():\n    return one()\n"}
    )
    new = "def f():\n    return 1\n"
    assert applied(parent, fenced(new), Scope(shrinks=True)).text() == new
    assert "def one" in applied(parent, fenced(new), Scope()).text()
    assert "def one" in applied(parent, "The function:\n" + fenced(new), Scope(shrinks=True)).text()
    assert shapes("REWRITE pkg/shapes.py\n" + fenced(new)) == new


@pytest.mark.parametrize(
    ("name", "before", "old", "new", "after"),
    [
        (
            "a.c",
            '#include <stdio.h>\n\nconst char *s = "}";\n\n',
            "static int\nf(int n)\n{\n    return n + n; // }\n}\n",
            "static int f(int n) {\n    return 2 * n;\n}\n",
            "\nint main(void) { return f(1); }\n",
        ),
        (
            "a.go",
            "package a\n\ntype T struct {\n\tn int\n}\n\n",
            "func (t *T) F() int {\n\treturn t.n + t.n\n}\n",
            "func (t *T) F() int {\n\treturn 2 * t.n\n}\n",
            "\nfunc G() {}\n",
        ),
        (
            "a.sol",
            "contract A {\n    uint n;\n\n",
            "    function f()\n        public\n    {\n        n = n + 1;\n    }\n",
            "    function f() public {\n        ++n;\n    }\n",
            "    function g() public {}\n}\n",
        ),
    ],
)
def test_a_lone_function_in_a_language_with_braces(name, before, old, new, after):
    parent = Candidate({name: (before + old + after).encode()})
    assert applied(parent, fenced(new, "")).text() == before + new + after


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("a.pyx", "def f():\n    return 1\n", "cdef int g():\n    return 3\n"),
        ("a.sh", "f() {\n  echo 1\n}\n", "g() {\n  f\n}\n"),
    ],
)
def test_a_lone_function_that_cannot_be_merged_is_refused(name, first, second):
    parent = Candidate({name: (first + second).encode()})
    assert "lacks `g`" in apply_reply(parent, fenced(first.replace("1", "2"), "")).error


@pytest.mark.parametrize(
    "hole",
    [
        "# ... existing code ...",
        "# ...",
        "...",
        "pass  # same as before",
        "# (rest of the function unchanged)",
        "# existing implementation here",
        "x = 1  # ... existing code ...",
        "# validation logic remains the same",
    ],
)
@pytest.mark.parametrize("form", ["function", "block", "diff"])
def test_a_placeholder_is_never_applied(hole, form):
    reply = {
        "function": fenced(f"def area(r):\n    {hole}\n    return 3 * squared\n"),
        "block": block("    squared = r * r  # no pow", f"    {hole}"),
        "diff": fenced(f"{HEAD}@@\n-    squared = r * r  # no pow\n+    {hole}\n", "diff"),
    }[form]
    assert "leaves part" in apply_reply(ONE, reply).error


@pytest.mark.parametrize("line", ["# rest of the digits", "# keep the order", "x = a[...]"])
def test_an_ordinary_line_is_no_placeholder(line):
    assert line in shapes(block("UNIT = 1", f"{line}\nUNIT = 1"))


@pytest.mark.parametrize(
    "new",
    [
        "Answer.\n\nFormat:\n```\nword\n```\nBe brief.\n",
        "Format:\n```\nAnswer:\n```\n\nBe brief.\n",
        "Use\n```json\n{}\n```\n",
        "End with:\n\n```\nword\n```\n",
    ],
)
def test_a_new_document_may_hold_fences(new):
    parent = Candidate({"prompt.md": b"Answer.\n"})
    assert applied(parent, f"New prompt:\n\n{fenced(new, '')}").text() == new


def test_a_document_whose_end_is_unclear_is_refused():
    reply = fenced("Answer.\nSo\n```\n\nword\n```\nBe brief.\n", "")
    assert "four backticks" in apply_reply(Candidate({"p.md": b"Say.\n"}), reply).error


def test_fences_in_a_docstring_and_in_a_diff():
    new = 'def one():\n    """Use:\n\n    ```\n    one()\n    ```\n    """\n    return 1\n'
    assert applied(MANY, "pkg/util.py\n" + fenced(new)).text("pkg/util.py") == new
    parent = Candidate({"a.md": b"```\nold\n```\nend\n"})
    reply = fenced("@@\n ```\n-old\n+new\n ```\n-end\n+fin\n", "diff")
    assert applied(parent, reply).text() == "```\nnew\n```\nfin\n"


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("Let me see.\n</think>\n\n42", "42"),
        ("Is it 41?</think>42", "42"),
        ("A draft:\n```\n41\n```</think>\n42", "42"),
        ("<think>41</think>42", "42"),
        ('Split on "</think>" first.', None),
        ("```\nend = '''\n</think>\n'''\n```", None),
        ("Write <think>a</think> before you answer.", None),
    ],
)
def test_inline_reasoning(text, answer):
    assert split_reasoning(text)[1] == (answer or text)


MOVED = Candidate(
    {**ONE.files, "pkg/tools.py": b"def one():\n    return 2\n", "pkg/run.sh": b"true\n"},
    {"pkg/run.sh": 0o755},
)


def test_commands_add_delete_rename_and_set_modes():
    reply = "DELETE pkg/old.py\n- `RENAME pkg/util.py -> pkg/tools.py`\n"
    reply += "pkg/tools.py\n" + block("    return 1", "    return 2")
    reply += (
        "New file: `pkg/run.sh`\n" + fenced("true\n", "sh") + fenced("CHMOD +x pkg/run.sh\n", "")
    )
    assert applied(MANY, reply) == MOVED


def test_begin_patch_adds_deletes_and_moves():
    body = "*** Add File: pkg/run.sh\n+true\n*** Delete File: pkg/old.py\n"
    body += "*** Update File: pkg/util.py\n*** Move to: pkg/tools.py\n"
    body += "@@\n-    return 1\n+    return 2\n"
    assert applied(MANY, begin_patch(body)).files == MOVED.files


def test_what_git_writes_applies_as_a_reply_and_as_a_file(tmp_path):
    def git(*words):
        command = ["git", "-c", "user.name=t", "-c", "user.email=t@example.org", *words]
        return subprocess.check_output(command, cwd=tmp_path, text=True)

    write(tmp_path, {name: MANY.text(name) for name in MANY.files})
    git("init", "-q"), git("add", "."), git("commit", "-qm", "Start")
    git("rm", "-q", "pkg/old.py", "pkg/util.py")
    write(tmp_path, {name: MOVED.text(name) for name in MOVED.files} | {"pkg/é b.txt": "no end"})
    (tmp_path / "pkg/run.sh").chmod(0o755)
    git("add", "."), git("commit", "-qm", "Move")
    wanted = Candidate({**MOVED.files, "pkg/é b.txt": b"no end"}, MOVED.modes)
    assert applied(MANY, fenced(git("diff", "-M20", "HEAD~"), "diff")) == wanted
    write(tmp_path, {"a.patch": git("format-patch", "-1", "--stdout")})
    assert read_proposal(tmp_path / "a.patch", MANY, {}).candidate == wanted


def test_a_folder_adds_deletes_and_sets_modes(tmp_path):
    files = {name: MOVED.text(name) for name in ("pkg/tools.py", "pkg/run.sh")}
    write(tmp_path, files | {".deleted": "\ufeffpkg/old.py\r\n\r\n./pkg/util.py\r\n"})
    (tmp_path / "pkg/run.sh").chmod(0o755)
    assert read_proposal(tmp_path, MANY, {}).candidate == MOVED


@pytest.mark.parametrize(
    ("reply", "reason"),
    [
        (fenced(f"{HEAD}@@ -90 +90 @@\n-        total = 0\n+        x\n", "diff"), "more than one"),
        (fenced(f"{HEAD}@@\n-    return 7\n+    return 8\n", "diff"), "no line `return 7`"),
        (f"*** Begin Patch\n*** Update File: pkg/shapes.py\n{CHANGE}", "cut short"),
        (block("        total=0", "        total = 1"), "more than one place"),
        (block('        return "b ox"', "        return 1"), "not in the file"),
        (fenced("def size(self):\n    return 0\n"), "Box.size (line 18), Bag.size (line 28)"),
        ("pkg/shapes.py\n" + fenced("squared = r ** 2\n"), "changes none of its definitions"),
        ("pkg/shapes.py\n" + fenced("def area(r):\n    return (\n"), "not valid code"),
        ("README.md\n" + block("Hello", "Bye"), "may be read, not changed"),
        ("setup.py\n" + fenced("x = 1\n"), "may not be added"),
        ("RENAME pkg/old.py -> ../old.py", "may not be added"),
        ("RENAME pkg/old.py -> pkg/util.py", "which exists"),
        ("DELETE pkg/none.py", "no such file"),
    ],
)
def test_refusals(reply, reason):
    assert reason in apply_reply(MANY, reply, IN_PACKAGE).error


def test_a_function_beside_edits_of_its_file_is_never_dropped_in_silence():
    parent = Candidate({"shapes.py": SHAPES.encode(), "other.py": b""})
    edit = "shapes.py\n<<<<<<< SEARCH\nUNIT = 1\n=======\nUNIT = 2\n>>>>>>> REPLACE\n\n"
    changed = "shapes.py\n```python\ndef area(r):\n    return 3 * r * r\n```\n"
    both = apply_reply(parent, "Rounder.\n\n" + edit + changed)
    assert both.reasoning == "Rounder." and "3 * r * r" in both.candidate.text("shapes.py")
    quoted = apply_reply(parent, edit + "shapes.py\n```python\nUNIT = 2\n```\n")
    assert "UNIT = 2" in quoted.candidate.text("shapes.py")


NESTED = """\
def doubled(xs):
    def step(x):
        return x * 2

    return [step(x) for x in xs]
"""


def test_an_inner_function_alone_replaces_that_function():
    parent = Candidate({**MANY.files, "pkg/shapes.py": NESTED.encode()})
    reply = "pkg/shapes.py\n" + fenced("def step(x):\n    return x + x\n")
    assert shapes(reply, parent) == NESTED.replace("x * 2", "x + x")

    twice = Candidate(
        {**MANY.files, "pkg/shapes.py": (NESTED + NESTED.replace("ed(", "e(")).encode()}
    )
    assert "defines `step` more than once" in apply_reply(twice, reply, IN_PACKAGE).error


def test_an_inner_function_may_be_moved_out():
    parent = Candidate({**MANY.files, "pkg/shapes.py": NESTED.encode()})
    new = "def step(x):\n    return x * 2\n\n\ndef doubled(xs):\n    return list(map(step, xs))\n"
    assert shapes("pkg/shapes.py\n" + fenced(new), parent) == new


def test_edits_and_a_block_may_change_different_definitions_of_a_file():
    edit = "pkg/shapes.py\n" + block("    return math.pi * squared", "    return 3 * squared")
    report = "pkg/shapes.py\n" + fenced("def report(r):\n    return str(area(r))\n")
    both = SHAPES.replace("math.pi", "3").replace('f"{area(r)}"', "str(area(r))")
    assert shapes(report + edit, MANY) == shapes(edit + report, MANY) == both

    area = "pkg/shapes.py\n" + fenced("def area(r):\n    return 4 * r * r\n")
    assert "both edits and a fenced block" in apply_reply(MANY, edit + area, IN_PACKAGE).error
