PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
READY := $(VENV)/.ready

.PHONY: audit setup test test-slow test-external lint

audit: $(READY)
	$(BIN)/audit mutate --campaign retry-grammar

setup: $(READY)

$(READY): pyproject.toml requirements-dev.txt
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --requirement requirements-dev.txt --editable .
	touch $@

test: $(READY)
	$(BIN)/python -m pytest --numprocesses auto --dist worksteal

test-slow: $(READY)
	$(BIN)/python -m pytest -m slow

# Needs chromium, actionlint and npm on the PATH, and downloads the formats' schemas.
test-external: $(READY)
	$(BIN)/python -m pip install --quiet --requirement requirements-external.txt
	$(BIN)/python -m pytest -m external tests/formats

lint: $(READY)
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# For a quick check: make fidelity FIDELITY="compare --sample 20"
FIDELITY ?= compare

.PHONY: fidelity
fidelity: $(READY)
	$(BIN)/python -m benchmarks.fidelity $(FIDELITY)

# From the last commit, so commit first. Stamps are for whoever has checked them: see `audit attest`.
.PHONY: records
records: $(READY)
	$(BIN)/audit mutate --all-campaigns --commit HEAD --no-cache
	$(BIN)/audit report --commit HEAD
	$(BIN)/audit verify

# Each part of the harness is hunted with its own quick tests. For an estimate: SELF_AUDIT="--sample 200"
PARTS ?= mutation evidence kit

.PHONY: self-audit
self-audit: $(READY)
	status=0; for part in $(PARTS); do \
		$(BIN)/audit mutate harness/oracle_audit/$$part --fail-under 90 $(SELF_AUDIT) \
			-- tests/$$part --ignore tests/kit/test_under_pytest.py || status=$$?; \
	done; exit $$status

.PHONY: evidence
evidence: $(READY)
	mkdir -p artifacts/evidence
	$(BIN)/python -m subjects.delivery --corpus > artifacts/evidence/delivery-corpus.json
	$(BIN)/python -m subjects.delivery --seed 17 --save artifacts/evidence/delivery-seed-17.json \
		> artifacts/evidence/delivery-seed-17-report.json

# About three hours, on an idle machine. For a part: make bench BENCH="setup mutmut shared --project inflection"
BENCH ?=

.PHONY: bench
bench: $(READY)
	$(BIN)/python -m benchmarks.speed $(BENCH)
