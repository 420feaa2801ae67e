PYTHON ?= python3
BIN := .venv/bin
LOCK := dev-constraints.txt
# Each core has a worker, so an idle thread of torch or BLAS that spins would take another's time.
PYTEST := OMP_WAIT_POLICY=passive OPENBLAS_THREAD_TIMEOUT=4 $(BIN)/pytest --numprocesses auto

.PHONY: setup lock demo docs lint test test-quick test-32-bit

setup: .venv/installed
	$(BIN)/hyperbound setup

.venv/installed: pyproject.toml $(LOCK)
	$(PYTHON) -m venv .venv
	PIP_CONSTRAINT=$(LOCK) PIP_BUILD_CONSTRAINT=$(LOCK) $(BIN)/pip install --quiet --editable ".[dev]"
	touch $@

# After a change to pyproject.toml. Needs uv. UPGRADE=--upgrade also moves what is locked already.
lock:
	uv pip compile pyproject.toml --extra dev --universal \
	    --python-version 3.10 --no-annotate --custom-compile-command "make lock" -q $(UPGRADE) -o $(LOCK)

demo: setup
	$(BIN)/hyperbound demo

# The manual, with the API reference from the docstrings, in site/. Any warning fails it.
docs: .venv/installed
	$(BIN)/mkdocs build --strict

lint: setup docs
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

test: lint
	$(PYTEST)

# The software's tests, less training's. They compile no core and make no other Python.
test-quick: .venv/installed
	$(PYTEST) tests/sw --ignore tests/sw/driver --ignore tests/sw/training \
	    -k "not python_3_10"

# Needs apt-get and dpkg, to unpack Debian's i386 Python in the user's cache.
test-32-bit: setup
	$(BIN)/pytest tests/sw/debian_32_bit.py
