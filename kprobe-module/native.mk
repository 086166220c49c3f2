# The kernel side. eBPF is built where clang and libbpf are found; nothing else needs them.
# For another program, put NAME.bpf.c in kprobe-module/bpf/: it becomes $(BUILD)/NAME.bpf.o.
BPF_CC ?= clang
HAS_BPF := $(shell $(BPF_CC) --print-targets 2>/dev/null | grep -qw bpf && \
    $(CC) $(CPPFLAGS) -include bpf/libbpf.h -E -x c /dev/null >/dev/null 2>&1 && echo yes)
BPF_PROGRAMS := $(patsubst kprobe-module/bpf/%.c,$(BUILD)/%.o,$(wildcard kprobe-module/bpf/*.bpf.c))
NATIVE_FILES += $(if $(HAS_BPF),$(BPF_PROGRAMS))

# -g makes the BTF that CO-RE needs. The programs declare the few kernel types that they read.
$(BUILD)/%.bpf.o: kprobe-module/bpf/%.bpf.c $(wildcard kprobe-module/bpf/*.h kprobe-module/include/*.h)
	@mkdir -p $(@D)
	$(BPF_CC) -target bpf -D__TARGET_ARCH_x86 -O2 -g $(WARNINGS) -Wno-unused-parameter $(CPPFLAGS) \
	    -Ikprobe-module/include -idirafter /usr/include/$(shell $(CC) -print-multiarch) -c $< -o $@

# A program that uses libbpf depends on this, so that it is rebuilt when libbpf comes or goes.
BPF_STAMP := $(OBJECTS)/bpf-$(or $(HAS_BPF),no)
$(BPF_STAMP):
	@mkdir -p $(@D) && rm -f $(OBJECTS)/bpf-yes $(OBJECTS)/bpf-no && touch $@

# The paging recorder shares the collector's code for the spool.
NATIVE_FILES += $(BUILD)/sgxperf-paging
PAGING_SOURCES := $(filter-out %/$(if $(HAS_BPF),no_)bpf_source.c,$(wildcard kprobe-module/recorder/*.c))
PAGING_OBJECTS := $(PAGING_SOURCES:%=$(OBJECTS)/%.o)

$(OBJECTS)/kprobe-module/recorder/%.o: kprobe-module/recorder/%
	@mkdir -p $(@D)
	$(CC) $(NATIVE_CFLAGS) -Ikprobe-module/include -Ilogger/include -Ilogger/collector -c $< -o $@

$(BUILD)/sgxperf-paging: $(PAGING_OBJECTS) $(BPF_STAMP) $(OBJECTS)/logger/collector/spool/spool.c.o \
    $(OBJECTS)/logger/collector/base/machine.c.o
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $(LDFLAGS) $(filter %.o,$^) $(if $(HAS_BPF),-lbpf) -o $@

-include $(PAGING_OBJECTS:.o=.d)

# The module is built for each kernel by its user, so its sources are shipped.
MODULE_SOURCES := $(addprefix kprobe-module/,Kbuild Makefile dkms.conf) \
    $(wildcard kprobe-module/include/*.h kprobe-module/module/*.h) \
    $(filter-out %.mod.c,$(wildcard kprobe-module/module/*.c))
NATIVE_FILES += $(MODULE_SOURCES:%=$(BUILD)/%)

$(MODULE_SOURCES:%=$(BUILD)/%): $(BUILD)/%: %
	install -D -m 644 $< $@
