"""The audit: how fast it checks a suite, and how well it tells a collision from a rewording."""

import csv
import difflib
import json
import os
import random
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PAIRS = Path(__file__).parents[1] / "tests/audit/data/claim_pairs.tsv"
WORDS = """tide salt stone recall witness ledger proof lattice boundary agent consent ceremony key
trust delay pool path noise relay secret mirror forge blade moon river orbit signal anchor"""
MANIFEST = """targets:
  - {id: canon, path: canon, role: narrative}
  - {id: site, path: site, role: implementation, mirrors_from: [canon]}
"""


def check(folder: Path, *flags: str) -> tuple[dict, float, float]:
    """The command's answer, and its seconds by the clock and by the CPU, start-up included."""
    command = [sys.executable, "-m", "heldapart", "audit", "check", "--json", *flags]
    environment = {**os.environ, "HELDAPART_HOME": str(folder / "home")}
    before, start = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    done = subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    seconds, after = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    cpu = after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime
    return json.loads(done.stdout), seconds, cpu


def write_suite(folder: Path, files: int) -> int:
    """Files of 10 kB with something for every check: dashes, claims, versions, code, emoji."""
    rng, words = random.Random(1), WORDS.split()
    titles = {n: " ".join(rng.sample(words, 4)).capitalize() for n in range(1, 100)}

    def sentence() -> str:
        extras = [" — and so on", f" (C{rng.randint(1, 110)})", f" in atlas v3.{rng.randint(0, 4)}"]
        extra = rng.choices([*extras, ""], [20, 4, 3, 73])[0]
        return " ".join(rng.choices(words, k=14)).capitalize() + extra + "."

    def page(number: int) -> str:
        claims = rng.sample(sorted(titles), 3)
        blocks = [
            f"# Page {number} 🧙\n\n**License:** CC BY-SA 4.0\n\nAtlas is currently at v3.1.0.",
            "| ID | Claim |\n|---|---|\n" + "\n".join(f"| C{n} | {titles[n]} |" for n in claims),
            "```python\nprint('C1 — not prose')\n```",
            f"The share {rng.randint(36, 41)}/63 is within 2% of 1/φ.",
        ]
        while sum(map(len, blocks)) < 10_000:
            blocks.append(" ".join(sentence() for _ in range(4)))
        return "\n\n".join(blocks) + "\n"

    entries = "".join(f"- {{id: C{n}, title: {title}}}\n" for n, title in titles.items())
    texts = {
        "manifest.yaml": MANIFEST,
        "registry/conjectures.yaml": f"entries:\n{entries}",
        "registry/versions.yaml": "atlas: {current: 3.1.0, lineage: [3.0, 3.1.0, 3.2]}\n",
    }
    for n in range(files):
        name, text = f"canon/part-{n // 50}/page-{n}.md", page(n)
        if n % 20 == 1:
            name, text = f"site/page-{n - 1}.md", texts[f"canon/part-{n // 50}/page-{n - 1}.md"]
        elif n % 20 == 2:
            name = f"canon/book{n}_v1_{n % 3}_0.json"
            text = json.dumps({"version": "1.0.0", "text": text.split("\n\n")}, indent=1)
        elif n % 20 == 3:
            name = f"canon/chronicles/day-{n}.md"
        texts[name] = text
    for name, text in texts.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, "utf-8")
    return sum(len(text.encode()) for text in texts.values())


def speed() -> None:
    times = []
    for files in (1000, 10_000):
        with tempfile.TemporaryDirectory() as name:
            size = write_suite(Path(name), files)
            answer, seconds, cpu = check(Path(name))
        times.append((seconds, cpu))
        print(
            f"{answer['files']:,} files, {size / 1e6:.0f} MB, "
            f"{len(answer['findings']):,} findings: "
            f"{seconds:.1f} s ({cpu:.1f} s of CPU)" + ("; target: under 5 s" * (files == 1000))
        )
    ratio, by_cpu = (large / small for small, large in zip(*times, strict=True))
    print(f"ten times the suite: {ratio:.1f} times as long ({by_cpu:.1f} by CPU); target: under 12")


def collisions(which: str) -> None:
    with PAIRS.open(encoding="utf-8") as file:
        pairs = [row for row in csv.DictReader(file, delimiter="\t") if row["set"] == which]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "manifest.yaml").write_text("targets: [{id: docs, path: .}]\n")
        for side in ("one", "other"):
            rows = "".join(f"| C{n} | {pair[side]} |\n" for n, pair in enumerate(pairs, 1))
            (folder / f"{side}.md").write_text(f"| ID | Conjecture |\n|---|---|\n{rows}", "utf-8")
        findings = check(folder, "--check", "AP-REG-001")[0]["findings"]
    flagged = {
        "AP-REG-001": {int(finding["message"].split()[0][1:]) for finding in findings},
        "difflib under 0.6": {
            n
            for n, pair in enumerate(pairs, 1)
            if difflib.SequenceMatcher(None, pair["one"].lower(), pair["other"].lower()).ratio()
            < 0.6
        },
    }
    real = {n for n, pair in enumerate(pairs, 1) if pair["label"] == "different"}
    print(
        f"{which}: {len(real)} collisions and {len(pairs) - len(real)} rewordings, model-labelled:"
    )
    for method, found in flagged.items():
        right = len(found & real)
        print(
            f"  {method}: precision {right / len(found):.2f} ({right} of {len(found)}), "
            f"recall {right / len(real):.2f} ({right} of {len(real)})"
        )


if __name__ == "__main__":
    collisions("tuning")
    collisions("held-out")
    speed()
