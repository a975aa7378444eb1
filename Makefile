PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: build test lint bench clean

# Compiles in place, and only what changed.
build: $(VENV)/.installed
	$(BIN)/python setup.py --quiet build_ext --inplace
	$(BIN)/python -m compileall -q src

$(VENV)/.tools:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip "setuptools>=77" "Cython>=3.1"
	touch $@

$(VENV)/.installed: $(VENV)/.tools pyproject.toml $(wildcard bin/*)
	$(BIN)/pip install --quiet --no-build-isolation --editable ".[dev]"
	touch $@

test: build
	$(BIN)/pytest

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $$(find src tests benchmarks -name '*.pyx' -o -name '*.pxd')
	$(BIN)/mypy

bench: build
	$(BIN)/python benchmarks/run.py $(BENCH)

clean:
	rm -rf build src/*.egg-info
	find src -name '*.so' -delete
