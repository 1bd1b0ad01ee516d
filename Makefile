PYTHON ?= python3
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)
export DVC_NO_ANALYTICS := 1

.PHONY: run test lint reference

run: .venv/.installed
	@test -e .git || git init --quiet
	"$(BIN)/dvc" repro

test: .venv/.installed-dev
	OMP_NUM_THREADS=1 "$(BIN)/pytest" --numprocesses 2 --dist worksteal

lint: .venv/.installed-dev
	"$(BIN)/ruff" check
	"$(BIN)/ruff" format --check
	"$(BIN)/mypy"

reference: .venv/.installed
	"$(BIN)/python" tests/docs/reference.py

.venv/pyvenv.cfg:
	$(PYTHON) -m venv .venv

.venv/.installed: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	"$(BIN)/pip" install --constraint constraints.txt --editable .
	touch $@

.venv/.installed-dev: pyproject.toml constraints.txt | .venv/pyvenv.cfg
	"$(BIN)/pip" install --constraint constraints.txt --editable ".[dev,ray,s3]"
	touch $@ .venv/.installed
