import shutil
import threading

import httpx2
import pytest
from support import cli, write
from support.harnesses import BASELINE, HONEST, MEMORISED, harness

import heldapart
from heldapart.console.server import Console

MARKUP = '</script><img src=x onerror="window.ran=1"><b>&amp;'
LOOP = (
    "def solve(n):\n    t = 0\n    while n:\n        t += n % 10\n        n //= 10\n    return t\n"
)
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


@pytest.fixture(scope="module")  # while Playwright is up, its thread can start no other loop
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    api = pytest.importorskip("playwright.sync_api")
    api.expect.set_options(timeout=30_000)
    with api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser):
    """A tab that fails its test on a console error, a request elsewhere, or markup that took."""
    with browser.new_context() as context:
        complaints = []
        own = ("http://127.0.0.1:", "file:", "blob:", "data:")
        context.on("console", lambda said: complaints.append(said.text))
        context.on("weberror", lambda thrown: complaints.append(str(thrown.error)))
        context.on("request", lambda r: r.url.startswith(own) or complaints.append(r.url))
        tab = context.new_page()
        tab.complaints = complaints
        yield tab
        for each in context.pages:
            assert each.evaluate("[window.ran, document.querySelector('img, b')]") == [None, None]
        assert complaints == []


@pytest.fixture
def console(home):
    with Console(0) as served:
        thread = threading.Thread(target=served.serve)
        thread.start()
        yield served
        served.stop()
        thread.join()


@pytest.fixture
def tab(console, page):
    """The console in a tab, which closes before the server does."""
    page.open = lambda where: page.goto(f"{console.url}#/{where}")
    return page


@pytest.fixture
def client(console):
    base, _, token = console.url.partition("?token=")
    headers = {"Authorization": f"Bearer {token}"}
    with httpx2.Client(base_url=base, headers=headers, trust_env=False, verify=False) as made:
        yield made


@pytest.fixture
def park(tmp_path):
    """Starts a run whose first proposal waits: a mirage, and then two wins."""

    def start(approve="pause", **options):
        folder = harness(tmp_path / "digits", {"solution.py": BASELINE})
        offers = write(tmp_path / "offers", {"1.py": MEMORISED, "2.py": LOOP, "3.py": HONEST})
        return heldapart.run(folder, f"files:{offers}", approve, **options).run

    return start


@pytest.fixture(scope="package")
def lived_in(tmp_path_factory):
    """A home with a finished run, a parked one, a comparison and an audit: markup in them all."""
    root = tmp_path_factory.mktemp("lived-in")
    note = f"# {MARKUP}\n"
    offers = [
        MEMORISED,
        LOOP,
        f"def solve(n):\n    raise ValueError({MARKUP!r})\n",
        "def solve(n): ...\n",
        note + HONEST,
    ]

    def mage(brief):
        source = offers[brief.round - 1].replace("# </", "#\u202e </")
        return heldapart.Proposal(brief.parent.with_text(source), f"Because {MARKUP}")

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HELDAPART_HOME", str(root / "home"))
        patch.delenv("HELDAPART_KEY", raising=False)
        config = {"name": MARKUP, "minimize": ["bytes", "lines"], "finders": [{"name": MARKUP}]}
        config["goal"] = f"Shorten {MARKUP}"
        folder = harness(root / "digits", {"solution.py": BASELINE}, bank=300, **config)
        done = heldapart.run(folder, mage, lambda p: p.id != "4.1" or f"No: {MARKUP}", rounds=5)
        parked = heldapart.run(folder, mage, "pause", budget={"calls": 40})
        seats = [
            f"files:{write(root / name, {'1.py': source})}"
            for name, source in (("<b>good", HONEST), ("bad", MEMORISED))
        ]
        compared = heldapart.compare(harness(root / "other", name=MARKUP), seats, "all", 1)
        evidence = f"[{{target: docs, path: <b>.md, line: 1, quote: '{MARKUP}'}}]"
        critique = f"date: 2026-06-09\nseverity: major\nclaim: '{MARKUP}'\nevidence: {evidence}"
        files = {
            "docs/<b>.md": f"A `{MARKUP}` — dash.\n",
            "docs/other.md": "Another — dash.\n",
            "audit/manifest.yaml": f"suite: '{MARKUP}'\ntargets: [{{id: docs, path: ../docs}}]\n",
            "audit/critiques/open/1.md": f"---\nid: CRIT-2026-0001\n{critique}\n---\n{MARKUP}\n",
        }
        write(root, files)
        assert cli("audit", "cycle", "-C", root / "audit").code == 0
    return {"root": root, "done": done, "parked": parked, "comparison": compared.record["kappa"]}


@pytest.fixture
def past(lived_in, home):
    """That home, as this test's own."""
    shutil.copytree(lived_in["root"] / "home", home, dirs_exist_ok=True)
    return lived_in
