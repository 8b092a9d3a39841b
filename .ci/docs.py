"""Runs the commands that the docs show: each page's `sh` blocks in order, in an empty folder."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]


def broken_links(page):
    for target in re.findall(r"\]\((?!https?:|#)([^)#\s]+)", page.read_text()):
        if not (page.parent / target).exists():
            yield target


def run(page):
    # The README's `make` commands are the ones that CI itself runs.
    blocks = re.findall(r"^```sh\n(?!make )(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as home:
        path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        done = subprocess.run(
            ["bash", "-euxc", "\n".join(blocks)],
            cwd=folder,
            env=os.environ | {"PATH": path, "HELDAPART_HOME": home},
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
        problems += [trouble[-3000:]] if trouble else []
        print(f"{page.relative_to(ROOT)}: {count} blocks", *problems, sep="\n", flush=True)
        failed |= bool(problems)
    return failed


if __name__ == "__main__":
    sys.exit(main())
