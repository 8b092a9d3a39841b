import pytest
from markdown_it import MarkdownIt

from heldapart import Vetted, kit
from heldapart.harnesses.repository import report
from heldapart.harnesses.repository.runs import Run

HOSTILE = "```\n<img src=x> @someone [a](http://x) `"


def differing(count, text="f(1)"):
    found = {"aspect": "value", "call": text, "before": text, "after": "2", "origin": text}
    differences = [found | {"id": f"diff-{n}", "test": text} for n in range(count)]
    details = {"notes": [text], "changed": [f"a.py:{text}"]}
    return Vetted("mirage", "", "differs", "a" * 40, None, differences=differences, details=details)


def test_many_long_differences_still_fit_a_screen():
    lines = report.text(differing(40, "\n".join(f"step({n})" for n in range(50))))
    assert len(lines) <= 45


def test_text_from_the_code_stays_text_in_markdown():
    html = MarkdownIt().render(report.markdown(differing(1, HOSTILE)))
    assert "<img" not in html and "<a " not in html
    outside_code = html.split("<h4>")[0] + html.rpartition("</details>")[2]
    assert "@someone" not in outside_code


def test_the_gain_is_shown_with_its_interval():
    details = {"sentence": "It held."}
    vetted = Vetted("validated", "", "same", "a", "b", {"time": 0.5}, [0.4, 0.625], details=details)
    assert "2 times as fast (95% interval 1.6 to 2.5)" in report.markdown(vetted)


@pytest.mark.parametrize(
    "said",
    [
        "pkg/a.c:3:9: warning: unused\npkg/a.c:7:5: error: no `n`\nerror: command 'gcc' failed\n",
        "pkg/a.pyx:7:5: no `n`\nTraceback:\nCython.Compiler.Errors.CompileError: pkg/a.pyx\n",
    ],
)
def test_a_failed_build_quotes_the_compilers_first_error(said):
    ending = Run(kit.Completed(1, b"", said.encode(), 0.1), {}, {}).ending
    assert ":7:5: " in ending and ending.endswith("no `n`")
