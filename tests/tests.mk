.PHONY: test test-page unit e2e lint lint-c lint-scripts format bench

UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
UNIT_SUPPORT := $(BUILD)/libunit.a

$(UNIT_SUPPORT): $(call objects,$(filter-out tests/unit/test_%,$(wildcard tests/unit/*.c)))
	@rm -f $@ && $(AR) qcs $@ $^

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(SERVER) $(LIBRARY)
	@$(LINK) $^ $(SERVER_LIBRARIES) $(LIBRARIES) $$(pkg-config --libs check) -o $@

# `make unit-options` builds and runs tests/unit/test_options.c alone.
unit: $(patsubst $(BUILD)/tests/unit/test_%,unit-%,$(UNIT_TESTS))
unit-%: $(BUILD)/tests/unit/test_%
	@$<

# The Python tools, from tests/requirements/NAME.txt.
PIP_INSTALL = flock $(VENV) $(VENV)/bin/pip install --quiet --disable-pip-version-check
$(VENV)/bin/pip: | build/packages/test
	python3 -m venv $(VENV)
$(VENV)/%.installed: tests/requirements/%.txt | $(VENV)/bin/pip
	$(PIP_INSTALL) -r $<
	@touch $@
# The Cython that pydensecrf pins, and the C++ that it ships, fail from Python 3.13 on.
$(VENV)/peer.installed: tests/requirements/peer.txt $(VENV)/test.installed
	CYTHON_FORCE_REGEN=1 $(PIP_INSTALL) --no-build-isolation -r $<
	@touch $@

PAGE_TESTS := tests/e2e/test_page.py
e2e: $(PROGRAMS) $(VENV)/peer.installed
	SEGD_BUILD=$(BUILD) $(VENV)/bin/pytest $(or $(TESTS),tests/e2e --ignore $(PAGE_TESTS))

test: unit e2e

# Apart from `make test`, as a browser takes longer to install than the other tests take to run.
test-page: $(VENV)/browser.installed | build/packages/browser
	$(MAKE) e2e TESTS=$(PAGE_TESTS)

BENCH ?= $(patsubst tests/bench/bench_%.py,%,$(sort $(wildcard tests/bench/bench_*.py)))
bench: $(PROGRAMS) $(VENV)/peer.installed $(VENV)/bench.installed
	@failed=0; for name in $(BENCH); do \
		SEGD_BUILD=$(BUILD) $(VENV)/bin/python -m tests.bench.bench_$$name || failed=1; \
	done; exit $$failed

tracked = $(wildcard $(shell git ls-files --cached --others --exclude-standard $(1)))
FILES ?= $(call tracked,'*.c' '*.h')

lint: lint-c lint-scripts

lint-c: | build/packages/build build/packages/lint
	clang-format-22 --dry-run --Werror $(FILES)
	@printf '%s\n' $(filter %.c,$(FILES)) | \
		xargs -P $(shell nproc) -I {} clang-tidy-22 --quiet {} -- \
		$(LANGUAGE) $(SONAMES) -fno-caret-diagnostics

lint-scripts: $(VENV)/test.installed | build/packages/lint
	$(VENV)/bin/ruff format --check .
	$(VENV)/bin/ruff check .
	$(if $(wildcard pyproject.toml),$(VENV)/bin/mypy)
	shellcheck .ci/run $(call tracked,'*.sh')

format: $(VENV)/test.installed | build/packages/lint
	clang-format-22 -i $(FILES)
	$(VENV)/bin/ruff format .
