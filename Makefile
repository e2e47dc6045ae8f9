VERSION := 0.1.0
# The day of this version, 2026-12-25. It dates the manual and the archives, with or without git.
export SOURCE_DATE_EPOCH ?= 1798156800
PREFIX ?= /usr/local
MAINTAINER ?= the jailexec project

# CROSS=aarch64-linux-gnu builds for another machine. RUN_TARGET runs its programs on this one.
ifdef CROSS
BUILD ?= build/$(CROSS)
GRAMMAR_OBJECTS_DIR ?= $(BUILD)/grammar-objects
CC := $(CROSS)-gcc
STRIP ?= $(CROSS)-strip
RUN_TARGET ?= qemu-$(firstword $(subst -, ,$(CROSS)))
SYSROOT ?= build/sysroot/$(CROSS)
SYSROOT_FLAGS := -isystem $(SYSROOT)/usr/include -isystem $(SYSROOT)/usr/include/$(CROSS)
SYSROOT_LIBRARIES := -L$(SYSROOT)/usr/lib/$(CROSS)
SYSROOT_FETCHED := $(if $(filter build/sysroot/%,$(SYSROOT)),$(SYSROOT)/.fetched)
endif

STRIP ?= strip
BUILD ?= build
PYTHON ?= /usr/bin/python3

# Packagers: point this at a folder that holds the four packages of grammars/packages.txt, unpacked.
GRAMMARS ?= build/grammars
GRAMMAR_OBJECTS_DIR ?= build/grammar-objects
RUNTIME := $(GRAMMARS)/tree-sitter/vendor/tree-sitter/lib
FETCHED := $(if $(filter build/grammars,$(GRAMMARS)),build/grammars/.fetched)

# llhttp comes as source, the same for every target. These are the folders of Debian's package.
LLHTTP ?= /usr/share/llhttp
LLHTTP_INCLUDE ?= /usr/share/include/llhttp

CFLAGS ?= -O2 -g
WARNINGS := -Wall -Wextra -Wshadow -Wconversion -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes -Wvla \
            -Wwrite-strings -Wno-missing-field-initializers $(WERROR)
HARDENING := -fPIE -fstack-protector-strong -fstack-clash-protection $(if $(SANITIZE),,-U_FORTIFY_SOURCE -D_FORTIFY_SOURCE=2)
SECTIONS := -ffunction-sections -fdata-sections
RELATIVE_PATHS := -ffile-prefix-map="$$PWD"=. -ffile-prefix-map=$(GRAMMARS)=build/grammars \
                  -ffile-prefix-map=$(LLHTTP)=llhttp -ffile-prefix-map=$(LLHTTP_INCLUDE)=llhttp
LANGUAGE := -std=c11 -D_GNU_SOURCE -DJAILEXEC_VERSION='"$(VERSION)"' -Isrc -I$(BUILD)/generated -isystem $(RUNTIME)/include \
            -isystem $(LLHTTP_INCLUDE) -DLLHTTP_STRICT_MODE=1
COMPILE = $(CC) $(LANGUAGE) $(SYSROOT_FLAGS) $(WARNINGS) $(HARDENING) $(SECTIONS) $(RELATIVE_PATHS) $(SANITIZE) $(CPPFLAGS) $(CFLAGS)
# Parts of c-ares, OpenSSL, SQLite and libcap-ng that we never call refer to these, which would load shared libraries.
NEVER_CALLED := getservbyname getservbyport_r dlopen getpwuid initgroups getaddrinfo freeaddrinfo getnameinfo \
                gethostbyname
STATIC := -static-pie -Wl,--wrap=_dl_relocate_static_pie,--wrap=iconv_open \
          $(foreach name,$(NEVER_CALLED),-Wl,--wrap=$(name),--defsym=__wrap_$(name)=abort)
LINK = $(CC) $(if $(SANITIZE),$(SANITIZE) -pie,$(STATIC)) -Wl,-z,relro,-z,now,-z,noexecstack,--gc-sections,--build-id \
       -Wl,-T,src/base/relocation.ld $(LDFLAGS) $(SYSROOT_LIBRARIES)
LIBRARIES := -lseccomp -lcap-ng -lsqlite3 -lcares -lssl -lcrypto -linih -ljansson -lmd -lsodium -lutf8proc \
             -larchive -lzstd -lz -lm

GENERATOR := $(wildcard src/jail/generator/*)
SOURCES := $(filter-out $(GENERATOR) src/policy/generator.c,$(sort $(shell find src -name '*.c')))
OBJECTS := $(SOURCES:%.c=$(BUILD)/%.o) $(foreach name,api http llhttp,$(BUILD)/llhttp/$(name).o)
GRAMMAR_OBJECTS := $(GRAMMAR_OBJECTS_DIR)/runtime.o \
                   $(foreach name,bash python javascript,$(GRAMMAR_OBJECTS_DIR)/$(name)-parser.o $(GRAMMAR_OBJECTS_DIR)/$(name)-scanner.o)
UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(wildcard tests/unit/test_*.c))
MANUAL := $(patsubst %.scd,$(BUILD)/%,$(wildcard man/*.scd))
INSTALLED := $(BUILD)/jailexec $(MANUAL) $(BUILD)/completions/jailexec.bash $(BUILD)/completions/jailexec.zsh \
             $(BUILD)/licences/NOTICE
C_FILES := $(sort $(shell find src tests scripts -name '*.[ch]'))

.PHONY: all man installable install dist deb test test-programs test-sanitized test-release test-vm test-vm-short \
        test-agents test-tools test-images test-dependencies unit-test lint format bench soak clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(BUILD)/jailexec

$(BUILD)/jailexec: $(OBJECTS) $(GRAMMAR_OBJECTS)
	$(LINK) -Wl,-Map=$@.map -o $@ $^ $(LIBRARIES)

$(BUILD)/%.o: %.c Makefile | $(FETCHED) $(SYSROOT_FETCHED)
	@mkdir -p $(@D)
	$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/llhttp/%.o: $(LLHTTP)/%.c $(LLHTTP_INCLUDE)/llhttp.h Makefile | $(SYSROOT_FETCHED)
	@mkdir -p $(@D)
	$(COMPILE) -w -c -o $@ $<

$(BUILD)/src/policy/builtin.o $(BUILD)/tidy/src/policy/builtin.ok: $(BUILD)/generated/profiles.inc
$(BUILD)/src/base/relocation.o: src/base/relocation.ld
$(BUILD)/src/policy/task.o: policies/agents.ini
$(BUILD)/src/audit/ledger/schema.o: $(wildcard src/audit/ledger/*.sql)
$(BUILD)/src/store/database.o: src/store/schema.sql
$(BUILD)/src/audit/report/page.o: src/audit/report/page.html
$(BUILD)/src/mcp/tools.o: $(wildcard src/mcp/*.json)
$(BUILD)/src/mcp/job.o: src/mcp/run-tests.sh
$(BUILD)/src/plan/drivers.o: $(wildcard src/plan/drivers/*.*)
$(BUILD)/src/jail/filter.o: $(BUILD)/generated/filters.inc

# The generator is a program of the target, so that it has the target's system calls and constants.
$(BUILD)/generated/filters.inc: $(GENERATOR) src/jail/syscalls.c src/jail/syscalls.h | $(SYSROOT_FETCHED)
	@mkdir -p $(@D)
	$(CC) $(LANGUAGE) $(SYSROOT_FLAGS) $(WARNINGS) $(CPPFLAGS) -static $(LDFLAGS) $(SYSROOT_LIBRARIES) \
	    -o $(@D)/filter_generator $(filter %.c,$^) -lseccomp
	$(RUN_TARGET) $(@D)/filter_generator >$@

# So is this one, so that it has the target's struct layout.
$(BUILD)/generated/profile_generator: $(BUILD)/src/policy/generator.o \
        $(filter-out %/policy/builtin.o,$(filter $(BUILD)/src/base/% $(BUILD)/src/policy/%,$(OBJECTS)))
	@mkdir -p $(@D)
	$(LINK) -o $@ $^ $(LIBRARIES)

$(BUILD)/generated/profiles.inc: $(BUILD)/generated/profile_generator $(wildcard policies/*.ini)
	$(RUN_TARGET) $< >$@

build/grammars/.fetched: grammars/packages.txt
	scripts/fetch-grammars $(@D)
	touch $@

build/sysroot/%/.fetched: Makefile
	scripts/packaging/unpack-debs $(@D) bookworm "$$(dpkg-architecture -t $* -q DEB_HOST_ARCH 2>/dev/null)" \
	    libc-ares-dev libcap-ng-dev libinih-dev libjansson-dev libmd-dev libseccomp-dev libsodium-dev \
	    libsqlite3-dev libssl-dev libutf8proc-dev libarchive-dev libzstd-dev zlib1g-dev
	touch $@

COMPILE_GRAMMAR = mkdir -p $(@D) && $(CC) -std=c11 -D_DEFAULT_SOURCE -w $(HARDENING) $(SECTIONS) $(RELATIVE_PATHS) -O2 -c -o $@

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

$(BUILD)/man/jailexec-syscalls.7: man/jailexec-syscalls.7.scd $(BUILD)/generated/filters.inc
	@mkdir -p $(@D)
	$(RUN_TARGET) $(BUILD)/generated/filter_generator manual >$@.lists
	cat $< $@.lists | scdoc >$@ && rm $@.lists

$(BUILD)/completions/jailexec.%: scripts/packaging/completion.% scripts/packaging/completions.py $(BUILD)/jailexec
	@mkdir -p $(@D)
	$(RUN_TARGET) $(BUILD)/jailexec help all | $(PYTHON) scripts/packaging/completions.py $< >$@

$(BUILD)/licences/NOTICE: scripts/packaging/licences.py LICENSE $(BUILD)/jailexec
	$(PYTHON) $< $(BUILD)/jailexec.map $(GRAMMARS) $(LLHTTP) $(@D) $(SYSROOT)

installable: $(INSTALLED)

install: installable
	scripts/packaging/install $(BUILD) '$(DESTDIR)' '$(PREFIX)'

dist: build/grammars/.fetched
	@mkdir -p $(BUILD)
	scripts/packaging/make-dist $(BUILD)/jailexec-$(VERSION).tar.gz

deb: installable
	CC='$(CC)' STRIP='$(STRIP)' scripts/packaging/make-deb $(BUILD) $(VERSION) '$(MAINTAINER)'

npm: $(BUILD)/licences/NOTICE build/node/.installed
	CC='$(CC)' STRIP='$(STRIP)' scripts/packaging/make-npm $(BUILD) $(VERSION)

.PHONY: wheel
wheel: $(BUILD)/licences/NOTICE
	$(PYTHON) scripts/packaging/make_wheel.py $(BUILD) $(VERSION) "$$($(CC) -dumpmachine)" '$(STRIP)'

$(BUILD)/tests/unit/test_%: $(BUILD)/tests/unit/test_%.o $(filter-out $(BUILD)/src/cli/%,$(OBJECTS)) $(GRAMMAR_OBJECTS)
	$(LINK) -o $@ $^ $(LIBRARIES) -lcmocka

# cmocka has no static library, so the unit tests always run under the sanitizers.
SANITIZED = $(MAKE) BUILD=build/sanitized CFLAGS='-O1 -g' SANITIZE='-fsanitize=address,undefined -fno-sanitize-recover=all'
# Tests often wait, so each core gets two workers. loadgroup deals them out one by one; the default deals long runs of
# tests, and leaves one worker with minutes of slow ones at the end.
WORKERS ?= $(shell echo $$((2 * $$(nproc))))
PYTEST = $(PYTHON) -m pytest -q -ra -n $(WORKERS) --dist loadgroup -p no:cacheprovider tests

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

test-dependencies: build/node/.installed $(if $(shell command -v promtool),,build/promtool)

# Each role of this one tries what it has no right to. Nothing installs or packs it.
$(BUILD)/tests/jailexec-probed: $(BUILD)/tests/probed/probed.o $(OBJECTS) $(GRAMMAR_OBJECTS)
	$(LINK) -Wl,--wrap=role_enter_filter,--wrap=init_serve -o $@ $^ $(LIBRARIES)

test-programs: installable test-dependencies $(BUILD)/tests/jailexec-probed
	+$(SANITIZED) all build/sanitized/tests/jailexec-probed

test: test-programs
	+$(SANITIZED) unit-test fuzz-replay
	JAILEXEC_BINARY=build/sanitized/jailexec $(PYTEST) -m 'not slow' --sample
	JAILEXEC_BINARY=$(BUILD)/jailexec $(PYTEST)

test-sanitized: test-programs
	JAILEXEC_BINARY=build/sanitized/jailexec $(PYTEST) -m 'not slow'

# For qemu-user, which has no seccomp. Nothing installs or packs this.
$(BUILD)/tests/jailexec-unconfined: $(BUILD)/tests/emulated/unconfined.o $(OBJECTS) $(GRAMMAR_OBJECTS)
	$(LINK) -Wl,--wrap=enter_role_filter,--wrap=execve -o $@ $^ $(LIBRARIES)

# One parser from before the userns rule and one from after, each with the C library that it needs.
APPARMOR_bookworm := 3.0
APPARMOR_trixie := 4.1

build/apparmor/%/.fetched:
	scripts/packaging/unpack-debs $(@D) $* "$$(dpkg --print-architecture)" 'apparmor=$(APPARMOR_$*).*' libc6
	touch $@

test-release: installable build/apparmor/bookworm/.fetched build/apparmor/trixie/.fetched
	JAILEXEC_BINARY=$(BUILD)/jailexec $(PYTHON) -m pytest -q -ra -p no:cacheprovider tests/release.py

soak: all
	JAILEXEC_BINARY=$(BUILD)/jailexec $(PYTHON) -m pytest -q -s -p no:cacheprovider tests/soak.py tests/soak_sessions.py
	JAILEXEC_BINARY=$(BUILD)/jailexec MODEL_SEEDS=6 $(PYTEST)/test_sandbox_model.py

test-vm: all $(BUILD)/tests/jailexec-probed
	scripts/vm/run $(BUILD)/jailexec

test-vm-short: all
	grep '^tests/' scripts/vm/short-set | xargs -d '\n' scripts/vm/run $(BUILD)/jailexec --no-skips

# These are large, and two of them put their programs in place with install scripts.
build/agents/.installed: $(wildcard tests/agents/*.json)
	mkdir -p $(@D) && cp $^ $(@D)
	cd $(@D) && npm install --silent --no-package-lock --no-audit --no-fund
	touch $@

test-agents: all build/agents/.installed
	JAILEXEC_BINARY=$(BUILD)/jailexec $(PYTHON) -m pytest -q -s -p no:cacheprovider tests/real_agents.py

RAY_PACKAGES := ray-core=2.54.0 python=3.13

build/ray/.installed:
	@command -v micromamba >/dev/null || { echo 'test-ray needs micromamba, to install Ray from conda-forge' >&2; exit 1; }
	micromamba create --quiet --yes --no-rc --prefix '$(abspath $(@D))' --override-channels --channel conda-forge $(RAY_PACKAGES)
	touch $@

# Ray opens ports with no password, so it gets a network of its own. PROGRAMS=file.jsonl is the batch to run.
.PHONY: test-ray
test-ray: wheel build/ray/.installed
	JAILEXEC_BINARY=$(BUILD)/jailexec unshare --net $$([ "$$(id -u)" = 0 ] || echo --map-current-user --keep-caps) sh -ec \
	    'ip link set lo up; exec setpriv --ambient-caps=-all $(PYTHON) -m pytest -q -s -p no:cacheprovider tests/real_ray.py'

build/frameworks/.installed: $(wildcard tests/frameworks/*.json)
	mkdir -p $(@D) && cp $^ $(@D)
	cd $(@D) && npm ci --silent --ignore-scripts --no-audit --no-fund
	touch $@

# The source is copied to where TypeScript finds the frameworks.
lint-adapters: build/frameworks/.installed build/node/.installed
	rm -rf build/frameworks/source && cp -r src/clients/node build/frameworks/source
	$(TSC) --project build/frameworks/source --noEmit

test-frameworks: all lint-adapters
	JAILEXEC_BINARY=$(BUILD)/jailexec $(PYTHON) -m pytest -q -ra -p no:cacheprovider --tb=short tests/real_frameworks.py

build/images/.built: tests/tools/build-images
	$< $(@D)
	touch $@

test-images: all build/images/.built
	JAILEXEC_BINARY=$(BUILD)/jailexec $(PYTHON) -m pytest -q -ra -n $$(nproc) -p no:cacheprovider tests/real_images.py

# CALLER=root runs the programs as root. ONLY=tmux chooses among them.
test-tools: all
	tests/tools/install build/servers
	JAILEXEC_BINARY=$(BUILD)/jailexec CALLER=$(CALLER) $(PYTHON) -m pytest -q -ra -n $$(nproc) --dist loadgroup \
	    -p no:cacheprovider --tb=short tests/real_tools.py -k '$(ONLY)'
	$(if $(ONLY),,JAILEXEC_BINARY=$(BUILD)/jailexec $(PYTHON) tests/cpython.py)

# The analyzer's budget of steps for one function. Loops over strings use up any budget, and clang's own, 225000,
# takes three times as long.
TIDY_STEPS ?= 75000
TIDY_STAMPS := $(patsubst %.c,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

$(BUILD)/tidy/%.ok: %.c $(filter %.h,$(C_FILES)) .clang-tidy $(BUILD)/generated/filters.inc | $(FETCHED)
	GLIBC_TUNABLES=glibc.malloc.hugetlb=1 clang-tidy --quiet $< -- $(LANGUAGE) \
	    -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_STEPS) 2>/dev/null
	@mkdir -p $(@D) && touch $@

.PHONY: npm lint-node lint-adapters test-frameworks
TSC := build/node/node_modules/.bin/tsc --typeRoots build/node/node_modules/@types

# The adapters' types need their frameworks, so lint-adapters checks those.
lint-node: build/node/.installed
	$(TSC) --project src/clients/node/tsconfig.client.json
	build/node/node_modules/.bin/oxlint --deny-warnings src/clients/node tests/node tests/frameworks

lint: $(TIDY_STAMPS) lint-node
	clang-format --dry-run --Werror $(C_FILES)
	shellcheck .ci/run src/mcp/run-tests.sh src/plan/drivers/shell_driver.bash tests/tools/install \
	    tests/tools/build-images scripts/packaging/completion.bash \
	    $$(grep -rlE '^#!(/usr/bin/env bash|/bin/sh)' scripts)
	$(PYTHON) -m flake8 scripts tests src/plan/drivers/python_driver.py src/clients/python
	$(PYTHON) -m mypy --strict --cache-dir $(BUILD)/mypy scripts/bench/*.py scripts/packaging/*.py \
	    src/plan/drivers/python_driver.py
	$(PYTHON) -m mypy --strict --python-version 3.9 --ignore-missing-imports --cache-dir $(BUILD)/mypy \
	    src/clients/python/jailexec
	node --check src/plan/drivers/node_driver.js

format:
	@clang-format -i $(C_FILES)

bench: all
	$(PYTHON) -B scripts/bench --binary $(BUILD)/jailexec $(if $(COMMANDS),--commands $(COMMANDS)) \
	    $(if $(BASELINE),--baseline $(BASELINE)) $(ONLY)

clean:
	rm -rf build

include tests/fuzz/fuzz.mk
-include $(OBJECTS:.o=.d) $(BUILD)/src/policy/generator.d $(UNIT_TESTS:=.d) $(BUILD)/tests/probed/probed.d
