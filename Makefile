# Each target installs what it needs into .venv first.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
PYTEST := $(BIN)/pytest -q -n auto --maxprocesses 8 --dist loadfile
# Browsers, a cluster, races and whole runs: apart, so that `test` stays under five minutes.
SLOW := tests/console/test_browser.py tests/console/test_export.py tests/myterms/test_bus.py \
	tests/engine/test_cluster.py tests/pqc/test_harness.py tests/gap/test_timing.py \
	tests/gap/test_python.py tests/gates/test_suite.py tests/proofs/test_again.py \
	tests/engine/test_compare.py tests/engine/test_waiting.py tests/engine/test_crashes.py \
	tests/onboard/test_templates.py tests/onboard/test_from.py tests/models/test_sdks.py \
	$(wildcard tests/*/test_*_slow.py)

.PHONY: demo test test-slow test-toolchains test-floors lint schema bench test-live

demo: $(VENV)/installed
	$(BIN)/heldapart run shrink --approve all
	$(BIN)/heldapart verify "$$($(BIN)/python -c 'import heldapart; print(heldapart.status()[0].best.kappa)')"

test: $(VENV)/installed-dev
	$(PYTEST) $(addprefix --ignore=,$(SLOW) tests/toolchains)

test-slow: $(VENV)/installed-dev
	$(PYTEST) $(SLOW)

# Compilers and test runners in the sandbox. It skips those that are missing; .ci/run installs all.
test-toolchains: $(VENV)/installed-dev
	$(BIN)/pytest -q -n auto --maxprocesses 4 tests/toolchains

test-floors: $(VENV)/installed-dev
	.ci/floors

lint: $(VENV)/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	for folder in src/heldapart/harnesses/templates/[a-z]*/; do \
		files=$$(find $$folder -maxdepth 1 -name '*.py'); \
		[ -z "$$files" ] || $(BIN)/mypy $$files || exit 1; \
	done
	$(BIN)/lint-imports

schema: $(VENV)/installed
	$(BIN)/python -m heldapart.authoring.new.schema > docs/harness.schema.json

bench: $(VENV)/installed-dev
	$(BIN)/python benchmarks/speed.py

test-live: $(VENV)/installed-dev
	$(BIN)/python tests/live/run.py

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/installed: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/installed-dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@ $(VENV)/installed
