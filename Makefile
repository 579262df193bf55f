PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data

.PHONY: demo test lint install bench train

install: .venv/.installed

demo: .venv/.installed
	$(BIN)/edge demo

test: .venv/.installed-test
	$(BIN)/pytest

lint: .venv/.installed-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: .venv/.installed-test .peer/.installed
	$(BIN)/python benchmarks/speed.py --data $(DATA)
	$(BIN)/python benchmarks/rig.py
	$(BIN)/python benchmarks/dashboard.py
	$(BIN)/python benchmarks/subscribers.py
	$(BIN)/python benchmarks/identity_scale.py
	$(BIN)/python benchmarks/interfaces.py --data $(DATA)

train: .venv/.installed-train
	$(BIN)/python models/train.py --data $(DATA)
	$(BIN)/python models/train_baselines.py --data $(DATA)
	$(BIN)/python models/train_identity.py --data $(DATA)

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e .
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt | $(BIN)/python
	$(BIN)/pip install --quiet -c constraints.txt -e '.[$*]'
	touch $@

# The peer pins other versions of our libraries, so it lives apart.
.peer/.installed: benchmarks/peer.txt
	$(PYTHON) -m venv .peer
	.peer/bin/pip install --quiet -r benchmarks/peer.txt
	touch $@
