PYTHON ?= python3
VENV ?= .venv
BIN := $(abspath $(VENV))/bin

.PHONY: build test demo lint bench clean

# Compiles in place, and only what changed.
build: $(VENV)/.compiled
	$(BIN)/python -m compileall -q src

$(VENV)/.compiled: $(VENV)/.installed setup.py $(shell find src -name '*.pyx' -o -name '*.px[di]' -o -name '*.h')
	$(BIN)/python setup.py --quiet build_ext --inplace
	touch $@

$(VENV)/.tools:
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip "setuptools>=77" "Cython>=3.1"
	touch $@

$(VENV)/.installed: $(VENV)/.tools pyproject.toml $(wildcard bin/*)
	$(BIN)/pip install --quiet --no-build-isolation --editable ".[dev]"
	touch $@ $(VENV)/.compiled

test: build
	$(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadfile

# Two minutes of speech support only a small model; tests/demo/README.md has the reasons.
demo: build
	rm -rf build/demo && mkdir -p build/demo
	cp -R tests/demo/etc tests/demo/wav build/demo
	cd build/demo && $(BIN)/sphinxtrain -t demo setup
	perl -pi -e 's/(CFG_N_TIED_STATES =) 200/$$1 70/; s/(CFG_FINAL_NUM_DENSITIES =) 8/$$1 2/; s/\.lm\.DMP/.lm/' \
	  build/demo/etc/sphinx_train.cfg
	cd build/demo && $(BIN)/sphinxtrain run

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	PATH="$(BIN):$$PATH" cython-lint $$(find src tests benchmarks -name '*.pyx' -o -name '*.px[di]')
	$(BIN)/mypy

bench: build
	$(BIN)/python benchmarks/run.py $(BENCH)

clean:
	rm -rf build src/*.egg-info
	rm -f $(VENV)/.compiled
	find src -name '*.so' -delete
