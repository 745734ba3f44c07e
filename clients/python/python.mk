# make python     the package's library, in place, so that PYTHONPATH=clients/python imports segd
# make wheel      dist/segd-*.whl
.PHONY: python wheel test-wheel

PYTHON_LIBRARY := clients/python/segd/libsegd.so
PYTHON_SOURCES := $(wildcard $(patsubst %,core/%/*.c,base simd image crf refine discrete))
export PYTHONPATH := $(CURDIR)/clients/python

e2e bench: python

ifdef SANITIZE
# Python cannot load a sanitized library.
python:
	@$(MAKE) SANITIZE= python
else
python: $(PYTHON_LIBRARY)
$(BUILD)/core/%.o $(BUILD)/clients/python/%.o: LANGUAGE += -fPIC
$(PYTHON_LIBRARY): $(call objects,$(call sources,clients/python) $(PYTHON_SOURCES))
	@echo "  LD $@" && $(LINK) -shared -Wl,--no-undefined $^ -lm -o $@
endif

wheel: | $(VENV)/bin/pip
	$(VENV)/bin/pip wheel --no-deps --wheel-dir dist .

# Installs from a wheel and from this repository's git URL, each outside the checkout.
test-wheel: $(VENV)/test.installed
	clients/python/test-install.sh $(VENV)/bin/python
