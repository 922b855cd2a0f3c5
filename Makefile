PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo docs test test-install test-proxy lint

demo: .venv/core-installed
	$(BIN)/teamcoach demo

test: .venv/dev-installed
	$(BIN)/pytest -n 2 --dist loadgroup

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
	$(PYTHON) -m venv .venv

.venv/core-installed: pyproject.toml | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/dev-installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e '.[dev]'
	touch $@
