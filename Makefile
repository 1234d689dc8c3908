PYTHON ?= python3
VENV ?= .venv
PEERS ?= $(VENV)/peers
UPLIFT_PEERS ?= $(VENV)/uplift-peers
BIN := $(VENV)/$(if $(filter Windows_NT,$(OS)),Scripts,bin)

.PHONY: run test lint bench

run: $(VENV)/.has-requirements
	$(BIN)/python train.py $(ARGS)

# The tests start many processes, which should not each compile the engine.
test: $(VENV)/.has-test
	$(BIN)/python -m compileall -q modeling
	$(BIN)/python -m pytest -q -n auto --maxprocesses 4 --dist loadgroup $(ARGS)

lint: $(VENV)/.has-lint $(VENV)/.has-bench
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: $(VENV)/.has-bench $(PEERS)/.has-autogluon $(UPLIFT_PEERS)/.has-peers
	$(BIN)/python -m benchmarks.accuracy --list judging --peer-python $(PEERS)/$(notdir $(BIN))/python
	$(BIN)/python -m benchmarks.accuracy --loop --peer-python $(PEERS)/$(notdir $(BIN))/python
	$(BIN)/python -m benchmarks.bootstrap
	$(BIN)/python -m benchmarks.search
	$(BIN)/python -m benchmarks.race
	$(BIN)/python -m benchmarks.daily_loop
	$(BIN)/python -m benchmarks.experiments --peer-python $(UPLIFT_PEERS)/$(notdir $(BIN))/python
	$(BIN)/python -m benchmarks.growth
	$(BIN)/python -m benchmarks.reasons
	$(BIN)/python -m benchmarks.scorecard
	$(BIN)/python -m benchmarks.serving
	$(BIN)/python -m benchmarks.validity

$(VENV)/pyvenv.cfg:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.has-requirements: requirements.txt | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -r requirements.txt
	@echo installed > $@

# AutoGluon pins its own versions, so it gets an environment of its own.
$(PEERS)/.has-autogluon: | $(VENV)/pyvenv.cfg
	$(PYTHON) -m venv $(PEERS)
	$(PEERS)/$(notdir $(BIN))/python -m pip install -q "autogluon.tabular[lightgbm,catboost,xgboost]"
	@echo installed > $@

$(UPLIFT_PEERS)/.has-peers: | $(VENV)/pyvenv.cfg
	$(PYTHON) -m venv $(UPLIFT_PEERS)
	$(UPLIFT_PEERS)/$(notdir $(BIN))/python -m pip install -q causalml econml pyarrow
	@echo installed > $@

# One stamp for each extra in pyproject.toml.
$(VENV)/.has-%: requirements.txt pyproject.toml | $(VENV)/pyvenv.cfg
	$(BIN)/python -m pip install -q -e ".[$*]"
	@echo installed > $@
