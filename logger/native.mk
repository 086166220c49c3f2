# The logger, which runs inside the traced program, and the collector, which runs beside it.
NATIVE_FILES += $(BUILD)/liblogger.so $(BUILD)/sgxperf-collector $(BUILD)/include/sgxperf.h

PRELOAD_SOURCES := $(sort $(shell find logger/preload -name '*.[cS]'))
COLLECTOR_SOURCES := $(sort $(shell find logger/collector -name '*.c'))
PRELOAD_OBJECTS := $(PRELOAD_SOURCES:%=$(OBJECTS)/%.o)
COLLECTOR_OBJECTS := $(COLLECTOR_SOURCES:%=$(OBJECTS)/%.o)
LOGGER_CPPFLAGS := -Ilogger/include -DSGXPERF_VERSION='"$(shell cat VERSION)"'

# No stack protector: in simulation mode a handler can run with the enclave's canary.
COMPILE_PRELOAD = $(CC) $(NATIVE_CFLAGS) $(LOGGER_CPPFLAGS) -Ilogger/preload -fPIC \
    -fvisibility=hidden -fno-stack-protector -U_FORTIFY_SOURCE -fno-tree-vectorize
$(OBJECTS)/logger/preload/%.o: logger/preload/%
	@mkdir -p $(@D)
	$(COMPILE_PRELOAD) -c $< -o $@

# Bound at once: lazy binding is not safe in a signal handler.
LINK_PRELOAD = $(CC) -shared $(SANITIZE) $(LDFLAGS) -Wl,-z,now,-z,nodelete,-Bsymbolic,--as-needed \
    -Wl,--version-script=logger/preload/unexported.map $^ -ldl -lpthread
$(BUILD)/liblogger.so: $(PRELOAD_OBJECTS)
	@mkdir -p $(@D)
	$(LINK_PRELOAD) -o $@

$(OBJECTS)/logger/collector/%.o: logger/collector/%
	@mkdir -p $(@D)
	$(CC) $(NATIVE_CFLAGS) $(LOGGER_CPPFLAGS) -Ilogger/collector -c $< -o $@

$(OBJECTS)/logger/collector/store/trace_file.c.o: logger/collector/schema.sql VERSION

$(BUILD)/sgxperf-collector: $(COLLECTOR_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(SANITIZE) $(LDFLAGS) $^ -lsqlite3 -ldw -lelf -ldl -lpthread -o $@

$(BUILD)/include/sgxperf.h: logger/include/sgxperf.h
	install -D -m 644 $< $@

include logger/methods/native.mk

-include $(PRELOAD_OBJECTS:.o=.d) $(COLLECTOR_OBJECTS:.o=.d)
