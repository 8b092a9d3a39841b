"""Whatever a user or a model wrote is text to a Markdown parser, and nothing to a forge."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from heldapart import kit

PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
PIECES = [*"\\`*_[]()<>|~&#$!@-+=.:/ \n1a", "```", "12", "&amp;", "<b>", "www", "http"]
TEXTS = st.lists(st.sampled_from(PIECES), max_size=12).map(lambda parts: "".join(parts).strip())
seeded = settings(max_examples=300, derandomize=True, deadline=None, database=None)


def shown(inline):
    assert {child.type for child in inline.children} <= {"text"}
    return "".join(child.content for child in inline.children)


@seeded
@given(TEXTS.filter(bool))
def test_text_stays_text_in_a_paragraph_and_in_a_table(text):
    marked, plain = kit.markdown_text(text), " ".join(text.split())
    opening, paragraph, _ = PARSER.parse(marked)
    assert opening.type == "paragraph_open"
    cells = [t for t in PARSER.parse(kit.markdown_table(["a"], [[marked]])) if t.type == "inline"]
    assert [shown(one).replace("\u200b", "") for one in (paragraph, *cells)] == [plain, "a", plain]


@seeded
@given(TEXTS.filter(bool))
def test_code_cannot_end_its_span_or_its_block(text):
    (span,) = PARSER.parse(f"a {kit.markdown_code(text)}")[1].children[1:]
    assert (span.type, span.content) == ("code_inline", " ".join(text.split()))
    (block,) = PARSER.parse(kit.markdown_block(text, "python"))
    assert (block.info, block.content) == ("python", f"{text}\n")


@pytest.mark.parametrize("text", ["@team", "#12", "GH-12", "https://a.example", "www.a.example"])
def test_a_forge_finds_no_mention_issue_or_link(text):
    assert not re.search(
        r"@\w|#\d|GH-\d|://|www\.", shown(PARSER.parse(kit.markdown_text(text))[1])
    )


def test_a_numbered_line_starts_no_list_and_a_figure_keeps_its_point():
    assert kit.markdown_text("12. Go") == r"12\. Go"
    assert kit.markdown_text("1.5 times") == "1.5 times"


def test_only_an_underscore_that_could_stress_is_escaped():
    assert kit.markdown_text("a_b/c_1.py _d_ e__f") == r"a_b/c_1.py \_d\_ e\_\_f"


def test_control_characters_are_spelt_out():
    assert "\x1b" not in kit.markdown_text("\x1b[2J") + kit.markdown_code("\x1b[2J")
