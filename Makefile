PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: test test-llm test-windows conformance lint demo servers mock-releases clean

# Many tests wait, so two cores take four workers. xdist's own order would undo the `long` mark's.
test: $(VENV)/.dev servers
	$(BIN)/python -m pytest -n 4 --dist loadfile --no-loadscope-reorder $(ARGS)

# A real model through a real Ollama: slow, and it downloads the model.
test-llm: $(VENV)/.dev
	$(BIN)/python -m pytest tests_llm

# A Windows Python under Wine runs the tests that tests/windows/selection.toml names.
test-windows: $(VENV)/.dev
	$(BIN)/python tests/windows/run.py $(ARGS)

# The mock of every recorded release, over stdio and HTTP, against the official clients and vet: some ten minutes.
mock-releases: $(VENV)/.dev servers
	$(BIN)/python benchmarks/mock_releases.py
	$(BIN)/python benchmarks/mock_releases.py --http

# The official suite's client scenarios. It installs the suite, and Node 22 if the system's is older.
conformance: $(VENV)/.dev
	$(BIN)/python tests/conformance/run.py $(ARGS)

lint: $(VENV)/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

demo: $(VENV)/.demo
	@$(BIN)/python examples/demo.py

servers: $(VENV)/.dev
	$(BIN)/python tests/real_servers/install.py

clean:
	rm -rf $(VENV) .cache

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.dev: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable '.[dev]'
	touch $@

$(VENV)/.demo: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable . 'mcp>=2.4,<3'
	touch $@
