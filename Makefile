# Each target does its own set-up. Pass options with ARGS, as in: make run ARGS="--bind 0.0.0.0:8000"

PYTHON ?= python3
BIN := .venv/bin
PIP := $(BIN)/python -m pip --quiet --disable-pip-version-check

.PHONY: run demo test migration faults bench soak screenshots pins

run: .venv/.run
	@exec $(BIN)/signwatch serve $(ARGS)

demo: .venv/.run
	@exec $(BIN)/signwatch demo $(ARGS)

test: .venv/.dev
	@bash tests/run.sh $(ARGS)

# Drafts the next file in migrations/versions from the models: make migration NAME="Add accounts"
migration: .venv/.dev
	@$(BIN)/python -m migrations.draft "$$NAME"

# The fault and fuzz tests, and the generated signers and outages, at full length. `make test` runs their quick forms.
faults: .venv/.dev
	@FAULTS=long $(BIN)/pytest -q tests/faults tests/fuzz $(ARGS)
	@FAULTS=long $(BIN)/pytest -q --numprocesses=auto tests/documents/test_signers.py $(ARGS)
	@FAULTS=long $(BIN)/pytest -q --numprocesses=auto --show-capture=no tests/campaign $(ARGS)

bench: .venv/.dev
	@$(BIN)/python -m benchmarks $(ARGS)

soak: .venv/.dev
	@$(BIN)/python -m benchmarks.soak $(ARGS)

screenshots: .venv/.dev
	@$(BIN)/python -m tests.support.screenshots

# Moves every pin to the newest version that pyproject.toml allows. Needs uv.
PIN := uv pip compile --quiet --upgrade --universal --python-version 3.11 --no-header --no-annotate
pins:
	$(PIN) pyproject.toml requirements/build.in --extra dev -o requirements/dev.txt
	$(PIN) pyproject.toml requirements/build.in --constraint requirements/dev.txt -o requirements/run.txt
	echo gunicorn-h1c | $(PIN) - -o requirements/fast.txt

.venv/.run: pyproject.toml requirements/run.txt
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11) and "signwatch needs Python 3.11 or newer: make PYTHON=python3.11")'
	@echo "Installing signwatch into .venv ..." >&2
	@$(BIN)/python -m pip --version >/dev/null 2>&1 || $(PYTHON) -m venv .venv
	@$(PIP) install -r requirements/run.txt
	@$(PIP) install --no-deps --no-build-isolation --editable .
	@$(PIP) install -r requirements/fast.txt >/dev/null 2>&1 || echo "Going on without gunicorn's faster HTTP parser, which needs a C compiler." >&2
	@touch $@

.venv/.dev: .venv/.run requirements/dev.txt
	@echo "Installing the development tools ..." >&2
	@$(PIP) install -r requirements/dev.txt
	@touch $@
