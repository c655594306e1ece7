PYTHON ?= python3
PORT ?= 8000
BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH):$(CURDIR)/.tools/bin

.PHONY: setup demo test test-peers lint format generated bench

setup: .venv/installed
	$(BIN)/python tools/build_assets.py

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

wasm/node_modules/.package-lock.json: wasm/package-lock.json
	cd wasm && npm ci --silent

demo: setup
	sh demo/build.sh
	$(BIN)/cartex serve dist/exchange --port $(PORT)

test: lint
	sh tools/install_test_programs.sh
	$(BIN)/python -m compileall -q generator  # The tests start Cartex hundreds of times.
	$(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=loadfile --no-loadscope-reorder \
		--cov --cov-report= -m 'not peers'

# The tests against programs that are slow to install or to run, such as the agent hosts.
test-peers: setup
	sh tools/install_test_programs.sh
	sh tools/install_peers.sh
	$(BIN)/pytest -m peers

lint: setup wasm/node_modules/.package-lock.json
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	wasm/node_modules/.bin/biome ci --error-on-warnings
	wasm/node_modules/.bin/tsc --project wasm/types/tsconfig.pages.json
	wasm/node_modules/.bin/tsc --project wasm/types/tsconfig.workers.json
	wasm/node_modules/.bin/tsc --project wasm/types/tsconfig.node.json

format: .venv/installed wasm/node_modules/.package-lock.json
	$(BIN)/ruff check --quiet --fix-only .
	$(BIN)/ruff format --quiet .
	wasm/node_modules/.bin/biome check --write

generated: .venv/installed
	$(BIN)/python tools/write_schemas.py
	$(BIN)/python tools/write_commands.py

# site/docs/reference/performance.md explains the options.
bench: setup wasm/node_modules/.package-lock.json
	$(BIN)/python -m pip install --quiet --editable '.[dev,bench]'
	sh tools/install_test_programs.sh
	$(BIN)/python tests/benchmarks/everything.py $(ONLY)
