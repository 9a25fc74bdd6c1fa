# Every target sets up its own environment in .venv, from requirements.txt.
PYTHON ?= python3
VENV ?= .venv
NOTEBOOKS ?= $(wildcard book/*.ipynb)

BIN := $(VENV)/bin
READY := $(VENV)/.installed
BUILD := $(BIN)/jupyter-book build . --warningiserror --keep-going
PYTEST := OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -q -n 2 --dist loadfile --nbval-current-env
TEX_PACKAGES := latexmk texlive-xetex texlive-latex-recommended texlive-latex-extra \
	texlive-fonts-recommended tex-gyre fonts-freefont-otf fonts-dejavu-core

.PHONY: help book preview pdf lab test seeds browser-test lint refresh bench pins clean

help:  ## list the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / {printf "make %-13s %s\n", $$1, $$2}' Makefile

book: $(READY)  ## execute every chapter and build the site in _build/html
	$(BUILD) --all

preview: $(READY)  ## build the site from the stored outputs
	VAREST_EXECUTE=off $(BUILD) --all

pdf: $(READY)  ## build the supplement, _build/latex/varest.pdf
	$(BUILD) --builder latex
	@latexmk -cd -quiet -xelatex -halt-on-error _build/latex/varest.tex || { \
		echo "The PDF needs XeLaTeX and its fonts. On Debian or Ubuntu:"; \
		echo "  sudo apt-get install --no-install-recommends $(TEX_PACKAGES)"; exit 1; }

lab: $(READY)  ## open the chapters in JupyterLab
	$(BIN)/jupyter-lab book

test: $(READY)  ## run the unit tests and doctests, and compare each chapter with its stored outputs
	$(PYTEST) --nbval $(NOTEBOOKS) tests varest

seeds: $(READY)  ## check that every verdict stands under three other seeds
	for seed in 1 2 3; do VAREST_SEED=$$seed $(PYTEST) --nbval-lax $(NOTEBOOKS) || exit 1; done

browser-test: $(READY)  ## open every page of the built site in Chromium
	$(BIN)/pytest -q -m browser tests/test_site.py

lint: $(READY)  ## run ruff and mypy, and validate CITATION.cff
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/check-jsonschema --builtin-schema vendor.citation-file-format \
		--default-filetype yaml CITATION.cff

refresh: $(READY)  ## execute the chapters and store their outputs (or NOTEBOOKS=book/one.ipynb)
	$(BIN)/python book/refresh.py $(NOTEBOOKS)

bench: $(READY)  ## time each call beside its peers
	$(BIN)/pip install --quiet -r benchmarks/requirements.txt
	$(BIN)/python -m benchmarks

pins:  ## rewrite requirements.txt from pyproject.toml (needs uv)
	uv pip compile pyproject.toml --extra dev --universal --python-version 3.11 \
		--fork-strategy fewest --no-header --no-annotate --quiet -o requirements.txt

clean:  ## remove what was built
	rm -rf _build

$(READY): requirements.txt pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet -r requirements.txt -e .
	touch $@
