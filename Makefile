PYTHON ?= python3
# DVC and MLflow start whichever `python` comes first on the path.
export PATH := $(CURDIR)/.venv/bin:$(PATH)
export MLFLOW_DISABLE_TELEMETRY := true

.PHONY: run install test test-deployment lint docs validate bench

run: install
	@test -e .git || .venv/bin/dvc config --local core.no_scm true
	.venv/bin/dvc repro
	@echo
	@.venv/bin/afterheat summary
	@echo "MLflow UI: .venv/bin/afterheat ui"

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	.venv/bin/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	@echo 'export MLFLOW_DISABLE_TELEMETRY=true MLFLOW_MODEL_CATALOG_URI=' >> .venv/bin/activate
	@touch $@

# The tests run side by side already, so threads within one only get in the way.
test test-deployment: export OMP_NUM_THREADS := 1

test: install
	.venv/bin/pytest -q -n auto --dist loadfile -m "not deployment"

test-deployment: install
	.venv/bin/pytest -q -n auto --dist loadgroup -m deployment

lint: install
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy
	.venv/bin/lint-imports --no-cache

docs: install
	.venv/bin/python -m scripts.api_page
	.venv/bin/mkdocs build --strict --quiet

validate: install
	.venv/bin/python -m benchmarks validate $(STUDY)

bench: install
	.venv/bin/python -m benchmarks bench $(STUDY) $(CASE)
