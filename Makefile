# macOS's own python3 is too old, so look for a newer one by name too.
IS_RECENT := -c 'import sys; sys.exit(sys.version_info < (3, 11))'
PYTHON ?= $(shell for p in python3 python3.13 python3.12 python3.11; do $$p $(IS_RECENT) 2>/dev/null && echo $$p && break; done)
BIN := .venv/bin

.PHONY: demo docs test test-benchmarl test-bounds test-install test-proxy lint

demo: .venv/core-installed
	$(BIN)/teamcoach demo

test: .venv/dev-installed
	$(BIN)/pytest -n 2 --dist loadgroup

# Compiles the kernels again, with a check of every index, which takes minutes the first time.
test-bounds: .venv/dev-installed
	NUMBA_BOUNDSCHECK=1 $(BIN)/pytest tests/test_sweep.py

# BenchMARL needs an older TorchRL, and so an environment of its own.
test-benchmarl: .venv/benchmarl/installed
	.venv/benchmarl/bin/pytest -m benchmarl tests/test_benchmarl.py

test-install: .venv/dev-installed
	$(BIN)/pytest -n 2 -m install tests/test_install.py

test-proxy: .venv/dev-installed
	$(BIN)/pytest -n 2 -m proxy tests/coach/web/test_proxy.py

lint: .venv/dev-installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: .venv/dev-installed
	NO_MKDOCS_2_WARNING=1 $(BIN)/mkdocs build --strict
	@echo The manual begins at site/index.html

$(BIN)/python:
	@test -n "$(PYTHON)" || { echo 'teamcoach needs Python 3.11 or later: make PYTHON=/path/to/python'; exit 1; }
	$(PYTHON) -m venv .venv

.venv/core-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@

.venv/benchmarl/installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/python -m venv .venv/benchmarl
	.venv/benchmarl/bin/pip install --quiet -c constraints.txt -e '.[benchmarl]' pytest
	touch $@
