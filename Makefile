# make              the logger, the collector and the commands in .venv/bin
# make demo         record an example and write build/demo/report.html
# make test         the suite; with SGX_SDK set, on Intel's SDK
# make test-system  the tests that need a browser, a JVM or a package build
# make test-sanitized  the native parts' tests, under ASan and UBSan
# make lint         ruff, mypy, clang-format and clang-tidy
# make benchmark    the figures of docs/performance.md

PYTHON ?= python3
BUILD ?= build
OBJECTS ?= $(BUILD)/objects
VENV := .venv
BIN := $(VENV)/bin
export PYTHON

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra $(if $(CI),-Werror)
NATIVE_CFLAGS = -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -MMD -MP $(CPPFLAGS) $(CFLAGS) $(SANITIZE)

.PHONY: all native demo test test-system test-sanitized lint benchmark clean development
all: $(VENV)/installed
	@$(MAKE) --no-print-directory native

# Each part adds its files to NATIVE_FILES.
NATIVE_FILES :=
include $(wildcard */native.mk)

native:
	@scripts/install-packages --check native
	@$(MAKE) --no-print-directory -s $(NATIVE_FILES) native-ready

.PHONY: native-ready
native-ready:
	@:

$(VENV)/installed: pyproject.toml setup.py
	@scripts/install-packages native python
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --disable-pip-version-check --editable .
	@touch $@

$(VENV)/development: $(VENV)/installed
	$(BIN)/pip install --quiet --disable-pip-version-check --editable '.[dev]'
	@touch $@

development: all $(VENV)/development
	@scripts/install-packages test

test: development
	$(BIN)/pytest -n auto

test-system: development
	@scripts/install-packages system
	$(BIN)/pytest tests/system

C_FILES = $(shell git ls-files '*.c' '*.h')

lint: development
	@scripts/install-packages lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	clang-format --dry-run --Werror $(C_FILES)

clean:
	rm -rf $(BUILD) $(VENV)
