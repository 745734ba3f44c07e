# make fuzz         every tests/fuzz/fuzz_NAME.c for FUZZ_SECONDS each; `make fuzz-NAME` runs one
# make fuzz-smoke   a short run of each from a fixed seed
# A target starts from tests/fuzz/corpus/NAME/, what seeds.py writes for it, and NAME.dict, where
# these exist. An input that fails is saved as build/fuzz/NAME-crash-*; the program replays it.
.PHONY: fuzz fuzz-smoke fuzzers

FUZZ_SECONDS ?= 600
FUZZ_SMOKE_SECONDS ?= 5
FUZZ_NAMES ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ := build/fuzz

fuzzers: | build/packages/build build/packages/fuzz
	@env -u MAKEFLAGS $(MAKE) --no-print-directory BUILD=$(FUZZ) CC=clang-22 WERROR= \
		SANITIZE=address,undefined CFLAGS='-O1 -g1 -fsanitize=fuzzer-no-link' \
		$(FUZZ_NAMES:%=$(FUZZ)/fuzz_%)

$(FUZZ)/fuzz_%: $(FUZZ)/tests/fuzz/fuzz_%.o $(FUZZ)/tests/fuzz/harness.o $(SERVER) $(LIBRARY)
	@echo "  LD $@" && $(LINK) -fsanitize=fuzzer $^ $(SERVER_LIBRARIES) $(LIBRARIES) -o $@

$(FUZZ)/seeds: tests/fuzz/seeds.py $(VENV)/test.installed $(BUILD)/seg
	@rm -rf $@ && SEGD_BUILD=$(BUILD) $(VENV)/bin/python -m tests.fuzz.seeds $@

# The target's name, the folder that gets what it finds, and libFuzzer's flags.
run_fuzzer = mkdir -p $(2) && log=$(FUZZ)/$(1).log && \
	if $(FUZZ)/fuzz_$(1) $(3) -timeout=25 -artifact_prefix=$(FUZZ)/$(1)- \
		$(addprefix -dict=,$(wildcard tests/fuzz/$(1).dict)) $(2) \
		$$(ls -d tests/fuzz/corpus/$(1) $(FUZZ)/seeds/$(1) 2>/dev/null) >$$log 2>&1; \
	then echo "$(1): $$(grep DONE $$log)"; else tail -n 60 $$log; exit 1; fi

fuzz: $(FUZZ_NAMES:%=fuzz-%)
fuzz-%: fuzzers $(FUZZ)/seeds
	@$(call run_fuzzer,$*,$(FUZZ)/found/$*,-max_total_time=$(FUZZ_SECONDS))

fuzz-smoke: $(FUZZ_NAMES:%=smoke-%)
smoke-%: fuzzers $(FUZZ)/seeds
	@rm -rf $(FUZZ)/smoke/$*
	@$(call run_fuzzer,$*,$(FUZZ)/smoke/$*,-seed=1 -max_total_time=$(FUZZ_SMOKE_SECONDS))
