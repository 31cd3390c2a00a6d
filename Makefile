PYTHON ?= python3
BIN := .venv/bin
READY := .venv/installed

# Without cached bytecode, each start of the command would first compile the compiler.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: run test test-all lint bench clean

run: $(READY)
	$(BIN)/larva run examples/hello.ant
	$(BIN)/larva run examples/maze.ant

# Every test once, and a slice of them in the other configurations.
test: $(READY)
	$(BIN)/pytest -n auto -m "not slow" $(PYTEST_FLAGS)

# Every test on every back end and target, and the slow ones.
test-all: $(READY)
	$(BIN)/pytest -n auto --all $(PYTEST_FLAGS)

lint: $(READY)
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache
	$(BIN)/python .ci/lint_c.py

# Run times beside C, Go and .NET. docs/performance.md lists the other benchmarks.
bench: $(READY)
	$(BIN)/python benchmarks/run_time.py

clean:
	rm -rf .venv build dist .*_cache src/*.egg-info

$(READY): pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --disable-pip-version-check --editable ".[dev]"
	touch $@
