PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: demo test test-deep test-heavy lint bench

demo: $(VENV)/with-plot
	$(BIN)/emverify check examples/baum_welch.py
	$(BIN)/emverify check examples/baum_welch_wrong.py; test $$? -eq 1
	$(BIN)/emverify check examples/gaussian_mixture.py
	$(BIN)/emverify check examples/gaussian_mixture_wrong.py; test $$? -eq 1

test: $(VENV)/with-test
	$(BIN)/pytest -n auto

test-deep: $(VENV)/with-test
	$(BIN)/pytest -n auto --hypothesis-profile=deep

# It also needs R and Octave, from Debian (which lacks depmixS4) or from conda-forge:
#   apt-get install r-base-core octave r-cran-mclust r-cran-mixtools
#   conda install -c conda-forge r-base octave r-mclust r-mixtools r-depmixs4
test-heavy: $(VENV)/with-test $(VENV)/with-heavy
	$(BIN)/pytest -m heavy

lint: $(VENV)/with-test $(VENV)/with-lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/with-bench
	$(BIN)/python -m benchmarks $(ARGS)

$(BIN)/python:
	$(PYTHON) -m venv $(VENV)

# A stamp file for each extra of pyproject.toml that has been installed.
$(VENV)/with-%: pyproject.toml | $(BIN)/python
	$(BIN)/python -m pip install --quiet --editable ".[$*]"
	touch $@
