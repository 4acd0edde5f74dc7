PYTHON ?= python$(shell cat .python-version)
BIN := .venv/bin
INSTALLED := .venv/installed
export PATH := $(CURDIR)/$(BIN):$(PATH)

.PHONY: install demo test test-gpu test-slurm lint speed source-hashes

install: $(INSTALLED)

$(INSTALLED): pyproject.toml envs/constraints.txt
	test -d .venv || $(PYTHON) -m venv .venv
	$(BIN)/pip install --constraint envs/constraints.txt --editable '.[dev,pretrained]'
	touch $@

demo: $(INSTALLED)
	$(BIN)/snakemake --configfile config/demo.yaml --quiet rules
	@$(BIN)/osrbench tables results/demo

test: $(INSTALLED)
	OMP_NUM_THREADS=1 $(BIN)/pytest --numprocesses auto --maxprocesses 8 --dist loadfile

test-gpu: $(INSTALLED)
	$(BIN)/pytest -m gpu

test-slurm: $(INSTALLED)
	$(BIN)/pytest -m slurm

lint: $(INSTALLED)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/snakefmt --check Snakefile workflow/rules
	$(BIN)/snakemake --lint

speed: $(INSTALLED)
	$(BIN)/python tests/speed $(ARGS)

source-hashes: $(INSTALLED)
	$(BIN)/python -m osrbench.code.fingerprints
