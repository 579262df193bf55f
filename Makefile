BIN := .venv/bin
DATA ?= ../shared/data
QUIETLY := --quiet --disable-pip-version-check

.PHONY: demo test lint install bench train always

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
	$(BIN)/python benchmarks/long_summary.py
	$(BIN)/python benchmarks/review.py
	$(BIN)/python benchmarks/accuracy.py --data $(DATA)
	$(BIN)/python benchmarks/actions.py --data $(DATA)
	$(BIN)/python benchmarks/people.py --data $(DATA)
	$(BIN)/python benchmarks/trust.py --data $(DATA)

# The baselines and identity.npz are left alone, since stored results and galleries depend on them.
train: .venv/.installed-train .peer/.installed
	$(BIN)/python models/train.py --data $(DATA)

# Checked every time. The file changes, and so all is installed again, only when the environment is replaced.
.venv/pyvenv.cfg .peer/pyvenv.cfg: always
	@deploy/make-venv.sh $(@D)

.venv/.installed: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install $(QUIETLY) -c constraints.txt -e .
	touch $@

.venv/.installed-%: pyproject.toml constraints.txt .venv/pyvenv.cfg
	$(BIN)/python -m pip install $(QUIETLY) -c constraints.txt -e '.[$*]'
	touch $@

# The peer pins other versions of our libraries, so it lives apart.
.peer/.installed: benchmarks/peer.txt .peer/pyvenv.cfg
	.peer/bin/python -m pip install $(QUIETLY) -r benchmarks/peer.txt
	touch $@
