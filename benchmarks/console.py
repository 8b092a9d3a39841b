"""How long the console takes to open a run of 10,000 attempts, in Chromium.

    python benchmarks/console.py

The run is a real one, through the sandbox, and takes some minutes to make. Pass a folder to keep
it in, and the next time it is used again.
"""

import json
import os
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from playwright.sync_api import sync_playwright

import heldapart

ATTEMPTS, TARGET_SECONDS, OPENINGS = 10_000, 1.0, 5
RIGHT = "def solve(n):\n    return sum(map(int, str(n)))\n"
MEMORISED = "def solve(n):\n    return {7: 7, 19: 10}.get(n)\n"
FILES = {
    "solution.py": RIGHT + "#" * 4000,
    "examples.jsonl": '{"input": [7]}\n{"input": [19]}\n',
    "make.py": "def witness(rng):\n    return {'input': [rng.randrange(10**9)]}\n",
    "harness.yaml": f"""
name: digits
goal: Make solve() smaller.
artefact: solution.py
minimize: bytes
gate: {{call: "solution:solve"}}
gap:
  heldApartRule: The Mage sees the examples only.
  examples: examples.jsonl
  witnesses: make.py:witness
  draw: 300
stop: {{rounds: {ATTEMPTS}, dry: {ATTEMPTS}}}
""",
}
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


def propose(brief):
    rng, size = random.Random(brief.round), int(brief.metrics["bytes"])
    code, change = rng.choices(
        [
            (RIGHT, -15),
            (MEMORISED, -rng.randrange(1, 400)),
            ("def", 0),
            (RIGHT, rng.randrange(900)),
        ],
        [1, 10, 40, 49],
    )[0]
    return f"{code}#{brief.round}".ljust(size + change, "#")


def long_run(folder):
    if not heldapart.status():
        (folder / "digits").mkdir(parents=True, exist_ok=True)
        for name, text in FILES.items():
            (folder / "digits" / name).write_text(text)
        heldapart.run(folder / "digits", propose, "all")
    (run,) = heldapart.status()
    assert sum(run.verdicts.values()) == ATTEMPTS, run.verdicts
    return run


def seconds_to_open(browser, address):
    """From a new tab's first request until the plot, the list and a diff are painted."""
    page = browser.new_page()
    start = time.perf_counter()
    page.goto(address, wait_until="commit")
    page.wait_for_function("() => document.querySelector('.detail .diff')")
    page.evaluate("() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")
    seconds = time.perf_counter() - start
    assert page.locator(".chart .mark").count()
    assert page.locator(".chip").first.inner_text() == f"all {ATTEMPTS:,}"
    page.close()
    return seconds


def openings(run):
    """With a console and a browser that have just started, and then once more."""
    command = [sys.executable, "-m", "heldapart", "console", "--port", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as console:
        try:
            address = f"{json.loads(console.stdout.readline())['url']}#/runs/{run.run}"
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"), args=OFFLINE
                )
                return [seconds_to_open(browser, address) for _ in range(2)]
        finally:
            console.terminate()


def main(folder):
    os.environ["HELDAPART_HOME"] = str(folder / "home")
    run = long_run(folder)
    print(f"A run of {ATTEMPTS:,} attempts: {run.verdicts}. Target: under {TARGET_SECONDS:g} s")
    first, second = zip(*(openings(run) for _ in range(OPENINGS)), strict=True)
    for what, seconds in (("first", first), ("second", second)):
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}"
        print(f"{what} opening, median of {OPENINGS}: {median(seconds):.2f} s ({spread})")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if sys.argv[1:] else scratch).resolve())
