"""The console in Chromium. The `page` fixture fails any test that logs a console error."""

import re
import shutil

import pytest
from console.conftest import LOOP, MARKUP
from support import cli
from support.harnesses import BASELINE, HONEST, MEMORISED, Script, bank_numbers, harness

import heldapart
from heldapart.console import panels

expect = pytest.importorskip("playwright.sync_api").expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def at_desk(page, title):
    expect(page.locator(".desk h2")).to_contain_text(title)
    expect(button(page, "Decline")).to_be_enabled()


def test_a_parked_run_through_decline_resume_accept_and_verify(tab, console, park, tmp_path):
    for view, command in [
        ("inbox", "--approve pause"),
        ("results", "--approve all"),
        ("comparisons", "heldapart compare"),
        ("audits", "heldapart audit init"),
        ("runs", "heldapart run shrink"),
    ]:
        tab.open(view)
        expect(tab.locator(".empty:visible")).to_contain_text(command)
    run = park()
    tab.get_by_role("link", name=run).click()  # it appears with no reload
    tab.get_by_role("link", name="1 proposal to decide").click()

    at_desk(tab, "Proposal 1.1")
    tab.keyboard.press("d")
    tab.keyboard.type("A table, not a sum.")  # its a and d are text, not commands
    tab.keyboard.press("Enter")
    expect(tab.locator(".empty")).to_contain_text("Nothing waits")
    button(tab, "Resume").click()
    expect(tab.locator("#toast")).to_contain_text("carries on")
    tab.close()

    tab = tab.context.new_page()
    tab.goto(f"{console.url}#/inbox")
    at_desk(tab, "Proposal 2.1")
    tab.keyboard.press("a")
    at_desk(tab, "Proposal 3.1")
    expect(tab.locator(".recent li")).to_have_text(
        [f"digits · 2.1validated{heldapart.proposal(run, '2.1')['change']}"]
    )
    expect(tab.locator(".desk dd")).to_have_text(["Make solve() smaller.", f"bytes {len(LOOP)}"])
    button(tab, "Accept").click()
    expect(tab.locator("#waiting")).to_be_hidden()
    tab.get_by_role("link", name="Runs").click()
    tab.get_by_role("link", name=run).click()
    expect(tab.locator("h1")).to_contain_text("done")
    expect(tab.locator(".attempt .verdict")).to_have_text(["validated", "validated", "declined"])
    assert heldapart.proposal(run, "1.1")["reason"] == "A table, not a sum."

    tab.get_by_role("link", name="Best result").click()
    button(tab, "Verify").click()
    expect(tab.locator(".report h2")).to_have_text("It verifies")
    expect(tab.locator(".pair .facts")).to_contain_text("This proposal, by console")
    expect(tab.locator(".chain li")).to_have_count(2)

    with tab.expect_download() as saved:
        button(tab, "Bundle").click()
    bundle = tmp_path / saved.value.suggested_filename
    saved.value.save_as(bundle)
    dropped = tab.evaluate_handle(
        """(bytes) => {
            const transfer = new DataTransfer();
            transfer.items.add(new File([new Uint8Array(bytes)], "theirs.zip"));
            return transfer;
        }""",
        list(bundle.read_bytes()),
    )
    tab.dispatch_event("main", "drop", {"dataTransfer": dropped})
    expect(tab.locator(".report h2")).to_have_text("theirs.zip verifies")
    bundle.write_bytes(bundle.read_bytes()[:500])
    tab.set_input_files("input[type=file]", bundle)
    expect(tab.locator(".report h2")).to_have_text(f"{bundle.name} does not verify")


def test_a_run_shows_its_mirage_its_front_and_every_reason(past, tab):
    tab.open(f"runs/{past['done'].run}")
    detail = tab.locator(".detail")
    expect(detail.locator(".line.add").first).to_contain_text(f"#\\u202e {MARKUP}")
    expect(tab.get_by_role("img", name="The Pareto front").locator(".member")).to_have_count(2)
    plot = tab.get_by_role("img", name="The objective over")
    tones = plot.locator(".mark").evaluate_all("(all) => all.map((mark) => mark.dataset.tone)")
    assert sorted(tones) == ["declined", "failed", "mirage", "validated"]

    box = plot.locator(".mark[data-tone=mirage]").bounding_box()
    tab.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    expect(detail.locator(".seemed")).to_contain_text("product 1,309 → 108 (-91.7%)")
    expect(detail.locator(".contrast")).to_contain_text("on a held-out witness")
    assert tab.url.endswith("/1.1")

    tab.locator("[data-key='4.1']").click()
    expect(detail).to_contain_text(f"No: {MARKUP}")
    tab.keyboard.press("ArrowDown")
    expect(detail.locator(".notice")).to_contain_text("ValueError")
    button(tab, "validated 2").click()
    expect(tab.locator(".attempt .id")).to_have_text(["5.1", "2.1"])
    tab.keyboard.press("j")
    expect(detail.locator("h2")).to_contain_text("Proposal 2.1")


def test_a_sealed_win_stands_beside_its_signed_rival_and_shows_no_witness(tab, tmp_path):
    half = "def solve(n):\n    return sum(map(int, str(n))) if n % 2 else -1\n"
    gap = {"examples": None, "witnesses": None, "cases": "heldout.jsonl"}
    config = {"bank": 200, "gap": gap, "minimize": None, "maximize": "accuracy"}
    mage = Script(HONEST)
    done = heldapart.run(harness(tmp_path / "h", {"solution.py": half}, **config), mage, "all")
    shown = {case.input[0] for case in mage.briefs[0].examples}
    signed = heldapart.show(done.best.kappa)["record"]["trace"]["against"]["accuracy"]
    assert signed != done.baseline["accuracy"]

    heldapart.export(done.best.kappa, "html", page := tmp_path / "page.html")
    answers = []
    tab.on("response", lambda answer: "/api/" in answer.url and answers.append(answer))
    tab.open(f"runs/{done.run}")
    expect(tab.locator(".detail .notice").first).to_contain_text(f"accuracy {signed:g} → 1 ")
    expect(tab.locator(".chart").first).to_contain_text("on the examples")
    served = page.read_text() + "".join(answer.text() for answer in list(answers))
    assert {n for n in bank_numbers(200) if str(n) in served} <= shown
    tab.goto(page.as_uri())
    expect(tab.locator(".detail .notice").first).to_contain_text(f"accuracy {signed:g} → 1 ")


def test_a_counterexample_a_third_factor_and_an_attempt_far_down_the_list(tab, tmp_path):
    folder = harness(
        tmp_path / "h", {"solution.py": BASELINE}, minimize=["bytes", "lines", "words"]
    )

    def mage(brief):
        source = MEMORISED if brief.round == 1 else BASELINE
        return heldapart.Proposal(brief.parent.with_text(source), "- a `table`\U000e0041")

    stop = {"stop": {"rounds": 20, "dry": 20}}  # of three finders, one for each factor
    done = heldapart.run(folder, mage, lambda asked: asked.id == "1.1", settings=stop)
    tab.open(f"runs/{done.run}/1.1")
    expect(tab.locator(".contrast dt")).to_have_text(["Call", "It gave", "Expected"])
    given, gave, right = tab.locator(".contrast dd").all_inner_texts()
    assert (gave, int(right)) == (
        "None",
        sum(map(int, given.removeprefix("solve(").removesuffix(")"))),
    )
    expect(tab.locator(".bullet")).to_have_text("a table\\u{e0041}")
    expect(tab.locator(".attempt[aria-current] .id")).to_have_text("1.1")
    tab.get_by_role("button", name="Show more").click()
    expect(tab.locator(".attempt")).to_have_count(60)
    tab.get_by_role("combobox").select_option("lines and words")
    expect(tab.get_by_role("img", name="The Pareto front")).to_contain_text("↑ words")


def test_every_view_keeps_markup_as_text_and_fits_a_phone(past, tab):
    tab.set_viewport_size({"width": 360, "height": 740})
    place = panels.places()[0]["id"]
    for view, ready in [
        ("runs", ".run .budget"),
        (f"runs/{past['done'].run}", ".diff"),
        ("inbox", ".diff"),
        ("results", "a.record"),
        (f"results/{past['done'].best.kappa}", ".diff"),
        ("comparisons", ".whisker"),
        ("audits", ".place"),
        (f"comparisons/{past['comparison']}", ".whisker"),
        (f"audits/audit/{place}", ".finding"),
    ]:
        tab.open(view)
        expect(tab.locator(ready).first).to_be_attached()
        expect(tab.locator("main")).to_contain_text(MARKUP)
        assert tab.locator("img, b").count() == 0
        assert tab.evaluate("document.documentElement.scrollWidth") == 360, view
        heights = tab.locator(".record").evaluate_all("(all) => all.map((r) => r.offsetHeight)")
        assert max(heights, default=0) < 120, view

    expect(tab.locator(".finding")).to_have_count(2)
    tab.get_by_role("searchbox").fill("OTHER.md")
    expect(tab.locator(".finding")).to_have_count(1)
    button(tab, "blocker 0").click()
    expect(tab.get_by_text("No finding matches.")).to_be_visible()

    tab.open("results")
    button(tab, "comparison 1").click()
    expect(tab.locator(".record .what")).to_have_text(["comparison"])
    tab.get_by_role("searchbox").fill(past["done"].best.kappa[7:19])
    expect(tab.get_by_text("No record matches.")).to_be_visible()
    button(tab, "all 1").click()
    expect(tab.locator("a.record")).to_have_count(1)

    button(tab, "Switch between light and dark").click()
    tab.reload()
    expect(tab.locator("body")).to_have_css("background-color", "rgb(18, 20, 23)")


def test_the_page_is_told_of_the_terminal_and_decides_a_critique(past, tab, tmp_path):
    audit = past["root"] / "audit"
    shutil.copytree(audit, tmp_path / "as-it-was")
    try:
        tab.open("inbox")
        at_desk(tab, "Proposal 1.1")
        expect(tab).to_have_title(re.compile(r"^\(2\)"))
        tab.keyboard.press("d")
        cli("review", past["parked"].run, "--accept-all")
        expect(tab.locator(".desk")).to_contain_text("accepted in the terminal first")
        tab.keyboard.type("just a table\n")  # the rest of a reason is still no command
        expect(tab.locator("textarea")).to_have_value("just a table")
        expect(tab.locator(".desk h2")).to_have_text("Proposal 1.1")
        tab.keyboard.press("Tab")
        expect(button(tab, "Next")).to_be_focused()
        tab.keyboard.press("a")  # meant for the proposal, so it must not reach the critique

        tab.keyboard.press("j")
        at_desk(tab, "CRIT-2026-0001")
        expect(tab.locator(".evidence")).to_have_text(f"docs/<b>.md:1{MARKUP}")
        button(tab, "Decline").click()
        tab.keyboard.press("Enter")  # a critique needs a reason
        tab.keyboard.type("It is an example.\n")
        expect(tab.locator(".empty")).to_be_visible()
        (rejected,) = (audit / "critiques/rejected").glob("*.md")
        assert "It is an example." in rejected.read_text()
    finally:
        shutil.rmtree(audit)
        shutil.copytree(tmp_path / "as-it-was", audit)
