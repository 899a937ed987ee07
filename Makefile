PYTHON ?= python3
BIN := .venv/bin
READY := .venv/.installed
BENCHMARKS ?= $(filter-out measure gpu_check,$(basename $(notdir $(wildcard benchmarks/*.py))))

# opentimelineio is compiled. Without this, its build may take any other Python on the PATH.
export CMAKE_ARGS := -DPYBIND11_FINDPYTHON=ON

.PHONY: install demo test test-all lint bench gpu-check

install: $(READY)

$(READY): pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --editable ".[dev]"
	touch $@

demo: $(READY)
	$(BIN)/python train.py

test: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder -m "not thorough"

test-all: $(READY)
	$(BIN)/pytest --numprocesses 2 --dist loadfile --no-loadscope-reorder

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy src
	$(BIN)/lint-imports

bench: $(READY)
	$(BIN)/pip install --quiet --editable ".[bench]"
	for name in $(BENCHMARKS); do echo "== $$name"; $(BIN)/python -m benchmarks.$$name || exit 1; done

# It installs nothing. Without .venv, it uses the shotlab that $(PYTHON) has.
gpu-check:
	$(or $(wildcard $(BIN)/python),$(PYTHON)) -m benchmarks.gpu_check $(WEIGHTS:%=--weights %) $(DEVICE:%=--device %)
