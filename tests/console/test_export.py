"""The `html` export, opened from a file in Chromium: intact, and altered."""

import base64
import copy
import json
import random
import re
import shutil
import subprocess
from importlib.resources import files

import pytest
from console.conftest import MARKUP

import heldapart
from heldapart.kit import Key, Ledger, digest, kappa, sign

expect = pytest.importorskip("playwright.sync_api").expect

CONTENT = re.compile(r'(?<=data-digest=")[^"]*">(.*?)(?=</script>)')


@pytest.fixture
def exported(past):
    return heldapart.export(past["done"].best.kappa, "html").decode()


@pytest.fixture
def show(page, tmp_path):
    """Opens a page, and gives the names of the steps that failed."""

    def open_page(text):
        (path := tmp_path / "page.html").write_bytes(text.encode())
        page.goto(path.as_uri())
        page.wait_for_selector("body[data-check]")
        return page.locator(".steps [data-tone=failed] .strong").all_inner_texts()

    return open_page


def rewritten(text, content):
    """The page with other content, and a digest to match it."""
    data = json.dumps(content).replace("<", "\\u003c")
    return CONTENT.sub(lambda _: f'{digest(data.encode())}">{data}', text)


def test_an_intact_page_verifies_and_tells_the_run(past, exported, show, page):
    assert heldapart.export(past["done"].best.kappa, "html").decode() == exported
    assert str(past["root"]) not in exported
    reasons = {
        a["verdict"]: a["reason"] for a in json.loads(CONTENT.search(exported)[1])["attempts"]
    }
    assert (reasons["failed"], reasons["declined"]) == ("", "")
    assert show("\ufeff" + exported.replace("\n", "\r\n")) == []
    expect(page.locator(".report h2")).to_have_text("Verified in this browser")
    expect(page.locator(".steps [data-tone=passed]")).to_have_count(5)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator(".tile").first).to_contain_text("2 signed steps back, had bytes 187")
    expect(page.locator(".attempt")).to_have_count(5)
    page.get_by_role("button", name="mirage 1", exact=True).click()
    expect(page.locator(".contrast")).to_contain_text("1,309 → 108")
    expect(page.locator(".detail .line.add")).to_contain_text("305:8")
    expect(page.locator(".line.add").last).to_contain_text("return sum(map(int, str(n)))")
    with page.expect_download() as saved:
        page.get_by_role("link", name="Save the record").click()
    assert heldapart.verify(saved.value.path()).kappa == past["done"].best.kappa

    assert show(heldapart.export(past["comparison"], "html").decode()) == []
    expect(page.locator(".seat")).to_have_count(2)


def test_a_result_from_another_home(past, show, page, tmp_path, monkeypatch):
    heldapart.export(name := past["done"].best.kappa, "bundle", tmp_path / "theirs.zip")
    monkeypatch.setenv("HELDAPART_HOME", str(tmp_path / "another"))
    heldapart.import_bundle(tmp_path / "theirs.zip")
    assert show(heldapart.export(name, "html").decode()) == []
    expect(page.locator(".attempt")).to_have_count(5)
    expect(page.locator(".detail .diff")).to_be_visible()

    with Ledger() as ledger:
        ledger.sql("DELETE FROM memory WHERE kind = 'runlog'")
    assert show(heldapart.export(name, "html").decode()) == []
    expect(page.locator(".attempt .verdict")).to_have_text(["validated"] * 2)


def test_an_altered_page_says_so_and_shows_nothing_else(exported, show, page):
    intact = json.loads(CONTENT.search(exported)[1])

    def claim(content):
        content["chain"][1]["witness"]["drawn"] = 10**6

    def claim_and_kappa(content):
        content["chain"][0]["witness"]["drawn"] = 10**6
        content["chain"][0]["kappa"] = content["attempts"][-1]["result"] = kappa(
            content["chain"][0]
        )

    def link(content):
        del content["chain"][1], content["attempts"][1]

    def file(content):
        name = content["trees"]["candidate"]["files"]["solution.py"]
        content["blobs"][name] = base64.b64encode(b"pass").decode()

    def win(content):
        content["attempts"][0]["verdict"] = "validated"

    def figure(content):
        content["attempts"][1]["metrics"]["bytes"] = 1

    def wording(content):
        said = content["changes"][content["chain"][0]["kappa"]]
        said["change"] = said["change"].replace("(-", "(-9", 1)

    def percentage(content):
        content["changes"][content["chain"][1]["kappa"]]["percentage"] = "-99.0%"

    for alter, failing in [
        (wording, ["page"]),
        (percentage, ["page"]),
        (claim, ["κ", "signatures"]),
        (claim_and_kappa, ["signatures"]),
        (link, ["chain"]),
        (file, ["files"]),
        (win, ["page"]),
        (figure, ["page"]),
    ]:
        alter(content := copy.deepcopy(intact))
        assert show(rewritten(exported, content)) == failing, alter.__name__
    assert show(exported.replace("Because", "Since")) == ["page"]
    assert show(exported.replace('"chain":[', '"chain":')) == ["page"]
    expect(page.locator("main > *")).to_have_text([re.compile("^This page was altered")])


def test_the_browser_and_python_agree_on_canonical_json(exported, show):
    awkward = {"é\U0001f600": [1e21, 1e-7, 0.1, -0.0, 5.0], "\uff01": "\u2028\x7f", "10": 1, "9": 2}
    record = sign({"type": "heldapart.note/1", "prior": None, "data": awkward}, Key.load())
    assert show(rewritten(exported, {"chain": [record], "attempts": []})) == []


@pytest.mark.skipif(not shutil.which("node"), reason="node is not on PATH")
def test_the_page_s_diff_turns_the_baseline_into_the_candidate():
    rng = random.Random(6)
    lines = ["a", "b", "c", "", "-- a/x", "@@ -1 +1 @@", *"defghijklmnop"]
    pairs = []
    for _ in range(200):
        old = rng.choices(lines, k=rng.randrange(40))
        new = [rng.choice(lines) if rng.random() < 0.1 else x for x in old if rng.random() < 0.9]
        pairs.append([["top", *old], ["top", *new, "end"]])
    script = (files("heldapart") / "results/export/page/web/linediff.js").read_text("utf-8")
    script += f"""console.log(JSON.stringify({json.dumps(pairs)}.map((pair) => diffOfTrees(
        {{files: {{f: 0}}}}, {{files: {{f: 1}}}},
        (i) => new TextEncoder().encode(pair[i].join("\\n") + "\\n")))));"""
    node = ["node", "--input-type=module"]
    ran = subprocess.run(node, input=script, capture_output=True, encoding="utf-8", check=True)
    for (old, new), diff in zip(pairs, json.loads(ran.stdout), strict=True):
        made, at = [], 0
        for line in diff.split("\n")[2:]:
            if line.startswith("@@"):
                start = int(re.match(r"@@ -(\d+)", line)[1]) - 1
                made, at = made + old[at:start], start
                continue
            if line[0] != "+":
                assert old[at] == line[1:]
                at += 1
            made += [line[1:]] * (line[0] != "-")
        assert made + old[at:] == new
