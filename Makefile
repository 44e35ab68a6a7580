PYTHON ?= python3
VENV ?= .venv
export PATH := $(abspath $(VENV))/bin:$(CURDIR)/.tools/conda/bin:$(PATH)
BIN := $(abspath $(VENV))/bin
PYTEST = $(BIN)/pytest --numprocesses auto --maxprocesses 4 --dist loadgroup $(PYTEST_FLAGS)
# Without bytecode, each of the many processes that the tests start would compile the project again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: demo test test-postgres lint models bench docs tools

demo: $(VENV)/installed  ## Play the story against the simulator, then keep serving its pages
	$(BIN)/lamplighter demo $(DEMO_FLAGS)

test: $(VENV)/installed tools  ## Run every test, the stories on SQLite
	$(PYTEST) -m "not postgres_story"

test-postgres: $(VENV)/installed tools  ## Run the stories again on PostgreSQL
	$(PYTEST) -m postgres_story

lint: $(VENV)/installed  ## Check style, types and the direction of imports
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

models: $(VENV)/installed tools  ## Compile and run the three models; about 20 minutes of one core
	$(BIN)/lamplighter backends run --suite models --target arm-tosa-int,arm-ethos-u55,arm-vgf-int \
		--timeout 3600 --out backend-results

bench: $(VENV)/installed tools  ## Measure; run it on an idle machine
	status=0; for name in service logs dashboard backends; do \
		$(BIN)/python -m benchmarks.$$name || status=1; \
	done; exit $$status

docs: $(VENV)/installed  ## Rewrite the generated parts of docs/
	$(BIN)/python -m scripts.generate_docs

tools:
	scripts/install-tools.sh

# torch goes first, so that nothing else pulls in another build of it.
$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --upgrade pip
	$(BIN)/pip install --quiet torch==2.13.0
	$(BIN)/pip install --quiet --editable '.[backends,postgres,dev]'
	touch $@
