# Each target sets up .venv by itself, and needs only Python 3.11 or later.
# Choose an interpreter with PYTHON=..., and pass flags on with ARGS="...".

VENV ?= .venv
BIN := $(VENV)/bin
NEW_ENOUGH := import sys; sys.exit(sys.version_info < (3, 11))
PYTHON ?= $(shell for name in python3 python3.13 python3.12 python3.11 python; do \
	$$name -c '$(NEW_ENOUGH)' 2>/dev/null && echo $$name && break; done)
PYTHONS ?= python3.11 python3.13
CONDA ?= micromamba
export TRINO_HOME ?= $(abspath build/trino)
PYTEST := $(BIN)/python -m pytest -n auto --maxprocesses 6 --dist loadfile

.PHONY: run demo readme test test-slow test-postgres cluster-check lint bundle bundle-check client-check image-check install-check upgrade-check view-check workbook-check

run: $(VENV)/.runtime
	$(BIN)/tabulite-mcp $(ARGS)

demo: $(VENV)/.runtime
	$(BIN)/tabulite demo

readme: $(VENV)/.runtime
	$(BIN)/python -m scripts.readme

test: $(VENV)/.dev
	$(PYTEST) -m "not slow and not postgres and not trino" $(ARGS)

# The stress cases, and most tests that start servers or commands for themselves alone.
test-slow: $(VENV)/.dev
	$(PYTEST) -m "slow and not postgres and not trino" $(ARGS)

# Needs PostgreSQL's server programs, as in Debian's package postgresql.
test-postgres: $(VENV)/.dev
	$(PYTEST) -m postgres $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --platform win32 --cache-dir .mypy_cache/win32
	$(BIN)/lint-imports

# Needs Node.js.
bundle: $(VENV)/.dev bundle/node_modules
	$(BIN)/python -m scripts.bundle

# Needs uv too.
bundle-check: bundle
	$(BIN)/python -m scripts.check_bundle

# Needs Node.js 22.19 or later.
client-check: $(VENV)/.dev tests/clients/node_modules tests/clients/.venv
	$(BIN)/python -m scripts.check_clients

image-check: $(VENV)/.dev
	$(BIN)/python -m scripts.check_image $(ARGS)

# Needs git, and each interpreter of PYTHONS.
install-check: $(VENV)/.dev
	$(BIN)/python -m scripts.check_installs $(PYTHONS)

# Needs git, and a clone with its history.
upgrade-check: $(VENV)/.dev
	$(BIN)/python -m scripts.check_upgrade $(ARGS)

# Needs Node.js 20 or later, and chromium on PATH or named by CHROMIUM=...
view-check: $(VENV)/.runtime tests/views/node_modules
	cd tests/views && SERVER="$(abspath $(BIN))/tabulite-mcp" node --test --test-concurrency=1 $(or $(ARGS),*.test.js)

# Needs LibreOffice, as soffice on PATH.
workbook-check: $(VENV)/.runtime
	$(BIN)/python -m scripts.check_workbook

# Needs micromamba (or name another with CONDA=mamba), 8 GB of memory and 10 GB of disk.
cluster-check: $(VENV)/.dev $(TRINO_HOME)/opt/trino-server
	$(BIN)/python -m pytest -m trino
	$(BIN)/python -m benchmarks.cluster $(ARGS)

$(TRINO_HOME)/opt/trino-server:
	$(CONDA) create --yes --quiet --prefix "$(TRINO_HOME)" --override-channels --channel conda-forge trino-server=434

%/node_modules: %/package.json
	cd $* && npm install --no-package-lock --no-audit --no-fund --ignore-scripts
	@touch $@

tests/clients/.venv: tests/clients/requirements.txt | $(BIN)/pip
	$(BIN)/python -m venv $@
	$@/bin/python -m pip install --quiet --requirement $<
	@touch $@

$(BIN)/pip:
	@"$(PYTHON)" -c '$(NEW_ENOUGH)' 2>/dev/null || \
		{ echo "Tabulite needs Python 3.11 or later. Name one with PYTHON=/path/to/python."; exit 1; }
	"$(PYTHON)" -m venv $(VENV)

$(VENV)/.runtime: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[charts]"
	@touch $@

$(VENV)/.dev: pyproject.toml constraints.txt | $(BIN)/pip
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable ".[dev]"
	@touch $@ $(VENV)/.runtime
