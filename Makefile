VERSION := 0.1.0
BUILD ?= build
PYTHON ?= /usr/bin/python3

# Packagers: point this at a folder that holds the four packages of grammars/packages.txt, unpacked.
GRAMMARS ?= build/grammars
GRAMMAR_OBJECTS_DIR ?= build/grammar-objects
RUNTIME := $(GRAMMARS)/tree-sitter/vendor/tree-sitter/lib
FETCHED := $(if $(filter build/grammars,$(GRAMMARS)),build/grammars/.fetched)

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
            -Wwrite-strings -Wno-missing-field-initializers $(WERROR)
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection $(if $(SANITIZE),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
SECTIONS := -ffunction-sections -fdata-sections
LANGUAGE := -std=c11 -D_GNU_SOURCE -DJAILEXEC_VERSION='"$(VERSION)"' -Isrc -I$(BUILD)/generated -isystem $(RUNTIME)/include
COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(SECTIONS) $(SANITIZE) $(CPPFLAGS) $(CFLAGS)
# Parts of libcap-ng, c-ares and SQLite that we never call refer to these, which would load shared libraries.
STATIC := -static-pie $(foreach name,getpwuid initgroups getservbyname getservbyport_r dlopen,-Wl,--wrap=$(name),--defsym=__wrap_$(name)=abort)
LINK = $(CC) $(if $(SANITIZE),$(SANITIZE) -pie,$(STATIC)) -Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections $(LDFLAGS)
LIBRARIES := -lseccomp -lsqlite3 -lcares -lcap-ng -linih -ljansson -lsodium -lutf8proc -lm

GENERATOR := src/jail/filter_generator.c
SOURCES := $(filter-out $(GENERATOR),$(sort $(shell find src -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o)
GRAMMAR_OBJECTS := $(GRAMMAR_OBJECTS_DIR)/runtime.o \
                   $(foreach name,bash python javascript,$(GRAMMAR_OBJECTS_DIR)/$(name)-parser.o $(GRAMMAR_OBJECTS_DIR)/$(name)-scanner.o)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
MANUAL := $(patsubst %.scd,$(BUILD)/%,$(wildcard man/*.scd))
C_FILES := $(sort $(shell find src tests scripts -name '*.[ch]'))

.PHONY: all man test test-agents test-tools unit-test lint format bench clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/jailexec

$(BUILD)/jailexec: $(OBJECTS) $(GRAMMAR_OBJECTS)
	$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c Makefile | $(FETCHED)
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/src/policy/builtin.o: $(wildcard policies/*.ini)
$(BUILD)/src/ledger/schema.o: $(wildcard src/ledger/*.sql)
$(BUILD)/src/report/page.o: src/report/page.html
$(BUILD)/src/mcp/tools.o: $(wildcard src/mcp/*.json)
$(BUILD)/src/mcp/job.o: src/mcp/run-tests.sh
$(BUILD)/src/jail/filter.o: $(BUILD)/generated/filters.inc

$(BUILD)/generated/filters.inc: $(GENERATOR) src/jail/mode_calls.h
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(WARNINGS) -o $(@D)/filter_generator $< -lseccomp
	$(@D)/filter_generator >$@

build/grammars/.fetched: grammars/packages.txt
	scripts/fetch-grammars $(@D)
	touch $@

COMPILE_GRAMMAR = mkdir -p $(@D) && $(CC) -std=c11 -D_DEFAULT_SOURCE -w $(HARDENING) $(SECTIONS) -O2 -c -o $@

$(GRAMMAR_OBJECTS_DIR)/runtime.o: $(FETCHED)
	$(COMPILE_GRAMMAR) -I$(RUNTIME)/include -I$(RUNTIME)/src $(RUNTIME)/src/lib.c

$(GRAMMAR_OBJECTS_DIR)/%-parser.o: $(FETCHED)
	$(COMPILE_GRAMMAR) $(GRAMMARS)/tree-sitter-$*/src/parser.c

$(GRAMMAR_OBJECTS_DIR)/%-scanner.o: $(FETCHED)
	$(COMPILE_GRAMMAR) $(GRAMMARS)/tree-sitter-$*/src/scanner.c

man: $(MANUAL)

$(BUILD)/man/%: man/%.scd
	@mkdir -p $(@D)
	scdoc <$< >$@

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(filter-out $(BUILD)/src/cli/%,$(OBJECTS)) $(GRAMMAR_OBJECTS)
	$(LINK) -o $@ $^ $(LIBRARIES) -lcmocka

# cmocka has no static library, so the unit tests always run under the sanitizers.
SANITIZED = $(MAKE) BUILD=build/sanitized CFLAGS='-O1 -g' SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'
PYTEST = $(PYTHON) -m pytest -q -ra -n auto -p no:cacheprovider tests

unit-test: $(UNIT_TESTS)
	set -e; for test in $^; do $$test; done

build/node/.installed: $(wildcard tests/node/*.json)
	mkdir -p $(@D) && cp $^ $(@D) && ln -sfn ../../tests/node $(@D)/scripts
	cd $(@D) && npm ci --silent --ignore-scripts --no-audit --no-fund
	touch $@

# Installing Debian's prometheus would start its server.
build/promtool:
	mkdir -p build/prometheus && cd build/prometheus && apt-get download -qq prometheus
	dpkg-deb --fsys-tarfile build/prometheus/*.deb | tar --extract --to-stdout ./usr/bin/promtool >$@
	chmod +x $@ && rm -r build/prometheus

test-tools: build/node/.installed $(if $(shell command -v promtool),,build/promtool)

test: all man test-tools $(GRAMMAR_OBJECTS)
	+$(SANITIZED) all unit-test
	JAILEXEC_BINARY=build/sanitized/jailexec $(PYTEST) -m 'not slow'
	JAILEXEC_BINARY=$(BUILD)/jailexec $(PYTEST)

# These are large, and two of them put their programs in place with install scripts.
build/agents/.installed: $(wildcard tests/agents/*.json)
	mkdir -p $(@D) && cp $^ $(@D)
	cd $(@D) && npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

test-agents: all build/agents/.installed
	JAILEXEC_BINARY=$(BUILD)/jailexec $(PYTHON) -m pytest -q -s -p no:cacheprovider tests/real_agents.py

TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

$(BUILD)/tidy/%.ok: %.c $(filter %.h,$(C_FILES)) .clang-tidy $(BUILD)/generated/filters.inc | $(FETCHED)
	clang-tidy --quiet $< -- $(LANGUAGE) 2>/dev/null
	@mkdir -p $(@D) && touch $@

lint: $(TIDY_STAMPS)
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck .ci/run src/mcp/run-tests.sh $$(grep -l '^#!/usr/bin/env bash' scripts/*)
	$(PYTHON) -m flake8 scripts tests
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy scripts/*.py

format:
	@clang-format -i $(C_FILES)

bench: all
	$(PYTHON) scripts/bench.py $(BUILD)/jailexec $(COMMANDS)

clean:
	rm -rf build

-include $(OBJECTS:.o=.d) $(UNIT_TESTS:=.d)
