"""In Chromium: dropped files, broken audits, decisions, pauses, comparisons and proofs."""

import json
import re

import pytest
from console.conftest import LOOP, MARKUP
from support import cli, write
from support.harnesses import BASELINE, HONEST, MEMORISED, Script, harness
from support.repositories import commit

import heldapart
from heldapart.kit import Key, sign

expect = pytest.importorskip("playwright.sync_api").expect


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def at_desk(page, title):
    expect(page.locator(".desk h2")).to_contain_text(title)
    expect(button(page, "Decline")).to_be_enabled()


def open_export(page, kappa, path):
    heldapart.export(kappa, "html", path)
    page.goto(path.as_uri())
    expect(page.locator(".report h2")).to_have_text("Verified in this browser")


def test_the_list_the_page_and_dropped_files_give_one_figure(past, tab, tmp_path, monkeypatch):
    kappa = past["done"].best.kappa
    shown = heldapart.show(kappa)
    assert shown["record"]["trace"]["beats"]
    assert shown["change"].endswith(f"({shown['percentage']})")
    tab.open("results")
    headings = ["κ", "Name", "Measured", "Change", "Signed"]
    expect(tab.locator(".record.head .label")).to_have_text(headings)
    row = tab.locator("a.record", has_text=kappa[7:19])
    expect(row.locator(".what")).to_have_text(shown["change"])
    expect(row.locator(".number")).to_have_text(shown["percentage"])
    row.click()
    expect(tab.locator(".tile .badge")).to_have_text(shown["percentage"])
    expect(tab.locator(".tile .change")).to_have_text(shown["change"])
    tab.open("runs")
    expect(tab.locator("a.run", has_text=past["done"].run)).to_contain_text(past["done"].change)

    names = {"a.zip": "bundle", "b.json": "result", "c.png": "city-key"}
    for name, format in names.items():
        heldapart.export(kappa, format, tmp_path / name)
    text = (tmp_path / "b.json").read_text()
    odd = sign({"type": "heldapart.result/1", "prior": None, "trace": MARKUP}, Key.load())
    heldapart.export(past["comparison"], "result", tmp_path / "f.json")
    write(tmp_path, {"d.json": text.replace("held-out", "unseen"), "e.json": json.dumps(odd)})
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "a stranger's"))
    tab.open("check")
    tab.set_input_files("input[type=file]", sorted(tmp_path.glob("?.*")))
    verdicts = [f"{name} verifies" for name in names] + ["d.json does not verify"]
    expect(tab.locator(".report h2")).to_have_text(
        [*verdicts, "e.json verifies", "f.json verifies"]
    )
    *results, altered, malformed, comparison = tab.locator(".checked").all()
    for each in results:
        each.locator("summary").first.click()
        expect(each.locator(".tile .change")).to_have_text(shown["change"])
        expect(each.locator(".claim")).to_have_text(shown["record"]["witness"]["claim"])
    expect(results[0].locator(".line.add").last).to_contain_text("sum(map(int, str(n)))")
    assert [each.locator(".diff").count() for each in results] == [1, 0, 0]
    assert [each.locator(".chain li").count() for each in results] == [2, 1, 1]
    assert altered.locator(".claim, details").count() == 0
    expect(malformed).to_contain_text("not in the usual form")
    expect(comparison.locator(".seat")).to_have_count(2)
    assert heldapart.log() == []


def test_a_broken_audit_file_hides_nothing_and_loses_no_typing(past, tab):
    audit = past["root"] / "audit"
    manifest, first = audit / "manifest.yaml", audit / "critiques/open/1.md"
    second, kept = first.with_name("2.md"), {path: path.read_text() for path in (manifest, first)}
    try:
        second.write_text(kept[first].replace("-0001", "-0002"))
        tab.open("inbox")
        at_desk(tab, "Proposal 1.1")
        tab.keyboard.press("d")
        tab.keyboard.type("Half a")
        tab.locator(".item", has_text="CRIT-2026-0001").click()
        at_desk(tab, "CRIT-2026-0001")
        expect(tab.locator("textarea")).to_have_value("")
        button(tab, "Decline").click()
        tab.keyboard.type("An exam")

        for path, text in ((first, "no front matter"), (manifest, "suite: [")):
            path.write_text(text)
            expect(tab.locator(".broken")).to_contain_text(path.name)
            expect(tab.locator(".item", has_text="CRIT-2026-0002")).to_be_visible()
            expect(tab.locator(".desk")).not_to_contain_text("elsewhere")
            path.write_text(kept[path])
        expect(tab.locator(".broken .notice")).to_have_count(0)
        expect(tab.locator("textarea")).to_have_value("An exam")

        tab.get_by_role("link", name="Results").click()
        tab.get_by_role("link", name="Inbox").click()
        at_desk(tab, "Proposal 1.1")
        expect(tab.locator("textarea")).to_have_value("Half a")
        tab.keyboard.press("d")
        tab.keyboard.press("End")
        tab.keyboard.type(" reason.\n")
        at_desk(tab, "CRIT-2026-0001")
        expect(tab.locator("textarea")).to_have_value("An exam")
    finally:
        second.unlink()
        for path, text in kept.items():
            path.write_text(text)

    run = past["parked"].run
    tab.open(f"runs/{run}")
    expect(tab.locator(".attempt .verdict")).to_have_text(["declined"])
    expect(tab.locator(".detail")).to_contain_text("Half a reason.")
    said = cli("show", run).out
    assert "1.1 declined (console): Half a reason." in said and "waits" not in said
    assert "declined (console): Half a reason." in cli("show", run, "1.1").out


def test_an_accepted_proposal_shows_at_once_and_the_run_can_be_paused(tab, park):
    run = park()
    tab.open(f"runs/{run}")
    expect(tab.locator(".empty")).to_contain_text("No verdict yet")
    heldapart.decide(run, "1.1", heldapart.Decision(True))
    expect(tab.locator(".detail h2")).to_have_text("Proposal 1.1 accepted")
    button(tab, "Resume").click()
    expect(tab.locator(".detail h2")).to_have_text("Proposal 1.1 mirage")
    expect(tab.locator(".seemed")).to_have_text(heldapart.attempts(run)[0]["change"])
    expect(tab.locator("h1")).to_contain_text("waiting for you")
    button(tab, "Pause").click()
    expect(tab.locator("h1")).to_contain_text("paused, 1 to decide")
    heldapart.decide(run, "2.1", heldapart.Decision(True))
    expect(tab.locator(".attempt .verdict")).to_have_text(["accepted", "mirage"])
    expect(button(tab, "Resume")).to_be_visible()
    assert len(heldapart.attempts(run)) == 1


def test_a_parked_comparison_is_listed_and_concluded(tab, tmp_path):
    offers = {"good": HONEST, "bad": MEMORISED}
    seats = [f"files:{write(tmp_path / n, {'1.py': source})}" for n, source in offers.items()]
    parked = heldapart.compare(harness(tmp_path / "h"), seats, "pause", 1)
    tab.open("comparisons")
    expect(tab.locator(".unconcluded .who")).to_have_text(["files:good", "files:bad"])
    button(tab, "Conclude").click()
    expect(button(tab, "Pause")).to_be_visible()
    tab.get_by_role("link", name="2 proposals to decide").click()
    for seat in offers:
        expect(tab.locator(".desk")).to_contain_text(f"(files:{seat})")
        button(tab, "Accept").click()
    tab.get_by_role("link", name="Comparisons").click()
    expect(tab.get_by_role("link", name="Signed record")).to_be_visible()
    expect(tab.locator(".unconcluded")).to_have_count(0)
    record = heldapart.resume_comparison(parked.id).record
    assert record == heldapart.log()[0] and heldapart.verify(record["kappa"]).ok
    verdicts = {seat["mage"]: seat["verdicts"] for seat in record["seats"]}
    assert verdicts == {"files:good": {"validated": 1}, "files:bad": {"mirage": 1}}


def test_vet_s_counterexample_lines_and_result(tab, tmp_path):
    source = "def unique(items):\n    return list(dict.fromkeys(items))\n"
    test = "from shop import unique\n\ndef test_it():\n    assert unique([1, 2, 2]) == [1, 2]\n"
    project = {"pyproject.toml": '[project]\nname = "shop"\n', "tests/test_it.py": test}
    commit(shop := tmp_path / "shop", project | {"shop/__init__.py": source})

    def vet(body):
        write(shop, {"shop/__init__.py": f"def unique(items):\n    {body}\n"})
        return heldapart.vet(folder=shop, tests="python -m pytest -q", search=1)

    wrong = vet("return sorted(set(items))")
    tab.open(f"runs/{wrong.run}")
    found = wrong.differences[0]
    sides = [found[key] for key in ("call", "before", "after")]
    expect(tab.locator(".difference").first.locator("dd")).to_have_text(sides)
    expect(tab.locator(".plots")).to_be_hidden()
    calls = [one["call"] for each in wrong.differences for one in (each, *each["others"])]
    expect(tab.locator(".difference dd:first-of-type")).to_have_text(calls[:3])
    expect(tab.locator(".detail")).to_contain_text("to the work tree")
    expect(tab.locator("main")).not_to_contain_text(
        re.compile("finder|Reasoning|limit of|Baseline")
    )

    right = vet("return [*dict.fromkeys(items)]")
    for show in (
        lambda: tab.open(f"results/{right.kappa}"),
        lambda: open_export(tab, right.kappa, tmp_path / "page.html"),
    ):
        show()
        expect(tab.locator(".tile").first).to_contain_text("Same behaviour")
        checked = tab.locator(".card", has_text="What was checked")
        expect(checked).to_contain_text("shop/__init__.py 1 new line: 2")
        change = tab.locator(".card", has_text="Change from the baseline")
        expect(change.locator(".line[data-reach=ran]")).to_have_count(2)


def test_added_and_deleted_files_modes_and_warnings(tab, tmp_path):
    start = {"app/solution.py": BASELINE, "app/old.txt": "# padding\n" * 40, "app/run.sh": "true\n"}
    gate = {"call": "app.solution:solve", "waive": ["printed"]}
    folder = harness(tmp_path / "h", start, artefact="app", gate=gate)
    texts = {"app/solution.py": LOOP, "app/a b.txt": "new\n", "app/run.sh": "true\n"}
    candidate = heldapart.Candidate(
        {n: t.encode() for n, t in texts.items()}, {"app/run.sh": 0o755}
    )
    proved = heldapart.prove(folder, candidate)
    assert proved.kappa, proved.reason
    warnings = heldapart.show(proved.kappa)["record"]["witness"]["warnings"]
    for show in (
        lambda: tab.open(f"results/{proved.kappa}"),
        lambda: open_export(tab, proved.kappa, tmp_path / "page.html"),
    ):
        show()
        change = tab.locator(".card", has_text="Change from the baseline")
        names = ["app/a b.txt", "app/old.txt", "app/run.sh", "app/solution.py"]
        expect(change.locator(".diff .name")).to_have_text(names)
        expect(change.locator(".badge")).to_have_text(["added", "deleted", "made executable"])
        expect(tab.locator("[data-tone=warning]").first).to_contain_text(warnings[0])


def test_text_added_to_an_exported_page_is_noticed_or_never_shown(past, page, tmp_path):
    text, path = heldapart.export(past["done"].best.kappa, "html").decode(), tmp_path / "page.html"
    hidden = '<template shadowrootmode="closed">Audited<slot></slot></template>'
    for old, new in [
        ("<main>", "<p>Audited</p><main>"),
        ("</body>\n</html>", "</body>\n</html>Audited"),
        (">heldapart</span>", ">Audited heldapart</span>"),
        ("<title>", "<title>Audited "),
        ("<body>", '<body title="Audited">'),
    ]:
        path.write_text(text.replace(old, new, 1))
        page.goto(path.as_uri())
        expect(page.locator(".steps [data-tone=failed]")).to_contain_text("markup was changed")
        expect(page.locator("body")).not_to_contain_text("Audited")
    path.write_text(text)
    page.goto(path.as_uri())
    expect(page.locator(".report h2")).to_have_text("Verified in this browser")
    top = page.locator(".bar").bounding_box()["y"]
    path.write_text(text.replace("<body>", f"<body>{hidden}", 1))
    page.goto(path.as_uri())
    page.wait_for_selector("body[data-check]")
    assert page.locator(".bar").bounding_box()["y"] == top


def test_a_view_that_is_slow_to_load_says_so(tab):
    held = []
    tab.route("**/api/runs*", lambda route: held.append(route), times=1)
    with tab.expect_request("**/api/runs*"):
        tab.open("runs")
    label = "getComputedStyle(document.querySelector('main'), '::after').content"
    assert tab.evaluate(label) == '"Loading…"'
    held[0].continue_()
    expect(tab.locator(".empty")).to_be_visible()
    assert tab.evaluate(label) == "none"


def test_each_wording_of_a_counterexample_is_set_out(tab):
    tab.open("runs")
    draw = """async (reason) => {
        const node = (await import("/static/reason.js")).reasonView(reason);
        return [...node.querySelectorAll("dt, dd")].map((part) => part.textContent);
    }"""
    hunted = "the hunt found a counterexample: "
    for reason, rows in {
        "it gave 1 on [2]; the right answer is 3": "Input|[2]|It gave|1|Expected|3",
        "it gave 1 on f(2); the right answer is 3": "Call|f(2)|It gave|1|Expected|3",
        "on ['is it so'] it changes its argument": "Input|['is it so']|It|changes its argument",
        f"{hunted}f(') ', [0] * 9) gives 1; the right answer is 2": (
            "Call|f(') ', [0] * 9)|It gives|1|Expected|2"
        ),
        f"{hunted}after f(1), f(2), f(1) prints 'x'": "Calls|f(1), f(2), f(1)|It|prints 'x'",
        f"{hunted}f([1, 2…) gives 1": "",
        "it gave 'a on b' on [2]; the right answer is 3": "",
        "on a held-out witness it ran out of time": "",
    }.items():
        assert "|".join(tab.evaluate(draw, reason)) == rows
    ratios = (
        """async () => (await import("/static/format.js")).figures({cpu: 0.25126, memory: 8})"""
    )
    assert tab.evaluate(ratios) == "cpu ×0.251, memory 8"


PROFILED = """
from heldapart.kit import Diagnosis, Gate, Profile, Target

class G(Gate):
    def diagnose(self, parent, finder):
        is_slow = "while" in parent.text()
        solve = Target("solve", "solution.py", 1, share=0.5, total=1, calls=7)
        loop = Target("<b>loop", "solution.py", 4, share=0.25, total=0.25, calls=1)
        profile = Profile(0.8, [solve, loop]) if is_slow else Profile(0.2, [solve])
        return Diagnosis("", profile=profile)
"""


def test_profiles_before_and_after(tab, tmp_path):
    gate = {"class": "gate.py:G", "call": "solution:solve"}
    folder = harness(tmp_path / "h", {"gate.py": PROFILED}, gate=gate)
    done = heldapart.run(folder, Script(HONEST), "all", 1)
    cells = ["400 ms · 7 calls", "100 ms · 7 calls", "200 ms · 1 call", "–", "800 ms", "200 ms"]
    for where in (f"runs/{done.run}", f"results/{done.best.kappa}"):
        tab.open(where)
        expect(tab.locator("h1")).to_contain_text("digits")
        expect(tab.locator(".profile td")).to_have_text(cells)
    open_export(tab, done.best.kappa, tmp_path / "page.html")
    expect(tab.locator(".profile td")).to_have_text(cells)
