PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint audit soak bench clients generate

run: .venv/.installed  ## Serve this repository's own context/
	$(BIN)/pkd serve

test: .venv/.installed
	$(BIN)/pytest -q -n 2 --dist worksteal

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

audit: .venv/.installed  ## The release gate, on this repository's own context/
	$(BIN)/pkd doctor --release

soak: .venv/.installed  ## The promises' tests at full size: about an hour
	PKD_SOAK_KILLS=1000 PKD_SOAK_SECONDS=600 PKD_SOAK_SEEDS=100 PKD_SOAK_ITEMS=200 \
		$(BIN)/pytest -q -rP tests/promises/test_soak.py tests/promises/test_stateful.py tests/promises/histories \
		tests/promises/test_drain.py

bench: .venv/.installed  ## ARGS='--help' lists the suites and how to name peers
	$(BIN)/python -m bench $(ARGS)

clients: .venv/.installed  ## The agent programs on your PATH, against a mock model; ARGS='codex' runs one
	$(BIN)/python -m clients $(ARGS)

generate: .venv/.installed  ## The built-in schemas and the reference pages
	$(BIN)/python -m pkd.schema.generate
	$(BIN)/python -m docs.generate

.venv/.installed: pyproject.toml uv.lock .uv/bin/uv
	.uv/bin/uv sync --quiet --frozen --python $(PYTHON)
	$(BIN)/python -m compileall -q pkd
	touch $@

# Debian's Python comes without ensurepip, and often with pip itself.
.uv/bin/uv:
	$(PYTHON) -m venv .uv && .uv/bin/pip install --quiet uv || $(PYTHON) -m pip install --quiet --upgrade --target .uv uv
