# make fuzz [FUZZ_TARGETS='bash dns'] [FUZZ_SECONDS=600] [FUZZ_FLAGS=...]. The corpus and findings stay in build/fuzz.
FUZZ_TARGETS ?= $(patsubst tests/fuzz/fuzz_%.c,%,$(wildcard tests/fuzz/fuzz_*.c))
FUZZ_SECONDS ?= 600
FUZZ_CC ?= clang
FUZZ_SEEDS := build/fuzz/seeds
FUZZ_OBJECTS := $(BUILD)/tests/fuzz/fuzz.o $(BUILD)/tests/fuzz/checker.o $(BUILD)/src/cli/hook_protocol.o \
                $(BUILD)/src/cli/ignored.o $(filter-out $(BUILD)/src/cli/%,$(OBJECTS))
# Unlike gcc, clang 14 does not define the macro that makes the arena poison its gaps.
FUZZ_SANITIZE := -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all -D__SANITIZE_ADDRESS__

# The functions that a target replaces with its own pretend_NAME.
PRETENDED_dns := lookup_name join_payload
PRETENDED_request := checker_read_reply
PRETENDED_mcp := pool_submit drop_if_unchanged randombytes_buf monotonic_now
PRETENDED_gate := process_vm_readv ioctl pidfd_open pidfd_getfd getxattr getpgid readlinkat open __open_2 openat chmod \
                  truncate utimensat unlinkat linkat renameat entry_copy connect channel_send channel_receive \
                  meter_add_memfd meter_expect_ipc meter_expect_disk
# A fortified build calls __open_2 for open.
PRETENCES = $(foreach name,$(PRETENDED_$*),-Wl,--wrap=$(name),--defsym=__wrap_$(name)=pretend_$(name:__%_2=%))

.PHONY: fuzz fuzzers fuzz-replay

fuzz: $(FUZZ_SEEDS)/.written $(GRAMMAR_OBJECTS)
	+$(MAKE) BUILD=build/fuzz CC=$(FUZZ_CC) CFLAGS='-O1 -g' WARNINGS= SANITIZE='$(FUZZ_SANITIZE)' fuzzers
	set -e; for target in $(FUZZ_TARGETS); do \
	    mkdir -p build/fuzz/corpus/$$target; \
	    build/fuzz/fuzz_$$target -max_total_time=$(FUZZ_SECONDS) -max_len=4096 -timeout=10 \
	        -dict=$(FUZZ_SEEDS)/$$target.dict -artifact_prefix="$$PWD"/build/fuzz/$$target- $(FUZZ_FLAGS) \
	        build/fuzz/corpus/$$target $(FUZZ_SEEDS)/$$target; \
	done

$(FUZZ_SEEDS)/.written: tests/fuzz/seeds.py $(wildcard tests/cases/*.jsonl policies/*.ini src/mcp/tools.json)
	$(PYTHON) $< $(@D)
	touch $@

fuzzers: $(FUZZ_TARGETS:%=$(BUILD)/fuzz_%)

# The generated parsers are tables, and coverage of the runtime would only reward new ways of recovering from errors.
$(BUILD)/watched/runtime.o: $(FETCHED)
	$(COMPILE_GRAMMAR) -g -fsanitize=address -I$(RUNTIME)/include -I$(RUNTIME)/src $(RUNTIME)/src/lib.c

$(BUILD)/watched/%-scanner.o: $(FETCHED)
	$(COMPILE_GRAMMAR) -g -fsanitize=fuzzer-no-link,address $(GRAMMARS)/tree-sitter-$*/src/scanner.c

$(BUILD)/fuzz_%: $(BUILD)/tests/fuzz/fuzz_%.o $(FUZZ_OBJECTS) $(filter %-parser.o,$(GRAMMAR_OBJECTS)) \
                 $(addprefix $(BUILD)/watched/,$(notdir $(filter-out %-parser.o,$(GRAMMAR_OBJECTS))))
	$(LINK) -fsanitize=fuzzer $(PRETENCES) -o $@ $^ $(LIBRARIES)

# make test gives each target its seeds, without libFuzzer.
fuzz-replay: $(FUZZ_TARGETS:%=$(BUILD)/replay_%) $(FUZZ_SEEDS)/.written
	set -e; for target in $(FUZZ_TARGETS); do $(BUILD)/replay_$$target $(FUZZ_SEEDS)/$$target/*; done

$(BUILD)/replay_%: $(BUILD)/tests/fuzz/fuzz_%.o $(BUILD)/tests/fuzz/replay.o $(FUZZ_OBJECTS) $(GRAMMAR_OBJECTS)
	$(LINK) $(PRETENCES) -o $@ $^ $(LIBRARIES)

-include $(wildcard $(BUILD)/tests/fuzz/*.d)
