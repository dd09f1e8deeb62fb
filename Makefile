PYTHON ?= python3
BIN := .venv/bin
BENCH ?= lab cost observing paired advice own_data search queries upgrade machine guest bisect commits checkpoints configure why import dashboard disks shutdown
READY := .venv/.installed

# Ansible refuses to start in a locale that is not UTF-8.
ANSIBLE_ENV := LC_ALL=C.UTF-8 PATH="$(CURDIR)/$(BIN):$$PATH"

# Without its bytecode, each of the tests' hundreds of commands would compile pgdyno again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: setup demo lint test test-slow test-packages bench docs lock

setup: $(READY)

$(READY): pyproject.toml requirements.lock
	@$(PYTHON) -c 'import sys; sys.exit(sys.version_info < (3, 11))' || \
		{ echo "pgdyno needs Python 3.11 or later. Name one: make PYTHON=python3.11"; exit 1; }
	@$(PYTHON) -c 'import ensurepip' 2>/dev/null || \
		{ [ "$$(id -u)" = 0 ] && apt-get update -qq && apt-get install -y -qq python3-venv; } || \
		{ echo "Python cannot make a virtual environment. Install the system package python3-venv."; exit 1; }
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements.lock
	$(BIN)/pip install --quiet --no-deps --editable .
	@touch $@

demo: $(READY)
	$(BIN)/pgdyno run benchmarks/demo.yml
	@mkdir -p build
	$(BIN)/pgdyno export demo --format conf > build/demo.conf
	$(BIN)/pgdyno export demo --format sql > build/demo.sql
	@echo
	@echo "That answer is about TPC-H on this machine. docs/queries.md shows how to ask it of your own database."
	@echo "The migration is in build/demo.sql, and the settings for a whole server are in build/demo.conf."
	@echo "For the dashboard, run $(BIN)/pgdyno serve and open the link that it prints."

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/mypy --config-file= --strict --explicit-package-bases --cache-dir=.mypy_cache/plugins \
		--ignore-missing-imports --allow-subclassing-any plugins
	$(BIN)/lint-imports
	$(ANSIBLE_ENV) ansible-lint --offline </dev/null

test-packages: $(READY)
	$(ANSIBLE_ENV) ansible-playbook tests/packages.yml -e suite=$(SUITE) </dev/null

test: SUITE = quick
test: lint test-packages
	$(BIN)/pytest --numprocesses=4 --dist=loadgroup

test-slow: SUITE = slow
test-slow: test-packages
	$(BIN)/pytest -m slow

bench: SUITE = slow
bench: test-packages
	set -e; for name in $(BENCH); do PYTHONPATH=tests/support:tests/engine $(BIN)/python tests/bench/bench_$$name.py; done

docs: $(READY)
	$(BIN)/python tests/support/reference.py

# Needs uv.
lock:
	uv pip compile pyproject.toml --quiet --extra dev --universal --python-version 3.11 \
		--no-header --no-annotate --output-file requirements.lock
