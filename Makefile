PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test lint catalogue test-install test-oldest test-live benchmarks

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@

demo: $(VENV)/.installed
	$(BIN)/harness run exp.yaml --provider builtin --prompt prompts/demand_v1.j2
	$(BIN)/harness run exp.yaml --provider builtin --prompt prompts/demand_v3.j2
	$(BIN)/harness compare previous latest --experiment demand

test: $(VENV)/.installed
	$(BIN)/pytest -n auto --maxprocesses 8 --dist worksteal

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Updates and compiles the Chinese catalogue, and prints what is missing. FROM names a .po file of new translations.
catalogue: $(VENV)/.installed
	@$(BIN)/python -m scripts.catalogue $(FROM)

# Installs the last commit, as a wheel and from git, into clean environments.
test-install: $(VENV)/.installed
	$(BIN)/pytest -n 2 -m install

# The oldest versions that pyproject.toml allows, under the newest test tools that fit them.
test-oldest:
	$(PYTHON) -m venv --clear .venv-oldest
	.venv-oldest/bin/pip install --quiet uv
	.venv-oldest/bin/uv pip compile --quiet --resolution lowest-direct pyproject.toml -o .venv-oldest/pins.txt
	.venv-oldest/bin/pip install --quiet --constraint .venv-oldest/pins.txt --editable '.[dev]'
	touch .venv-oldest/.installed
	$(MAKE) test VENV=.venv-oldest

.venv-live/.installed: | $(VENV)/.installed
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv-live --channel conda-forge 'ollama=*=cpu*'
	$(BIN)/python -m pip install --quiet huggingface_hub
	touch $@

# ogx needs Python 3.12 or later.
.venv-ogx/.installed:
	micromamba create --quiet --yes --prefix $(CURDIR)/.venv-ogx --channel conda-forge python=3.12 pip
	.venv-ogx/bin/python -m pip install --quiet ogx==1.5.0
	touch $@

test-live: $(VENV)/.installed .venv-live/.installed .venv-ogx/.installed
	$(BIN)/pytest -s -m live

.venv-peer/.installed:
	$(PYTHON) -m venv .venv-peer
	.venv-peer/bin/pip install --quiet pydantic-evals openai gepa
	touch $@

benchmarks: $(VENV)/.installed .venv-peer/.installed
	$(BIN)/python -m benchmarks.speed .venv-peer/bin/python
	$(BIN)/python -m benchmarks.commands
	$(BIN)/python -m benchmarks.drills
	$(BIN)/python -m benchmarks.pacing
	$(BIN)/python -m benchmarks.verdicts
	$(BIN)/python -m benchmarks.nights
	$(BIN)/python -m benchmarks.ranking
	$(BIN)/python -m benchmarks.improve
	.venv-peer/bin/python -m benchmarks.peer_gepa
	$(BIN)/python -m benchmarks.corpus
	$(BIN)/python -m benchmarks.slices
	$(BIN)/python -m benchmarks.millions
	$(BIN)/python -m benchmarks.reading
	$(BIN)/python -m benchmarks.labels
	$(BIN)/python -m benchmarks.confidence
