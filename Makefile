PYTHON ?= python3
BIN := .venv/bin
PYTEST := $(BIN)/pytest --numprocesses 2 --dist loadfile

.PHONY: demo test test-kernels lint bench

demo: .venv/installed
	$(BIN)/kmeld demo airports

test: .venv/installed-dev
	$(PYTEST)

# The engine's tests again, with each width of vector and with no instruction set assumed.
test-kernels: .venv/installed-dev
	KMELD_LANES=8 $(PYTEST) tests/engine
	KMELD_LANES=16 $(PYTEST) tests/engine
	NUMBA_CPU_NAME=generic $(PYTEST) tests/engine

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/installed-bench
	$(BIN)/python -m benchmarks $(PARTS)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable .
	touch $@

.venv/installed-dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

.venv/installed-bench: benchmarks/requirements.txt .venv/installed-dev
	$(BIN)/python -m pip install --quiet --requirement benchmarks/requirements.txt
	touch $@
