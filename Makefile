PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.ready

.PHONY: book read test lint bench students notebooks edition check-edition lock

book: $(READY)  ## execute every notebook and render; ARGS="..." passes options on
	$(BIN)/ehr-ensembles build $(ARGS)

read: $(READY)  ## render the published edition without executing anything
	$(BIN)/ehr-ensembles read $(ARGS)

test: $(READY)
	$(BIN)/pytest $(ARGS)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(READY)  ## ARGS="trees ecnn" picks benchmarks; ARGS=paper times the paper profile
	$(BIN)/python -m tests.benchmarks $(ARGS)

students: $(READY)  ## notebooks without solutions
	$(BIN)/ehr-ensembles students $(ARGS)

notebooks: $(READY)  ## rewrite each notebooks/NAME.ipynb from its NAME.py
	$(BIN)/ehr-ensembles pair

edition: $(READY)  ## run the paper profile and keep its results in book/chapters/
	$(BIN)/ehr-ensembles edition

check-edition: $(READY)
	$(BIN)/ehr-ensembles check-edition

lock: $(READY)  ## pin what is installed now
	$(BIN)/pip freeze --exclude-editable | sed 's/+cpu$$//' > requirements.lock

$(READY): pyproject.toml requirements.lock
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint requirements.lock --editable ".[dev]"
	touch $@
