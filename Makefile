PYTHON_VERSION := $(shell cat .python-version)
BIN := .venv/bin
INSTALL := $(BIN)/uv pip install --quiet --python $(BIN)/python --constraints constraints.txt

.PHONY: demo test lint figures installs benchmark constraints

demo: .venv/installed-base
	$(BIN)/harmonize apply demo -o outputs/demo --overwrite --sheet outputs/demo-sheet.png
	$(BIN)/harmonize evaluate demo outputs/demo
	$(BIN)/harmonize train data.root=demo name=demo trainer.max_steps=8
	@echo "Open outputs/demo-sheet.png to see each image before and after."

test: .venv/installed-dev
	OMP_NUM_THREADS=1 $(BIN)/pytest -q --numprocesses auto --maxprocesses 4 --dist worksteal

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

# The checks on real data, slow ones included, which print the figures in the docs.
figures: .venv/installed-dev
	$(BIN)/pytest -q -s tests/quality
	$(BIN)/pytest -q -s -m figures

installs: .venv/created
	scripts/check_installs.sh

# make benchmark LARGE=directory/of/12MP/photos SMALL=directory/of/small/images
benchmark: .venv/installed-dev
	$(BIN)/python -m scripts.benchmarks "$(LARGE)" "$(SMALL)"

# Pins the newest version of every dependency.
constraints: .venv/created
	$(BIN)/uv pip compile --quiet --upgrade --universal --extra dev --no-header --no-annotate \
		--python $(BIN)/python --output-file constraints.txt pyproject.toml

.venv/created: .python-version
	@scripts/create_venv.sh $(PYTHON_VERSION) $(PYTHON)
	touch $@

.venv/installed-base: .venv/created pyproject.toml constraints.txt
	$(INSTALL) --editable .
	touch $@

.venv/installed-dev: .venv/created pyproject.toml constraints.txt
	$(INSTALL) --editable '.[dev]'
	touch $@
