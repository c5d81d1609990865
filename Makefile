PYTHON ?= python3
BIN := .venv/bin
SYNC := $(BIN)/uv sync --frozen --inexact --quiet
# tests/parallel.py forms the groups and orders them.
PYTEST := $(BIN)/pytest -n 2 --dist loadgroup --no-loadscope-reorder --durations 15

.PHONY: run install test test-system lint lock benchmark secrets

run: install  ## Run the demo on synthetic data
	$(BIN)/yelp-pipeline demo

install: $(BIN)/uv  ## Create .venv with the pipeline in it
	$(SYNC) --no-dev

test: $(BIN)/uv  ## The tests that need nothing but Python
	$(SYNC) --all-extras
	$(PYTEST) -m "not system"

test-system: $(BIN)/uv  ## Airflow, browser, cluster and fault tests: see docs/development.md
	$(SYNC) --all-extras
	$(PYTEST) --timeout 1200 -m system

lint: $(BIN)/uv  ## Style, types, import order, and that the lock file and its export are current
	$(SYNC) --all-extras
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/uv export --locked --no-header --no-hashes --no-dev --no-emit-project --quiet | diff requirements.txt -

lock: $(BIN)/uv  ## Update the lock file and requirements.txt after a change to pyproject.toml
	$(BIN)/uv export --no-header --no-hashes --no-dev --no-emit-project > requirements.txt

benchmark: $(BIN)/uv  ## Ours beside the peers, such as: make benchmark ARGS="accuracy --data DIR"
	$(SYNC) --all-extras --group peers
	$(BIN)/python -m benchmarks $(ARGS)

secrets:  ## Write the passwords and keys that Docker Compose needs to .env
	$(PYTHON) deploy/secrets.py

$(BIN)/uv:
	@$(PYTHON) -c 'import sys; sys.exit(0 if (3, 11) <= sys.version_info[:2] <= (3, 13) else "Python 3.11 to 3.13 is needed. Name one, as in: make run PYTHON=python3.13")'
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv
