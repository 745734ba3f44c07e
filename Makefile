# make            build/segd and build/seg
# make run        start the daemon with the shipped model
# make test       unit and end-to-end tests
# make lint       formatters, linters and type checks; FILES=... narrows the C files
# make bench      speed and accuracy beside the peers; BENCH=name runs one
# make install    under PREFIX, /usr/local by default
# SANITIZE=address,undefined or thread builds any of these in a folder of its own.

comma := ,
BUILD ?= build$(if $(SANITIZE),/$(subst $(comma),-,$(SANITIZE)))
VENV ?= build/venv
PREFIX ?= /usr/local
PORT ?= 8080
MAKEFLAGS += --jobs=$(shell nproc) --no-builtin-rules --no-print-directory

CFLAGS ?= $(if $(SANITIZE),-O1,-O2) -g1
KERNEL_FLAGS := $(if $(SANITIZE),,-O3)
WARNINGS := -Wall -Wextra -Wshadow -Wmissing-prototypes -Wvla -Wformat=2
LANGUAGE := -std=c23 -D_GNU_SOURCE -I. --embed-dir=. -pthread \
	-fvisibility=hidden -ffp-contract=fast -fno-math-errno -fno-trapping-math
SANITIZER := $(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(if $(WERROR),-Werror) $(SANITIZER) $(LATE) \
	$(CPPFLAGS) $(CFLAGS) -MMD -MP
LINK = $(CC) -pthread $(SANITIZER) $(CFLAGS) $(LDFLAGS) -Wl,--as-needed
LIBRARIES := -ljansson -lpng -ljpeg -lwebp -lwebpdemux -lexif -lisal -lm
# seg loads the last two when it needs them (core/base/late.h). The daemon has them from its start.
SERVER_LIBRARIES := -lmicrohttpd -lgnutls -Wl,--push-state,--no-as-needed -ltiff -ldnnl -Wl,--pop-state
soname = $(shell objdump -p $$($(CC) -print-file-name=$(1).so) | awk '/SONAME/ {print $$2}')
SONAMES = -DSEG_LIBTIFF='"$(call soname,libtiff)"' -DSEG_ONEDNN='"$(call soname,libdnnl)"'
$(BUILD)/proto/images/tiff_%.o: LATE = $(SONAMES)
$(BUILD)/core/net/onednn.o: LATE = $(SONAMES)

# Each *_kernels.c is compiled again for every instruction set: see core/simd/dispatch.h.
# The compiler may not be installed yet.
ISAS := $(if $(filter x86_64%,$(shell $(CC) -dumpmachine 2>/dev/null || uname -m)),avx2 avx512)
sources = $(sort $(wildcard $(1)/*.c $(1)/*/*.c))
objects = $(patsubst %.c,$(BUILD)/%.o,$(1)) \
	$(foreach isa,$(ISAS),$(patsubst %.c,$(BUILD)/%.$(isa).o,$(filter %_kernels.c,$(1))))

LIBRARY := $(BUILD)/libsegd.a
SERVER := $(BUILD)/libserver.a
PROGRAMS := $(BUILD)/segd $(BUILD)/seg

.PHONY: all compiler run install clean
.SECONDARY:
.DELETE_ON_ERROR:

all: $(PROGRAMS)

# Each list of packages is installed once, before anything that needs it.
build/packages/%: deploy/packages/%.txt
	@deploy/install-packages.sh $<
	@mkdir -p $(@D) && touch $@

compiler: | build/packages/build
	@deploy/check-compiler.sh $(CC)

define compile_rule
$(BUILD)/%$(1).o: %.c | compiler
	@mkdir -p $$(@D) && echo "  CC $$@"
	@$$(COMPILE) $(2) $$(if $$(filter %_kernels.c,$$<),$$(KERNEL_FLAGS)) -c $$< -o $$@
endef
$(eval $(call compile_rule,,))
$(foreach isa,$(ISAS),$(eval $(call compile_rule,.$(isa),@core/simd/$(isa).flags)))

$(LIBRARY): $(call objects,$(call sources,core) $(call sources,proto))
$(SERVER): $(call objects,$(filter-out server/main.c,$(call sources,server)))
$(LIBRARY) $(SERVER):
	@mkdir -p $(@D) && rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/segd: $(BUILD)/server/main.o $(SERVER) $(LIBRARY)
	@echo "  LD $@" && $(LINK) $^ $(SERVER_LIBRARIES) $(LIBRARIES) -o $@

$(BUILD)/seg: $(call objects,$(call sources,clients/cli)) $(LIBRARY)
	@echo "  LD $@" && $(LINK) $^ $(LIBRARIES) -o $@

run: all
	@echo "Try: curl -F image=@street.png 'localhost:$(PORT)/v1/segment?format=png' -o mask.png"
	@exec $(BUILD)/segd --models models --port $(PORT)

install: all
	install -D -t $(DESTDIR)$(PREFIX)/bin $(PROGRAMS)
	install -D -m 644 -t $(DESTDIR)$(PREFIX)/share/segd/models models/*.segm models/*.md

clean:
	rm -rf build

include $(wildcard tests/*.mk tests/*/*.mk clients/*/*.mk server/*.mk deploy/*.mk models/*.mk)
-include $(shell find $(addprefix $(BUILD)/,core proto server clients tests) -name '*.d' 2>/dev/null)
