PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(CURDIR)/.tools/conda/bin:$(PATH)
BIN := $(abspath $(VENV))/bin
PYTEST = $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup $(PYTEST_FLAGS)
# Without bytecode, each of the many processes that the tests start would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

INSTALL = $(BIN)/pip install --quiet --constraint constraints.txt
# An environment that has everything serves the quick tests too.
LIGHT = $(or $(wildcard $(VENV)/installed),$(VENV)/installed-light)

.PHONY: demo test test-fast test-postgres lint models bench docs lock install tools

demo: $(VENV)/installed  ## Play the story against the simulator, then keep serving its pages
	$(BIN)/lamplighter demo $(DEMO_FLAGS)

test: $(VENV)/installed tools  ## Run every test, the stories on SQLite
	$(PYTEST) -m "not postgres_story"

test-fast: $(LIGHT)  ## Run the quick tests; they need no torch, browser or database server
	scripts/install-tools.sh --light
	$(PYTEST) -m "not (backends or postgres or slow)" --without-postgres --stories-per-file 2 \
		--ignore tests/dashboard/test_browser.py

test-postgres: $(VENV)/installed tools  ## Run the stories again on PostgreSQL
	$(PYTEST) -m postgres_story

lint: $(VENV)/installed  ## Check style, types, the direction of imports, and that what is released works
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python -m scripts.compatibility

models: $(VENV)/installed tools  ## Compile and run the three models; about 20 minutes of one core
	$(BIN)/lamplighter backends run --suite models --target arm-tosa-int,arm-ethos-u55,arm-vgf-int \
		--timeout 3600 --out backend-results

bench: $(VENV)/installed tools  ## Measure; run it on an idle machine
	status=0; for name in service logs verdicts dashboard backends; do \
		$(BIN)/python -m benchmarks.$$name || status=1; \
	done; exit $$status

docs: $(VENV)/installed  ## Rewrite the generated parts of docs/
	$(BIN)/python -m scripts.generate_docs

lock: $(VENV)/installed  ## Pin what is installed, after a change to the dependencies
	$(BIN)/python -m scripts.lock
	$(BIN)/python -m scripts.lock_action

install: $(VENV)/installed tools  ## Install all that the tests need

tools:
	scripts/install-tools.sh

# torch goes first, so that nothing else pulls in another build of it.
$(VENV)/installed: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) torch==2.13.0
	$(INSTALL) --editable '.[backends,postgres,dev]'
	touch $@

$(VENV)/installed-light: pyproject.toml constraints.txt | $(VENV)/pyvenv.cfg
	$(INSTALL) --editable '.[postgres,test]'
	touch $@

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv --upgrade-deps $(VENV) || { rm -f $@; false; }
