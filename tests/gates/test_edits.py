import pytest

from heldapart.core.candidate import Candidate
from heldapart.core.errors import BadInput
from heldapart.seats.mage.edits import apply_reply, has_edits
from heldapart.seats.swordsman.regions import check_markers, outside_edit

SOURCE = "def total(xs):\n    t = 0\n    for x in xs:\n        t += x\n    return t\n"
SHORT = "def total(xs):\n    return sum(xs)\n"
BODY = "    t = 0\n    for x in xs:\n        t += x\n    return t"
ONE = Candidate({"sum.py": SOURCE.encode()})
TWO = Candidate({"pkg/a.py": b"x = 1\nboth = 0\n", "pkg/b.py": b"y = 2\nboth = 0\n"})


def block(old, new):
    return f"<<<<<<< SEARCH\n{old}\n=======\n{new}\n>>>>>>> REPLACE\n"


def fenced(text, info="python"):
    return f"```{info}\n{text}```\n"


def applied(parent, reply, name=None):
    proposal = apply_reply(parent, reply)
    assert proposal.error == ""
    assert has_edits(reply)
    return proposal.candidate.text(name)


EDIT = block(BODY, "    return sum(xs)")


@pytest.mark.parametrize(
    "reply",
    [
        EDIT,
        EDIT.replace("\n", "\r\n"),
        EDIT.replace("\n", "  \n").replace("(xs)  ", "(xs)"),
        fenced(EDIT),
        "sum.py\n" + fenced(EDIT),
        fenced("sum.py\n" + EDIT),
        "**File: `./sum.py`**\n\n" + EDIT,
        block("t = 0\nfor x in xs:\n    t += x\nreturn t", "return sum(xs)"),
        block("\tt = 0\n\n\tfor x in xs:\n\t\tt  +=  x\n\treturn t", "\treturn sum(xs)"),
        block("t = 0\nfor x in xs:\n    t += x\nreturn t", "    return sum(xs)"),
        "Slow:\n" + fenced("for x in xs:\n") + EDIT,
        fenced(SHORT),
        "### `math.fsum`\n" + fenced(SHORT),
        "Before/After:\n" + EDIT,
        fenced(SHORT, "python:sum.py"),
        fenced(SHORT, 'python title="sum.py"'),
        "Now:\n" + fenced(SOURCE) + "Then:\n" + fenced(SHORT),
        "Slow:\n" + fenced("for x in xs:\n    t += x\n") + "So:\n" + fenced(SHORT, ""),
        fenced(SHORT) + "Try it:\n" + fenced("total([1, 2])\n") + fenced("pytest\n", "sh"),
        "<think>\n" + fenced("def total(xs): return t, x\n") + "</think>\n" + fenced(SHORT),
        "".join(f"  {line}\n" for line in fenced(SHORT).splitlines()),
    ],
)
def test_every_usual_spelling_of_one_edit(reply):
    assert applied(ONE, reply) == SHORT


def test_reasoning_keeps_its_snippets_and_loses_the_edit():
    reply = "Slow:\n" + fenced("t += x\n") + fenced(EDIT) + "Done."
    assert apply_reply(ONE, reply).reasoning == "Slow:\n" + fenced("t += x\n") + "Done."


def test_deeper_lines_of_a_replacement_take_the_files_indentation():
    parent = Candidate({"a.py": b"def f(x):\n\tif x:\n\t\treturn 1\n"})
    reply = block("if x:\n    return 1", "if x:\n    if x > 1:\n        return 2")
    assert applied(parent, reply) == "def f(x):\n\tif x:\n\t\tif x > 1:\n\t\t\treturn 2\n"


def test_part_of_a_line_and_deletion():
    assert "t -= x" in applied(ONE, block("+=", "-="))
    deletion = "<<<<<<< SEARCH\n    t = 0\n=======\n>>>>>>> REPLACE"
    assert applied(ONE, deletion) == SOURCE.replace("    t = 0\n", "")


def test_several_files():
    reply = "pkg/a.py\n" + block("both = 0", "both = 1") + block("x = 1", "x = 3")
    reply += "And b.py becomes:\n### b.py\n" + fenced("y = 5\n")
    files = apply_reply(TWO, reply).candidate.files
    assert files == {"pkg/a.py": b"x = 3\nboth = 1\n", "pkg/b.py": b"y = 5\n"}
    assert applied(TWO, block("y = 2", "y = 3"), "pkg/b.py") == "y = 3\nboth = 0\n"


def test_a_quoted_file_is_not_rewritten_to_the_quotation():
    reply = "In pkg/a.py we have:\n" + fenced("x = 1\n") + "pkg/b.py\n" + fenced("y = 5\n")
    assert apply_reply(TWO, reply).candidate.files == {**TWO.files, "pkg/b.py": b"y = 5\n"}


@pytest.mark.parametrize("outer", ["```markdown", "```", "````md", "~~~"])
@pytest.mark.parametrize("inner", ["sh", ""])
def test_a_document_with_fences_of_its_own(outer, inner):
    parent = Candidate({"README.md": b"Run this:\n\n```\nmake\n```\n\nThat is all.\n"})
    new = f"Run:\n\n```{inner}\nmake\n```\nAnd then\n```{inner}\nmake test\n```\n"
    close = outer.rstrip("markdown")
    assert applied(parent, f"Shorter.\n{outer}\n{new}{close}\n\nFewer words.") == new


def test_a_heading_that_looks_like_the_divider_and_fences_in_a_block():
    parent = Candidate({"a.md": b"Install\n=======\n```\nold\n```\n"})
    reply = fenced(block("Install\n=======\n```\nold", "Setup\n=======\n```\nnew"), "")
    assert applied(parent, reply) == "Setup\n=======\n```\nnew\n```\n"


@pytest.mark.parametrize(
    ("parent", "reply", "reason"),
    [
        (ONE, "I would use sum().", "holds no edit"),
        (ONE, block("    t = 1", "x"), "there is no line `t = 1`"),
        (ONE, block("otal", "x"), "not in the file"),
        (ONE, block("xs", "ys"), "more than one place"),
        (Candidate({"a": b"a\na\na\n"}), block("a\na", "b"), "more than one place"),
        (ONE, block("", "x"), "SEARCH part is empty"),
        (ONE, EDIT[:-20], "cut short"),
        (ONE, EDIT.replace("=======\n", ""), "no `=======` line"),
        (ONE, block(BODY, "x\n======="), "more than one `=======`"),
        (ONE, block("for x in xs:\nt += x", "pass"), "not indented"),
        (ONE, "```python\ndef total(", "never closed"),
        (ONE, fenced("def total(xs):\n    # ... rest of the code\n"), "leaves part"),
        (ONE, fenced("-a\n+b\n", "diff"), "Hunk 1 of sum.py cannot"),
        (ONE, "../sum.py\n" + EDIT, "../sum.py is not a file of the artefact"),
        (ONE, "/etc/sum.py\n" + fenced(SHORT), "not a file of the artefact"),
        (ONE, "tests/test_sum.py\n" + fenced(SHORT), "Only these may change: sum.py"),
        (ONE, "harness.yaml\n" + fenced("name: x\n"), "not a file of the artefact"),
        (ONE, EDIT * 201, "more than 200 blocks"),
        (TWO, block("both = 0", "z"), "fits pkg/a.py and pkg/b.py"),
        (TWO, fenced("z = 1\n"), "which file"),
        (Candidate({"a": b"caf\xe9\n"}), block("café", "λ"), "cannot hold"),
    ],
)
def test_refusals_say_what_to_do(parent, reply, reason):
    proposal = apply_reply(parent, reply)
    assert proposal.candidate is None
    assert reason in proposal.error


def test_prose_has_no_edits():
    assert not has_edits("Nothing to gain: `sum` is in use. a <<< b")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("reply", [EDIT, fenced("# é\n" + SHORT)])
def test_encodings_and_line_ends_are_kept(encoding, reply):
    def saved(text):
        return ("# é\n" + text).replace("\n", "\r\n").encode(encoding)

    proposal = apply_reply(Candidate({"sum.py": saved(SOURCE)}), reply)
    assert proposal.candidate.files == {"sum.py": saved(SHORT)}


MARKED = "a\n// EVOLVE-BLOCK-START\nb\n// EVOLVE-BLOCK-END\nc\n"


def marked(text):
    return Candidate({"m.c": text.encode(), "free.c": text.upper().encode()[:1]})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (MARKED.replace("b\n", "x\ny\n"), None),
        (MARKED.replace("b\n", "").replace("\n", "\r\n").rstrip(), None),
        ("z\n" + MARKED, "m.c, line 1: only the lines between"),
        (MARKED.replace("b\n", "x\ny\n").replace("c", "d"), "m.c, line 6"),
        (MARKED.removesuffix("c\n"), "m.c, at its end"),
        (MARKED.replace("START", "START\rx"), "m.c, line 2"),
        ("// EVOLVE-BLOCK-START\na\nb\n// EVOLVE-BLOCK-END\nc\n", "m.c, line 1"),
        (MARKED + MARKED, "none may be added"),
        ("a\nb\nc\n", "must all stay"),
    ],
)
def test_edits_stay_between_the_markers(text, reason):
    found = outside_edit(marked(MARKED), marked(text))
    assert found is None if reason is None else reason in found


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a\n# EVOLVE-BLOCK-START\n", "line 2: EVOLVE-BLOCK-START is never closed"),
        ("# EVOLVE-BLOCK-END\n", "line 1: EVOLVE-BLOCK-END closes no block"),
        ("# EVOLVE-BLOCK-START\n" + MARKED, "line 3: EVOLVE-BLOCK-START inside the block"),
    ],
)
def test_unbalanced_markers(text, message):
    check_markers(marked("Edit from EVOLVE-BLOCK-START to EVOLVE-BLOCK-END.\n" + MARKED * 2))
    with pytest.raises(BadInput, match=message):
        check_markers(marked(text))
