PYTHON ?= python3
BIN := .venv/bin

.PHONY: run test lint soak bench generate

run: .venv/.installed  ## Serve this repository's own context/
	$(BIN)/pkd serve

test: .venv/.installed
	$(BIN)/pytest -q -n 2

lint: .venv/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

.venv/.installed: pyproject.toml uv.lock .uv/bin/uv
	.uv/bin/uv sync --quiet --frozen --compile-bytecode --python $(PYTHON)
	touch $@

.uv/bin/uv:
	$(PYTHON) -m venv .uv
	.uv/bin/pip install --quiet uv
