"""Runs the commands that the docs show: each page's `sh` blocks in order, in an empty folder."""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).parents[1]


def anchors(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text(), flags=re.DOTALL | re.MULTILINE)
    headings = re.findall(r"^#+ (.*)", prose, re.MULTILINE)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def broken_links(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)", page.read_text()):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            yield f"{name}#{anchor}".rstrip("#")


def run(page):
    # The README's `make` commands are the ones that CI itself runs.
    blocks = re.findall(r"^```sh\n(?!make )(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        # As after `pipx install`: the command is on PATH, and its Python is not.
        (programs := Path(home, "bin")).mkdir()
        (programs / "heldapart").symlink_to(Path(sys.executable).with_name("heldapart"))
        path = f"{programs}:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-euxc", "\n".join(blocks)],
            cwd=folder,
            env=os.environ | {"PATH": path, "HELDAPART_HOME": f"{home}/home"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
    return len(blocks), done.stdout if done.returncode else None


def main():
    failed = False
    for page in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]):
        count, trouble = run(page)
        problems = [f"broken link: {target}" for target in broken_links(page)]
        problems += [f"repeated heading: {a}" for a, n in Counter(anchors(page)).items() if n > 1]
        problems += [trouble[-3000:]] if trouble else []
        print(f"{page.relative_to(ROOT)}: {count} blocks", *problems, sep="\n", flush=True)
        failed |= bool(problems)
    return failed


if __name__ == "__main__":
    sys.exit(main())
