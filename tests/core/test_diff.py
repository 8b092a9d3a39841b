import random
import subprocess

import pytest

from heldapart import Candidate
from heldapart.core.diff import Matcher


def edited(rng, lines):
    lines = list(lines)
    for _ in range(rng.randrange(30)):
        at = rng.randrange(len(lines) + 1)
        lines[at : at + rng.randrange(4)] = [f"new {rng.random()}"] * rng.randrange(3)
    return lines


@pytest.mark.parametrize(("size", "kinds"), [(0, 1), (50, 9), (900, 4), (20_000, 3), (30_000, 1e9)])
def test_patch_applies_the_diff(tmp_path, size, kinds):
    rng = random.Random(size)
    old = [f"line {rng.randrange(int(kinds))}" for _ in range(size)]
    before, after = (
        Candidate({"f": "".join(f"{line}\n" for line in lines).encode()})
        for lines in (old, edited(rng, old))
    )
    (tmp_path / "f").write_bytes(before.files["f"])
    subprocess.run(["git", "apply"], input=after.diff(before).encode(), cwd=tmp_path, check=True)
    assert (tmp_path / "f").read_bytes() == after.files["f"]


def test_a_long_file_shows_only_what_changed():
    rows = [f"{i * 7919 % 100003},  # row {i % 50}" for i in range(60_000)]
    kept = ["first"] * 9000 + [row for i, row in enumerate(rows) if i % 10]
    blocks = Matcher(rows, kept).get_matching_blocks()
    assert [block.size for block in blocks] == [9] * 6000 + [0]
    assert Matcher(rows, rows).get_opcodes() == [("equal", 0, 60_000, 0, 60_000)]
