PYTHON ?= python3
BIN := .venv/bin
DEMO_EXAMPLES ?= 100
TEST_WORKERS ?= auto

.PHONY: demo demo-normal demo-siwcon test lint leaderboard wheel transformers5 install resources lock
.DEFAULT_GOAL := demo

DEMO_THREADS = $$(( ($$(getconf _NPROCESSORS_ONLN) + 1) / 2 ))
DEMO_EVAL = --attacks all -n $(DEMO_EXAMPLES) --out results/demo --json >/dev/null
train_and_attack = export OMP_NUM_THREADS=$(DEMO_THREADS) && \
	$(BIN)/ta-defense train --recipe $(1) --out runs/demo-$(1) --overwrite && \
	$(BIN)/ta-defense eval runs/demo-$(1) $(DEMO_EVAL)

# A word model keeps only one core busy, so the two go side by side, and the quicker one quietly.
demo-normal:
	log=$$( ($(call train_and_attack,normal)) 2>&1 ) || { echo "$$log"; exit 1; }

demo-siwcon:
	$(call train_and_attack,siwcon)

# The last `eval` reuses the attacks, and tries on each model the texts that broke the other.
demo: resources
	$(MAKE) --no-print-directory --jobs 2 demo-normal demo-siwcon
	$(BIN)/ta-defense eval runs/demo-normal runs/demo-siwcon $(DEMO_EVAL)
	$(BIN)/ta-defense leaderboard results/demo
	$(BIN)/ta-defense leaderboard results/demo --format html --examples 5 --out results/demo/index.html

# Each worker has one thread, and imports and trains for itself, so more than four gain little.
test: resources .venv/reference/.installed
	OMP_NUM_THREADS=1 TOKENIZERS_PARALLELISM=false \
	$(BIN)/pytest --numprocesses $(TEST_WORKERS) --maxprocesses 4 --dist worksteal

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports --no-cache

# Writes the tables and the page that come from the records in leaderboard/.
leaderboard: resources
	$(BIN)/python benchmarks/publish.py

# Installs the wheel in a temporary $env, which borrows only the dependencies from .venv.
install_wheel = rm -rf dist && $(BIN)/pip wheel --quiet --no-deps --wheel-dir dist . && \
	env=$$(mktemp -d) && trap 'rm -rf "$$env"' EXIT && $(PYTHON) -m venv "$$env" && \
	"$$env/bin/pip" install --quiet --no-deps dist/*.whl $$(grep ^textattack== requirements/dev.txt) && \
	echo "$(CURDIR)"/.venv/lib/python*/site-packages \
		>"$$(echo "$$env"/lib/python*/site-packages)/borrowed.pth"

wheel: resources
	$(install_wheel) && .ci/check-install "$$env"

# Moves such an environment to transformers 5, as docs/guides/install.md says.
transformers5: resources
	$(install_wheel) && \
	"$$env/bin/pip" install --quiet --no-compile --no-warn-conflicts ./without-flair \
		--constraint requirements/transformers5.txt && \
	.ci/check-install "$$env" && $(BIN)/python .ci/check-exports.py "$$env"

install: .venv/.installed

.venv/.installed: pyproject.toml requirements/dev.txt
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --requirement requirements/dev.txt --editable '.[dev]'
	touch $@

# One test needs TensorFlow. It stays out of site-packages, where it would slow every import.
.venv/reference/.installed: requirements/reference.txt | install
	rm -rf .venv/reference
	$(BIN)/pip install --quiet --no-deps --target .venv/reference --requirement $<
	touch $@

# conda-forge's copy of NLTK's data serves machines that cannot reach NLTK's own server.
resources: install
	@if command -v micromamba >/dev/null && ! $(BIN)/python -c \
		'from ta_defense.resources.nltk_data import has_nltk_data; exit(not has_nltk_data())'; then \
		scratch=$$(mktemp -d) && trap 'rm -rf "$$scratch"' EXIT && \
		echo "Fetching NLTK's data from conda-forge" && \
		micromamba create --yes --quiet --no-deps --channel conda-forge \
			--root-prefix "$$scratch/root" --prefix "$$scratch/env" nltk_data && \
		$(BIN)/ta-defense setup --resources portable --from "$$scratch/env/lib/nltk_data"; \
	else \
		$(BIN)/ta-defense setup --resources portable; \
	fi

# Pins what .venv holds now. PyTorch's build and its GPU libraries are left to each machine.
lock:
	{ echo '# The versions that development and CI use. Written by `make lock`.'; \
	  $(BIN)/pip freeze --exclude-editable | grep -viE '^(nvidia-|cuda-|triton)' | sed 's/+.*//'; \
	} > requirements/dev.txt
