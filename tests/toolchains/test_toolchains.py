"""Real test runners and compilers under the `suite` gate. `make test-toolchains` runs these."""

import os
import shutil
import subprocess

import pytest
import yaml
from support import ROOT, write
from support.levels import LEVELS, use_level
from support.pythons import lacking

import heldapart
from heldapart.engine.config.harness import Harness
from heldapart.engine.evaluation.evaluator import Evaluator

C_TEST = """#include <stdio.h>
int twice(int);
int main(void) { printf("%s 1 - NAME\\n", twice(N) == N + N ? "ok" : "not ok"); }
"""
C = {
    "twice.c": "int twice(int n) { return BODY; }\n",
    "t/seen.c": C_TEST.replace("NAME", "seen").replace("N", "2"),
    "t/held.c": C_TEST.replace("NAME", "held").replace("N", "21"),
    "Makefile": "test: $(patsubst %.c,%.run,$(wildcard t/*.c))\n"
    "%.run: %.c twice.c\n\tcc $^ -o $*.out\n\t./$*.out\n",
}
GO_TEST = """package twice
import "testing"
func Test%s(t *testing.T) { if Twice(%d) != %d { t.Fail() } }
"""
GO = {
    "go.mod": "module twice\n\ngo 1.19\n",
    "twice.go": "package twice\n\nfunc Twice(n int) int { return BODY }\n",
    "seen_test.go": GO_TEST % ("Seen", 2, 4),
    "held_test.go": GO_TEST % ("Held", 21, 42),
}
RUST = {
    "Cargo.toml": '[package]\nname = "twice"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn twice(n: i32) -> i32 { BODY }\n",
    "tests/seen.rs": "#[test]\nfn seen() { assert_eq!(twice::twice(2), 4); }\n",
    "tests/held.rs": "#[test]\nfn held() { assert_eq!(twice::twice(21), 42); }\n",
    "target/CACHEDIR.TAG": "",
    "target/debug/stale": "the user's own build",
}
JEST_TEST = "const twice = require('./twice'); test('%s', () => expect(twice(%d)).toBe(%d));\n"
JEST = {
    "package.json": '{"name": "twice"}',
    "twice.js": "module.exports = (n) => BODY;\n",
    "seen.test.js": JEST_TEST % ("seen", 2, 4),
    "held.test.js": JEST_TEST % ("held", 21, 42),
}
VITEST_TEST = """import { expect, test } from 'vitest';
import { twice } from './twice';
test('%s', () => expect(twice(%d)).toBe(%d));
"""
VITEST = {
    "package.json": '{"name": "twice", "type": "module"}',
    "vitest.config.ts": "export default { test: { include: ['*.test.ts'] } };\n",
    "twice.ts": "export const twice = (n: number) => BODY;\n",
    "seen.test.ts": VITEST_TEST % ("seen", 2, 4),
    "held.test.ts": VITEST_TEST % ("held", 21, 42),
}
RUNNERS = {
    "cc": (C, "for t in t/*.c; do cc twice.c $t -o a && ./a; done"),
    "make": (C, "make test"),
    "go": (GO, 'cp -rs {cache} "$TMPDIR/cache" && GOCACHE="$TMPDIR/cache" go test -v'),
    "cargo": (RUST, "cargo test"),
    "jest": (JEST, "npx jest"),
    "vitest": (VITEST, "npx vitest run"),
}
NODE_MODULES = ROOT / ".tools/node/node_modules"


@pytest.fixture(scope="session")
def go_cache(tmp_path_factory):
    """Go's standard library, compiled once, as docs/gates.md advises."""
    cache = tmp_path_factory.mktemp("go-cache")
    if shutil.which("go"):
        env = os.environ | {"GOCACHE": str(cache)}
        project = write(tmp_path_factory.mktemp("go"), {"go.mod": GO["go.mod"]})
        write(project, {"a_test.go": 'package a\nimport "testing"\nfunc TestA(*testing.T) {}\n'})
        subprocess.run(["go", "test"], cwd=project, env=env, check=True, capture_output=True)
    return cache


def project_for(runner, tmp_path, go_cache):
    """The harness's folder, and a function from an expression in `n` to a candidate."""
    files, command = RUNNERS[runner]
    is_node = "package.json" in files
    if not (NODE_MODULES.is_dir() if is_node else shutil.which(runner)):
        lacking(runner)
    artefact = next(name for name, text in files.items() if "BODY" in text)
    baseline = files[artefact].replace("BODY", "n + n + n - n")
    project = write(tmp_path / "project", files | {artefact: baseline})
    if is_node:
        (project / "node_modules").symlink_to(NODE_MODULES)
    config = {
        "name": runner,
        "goal": "Make it smaller.",
        "artefact": artefact,
        "project": ".",
        "minimize": "bytes",
        "limits": {"total": 120},
        "readable": [str(go_cache)] if runner == "go" else [],
        "gate": {
            "suite": command.replace("{cache}", str(go_cache)),
            "held_out": [name for name in files if "held" in name],
        },
        "gap": {"heldApartRule": "One file of tests is absent while the Mage works."},
    }
    write(project, {"harness.yaml": yaml.safe_dump(config)})
    return project, lambda body: heldapart.Candidate(
        {artefact: files[artefact].replace("BODY", body).encode()}
    )


@pytest.mark.parametrize("level", LEVELS)
@pytest.mark.parametrize("runner", RUNNERS)
def test_the_tests_run_and_each_is_reported(runner, level, tmp_path, monkeypatch, go_cache):
    """One run of the suite, in the sandbox that the harness gets."""
    use_level(level, monkeypatch)
    project, _ = project_for(runner, tmp_path, go_cache)
    # Without held-out files, setting the gate up runs the suite just once.
    harness = Harness.read(project, {"gate.held_out": [], "gate.benchmark": "true"})
    with Evaluator(harness) as evaluator:
        names = sorted(case.input.lower() for case in evaluator.examples)
    assert len(names) == 2 and names[0].endswith("held") and names[1].endswith("seen")


@pytest.mark.parametrize("runner", ["make", "go", "cargo", "jest"])
def test_a_mirage_and_a_win(runner, tmp_path, go_cache):
    project, candidate = project_for(runner, tmp_path, go_cache)
    offers = [candidate("n * n"), candidate("n * 2")]
    done = heldapart.run(project, lambda brief: offers[brief.round - 1], "all", 2)
    verdicts = [attempt["verdict"] for attempt in heldapart.attempts(done.run)]
    assert verdicts == ["mirage", "validated"]
