PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
OLDEST := .venv-oldest
IN_PARALLEL := --numprocesses 2 --dist loadfile

.PHONY: demo test test-oldest lint install

demo: $(READY)
	$(BIN)/pyg-gcn train configs/demo.yaml

# Two processes, whose idle threads sleep rather than spin on each other's cores.
test test-oldest: export OMP_WAIT_POLICY := PASSIVE

test: $(READY)
	$(BIN)/pytest $(IN_PARALLEL)

test-oldest: $(OLDEST)/.installed
	$(OLDEST)/bin/pytest $(IN_PARALLEL)

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

install: $(READY)

$(READY): pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --constraint constraints.txt --editable '.[dev]'
	touch $@

# What users install, each at its lower bound. pip picks test tools that fit beside them.
$(OLDEST)/.installed: pyproject.toml scripts/lower_bounds.py
	$(PYTHON) -m venv $(OLDEST)
	$(OLDEST)/bin/python scripts/lower_bounds.py > $(OLDEST)/bounds.txt
	$(OLDEST)/bin/pip install --quiet --constraint $(OLDEST)/bounds.txt --editable '.[dev]'
	touch $@
