# The native trace reader, and the schema that sgx-perf's traces are converted to.
NATIVE_FILES += $(BUILD)/libtracereader.so $(BUILD)/schema.sql

READER_OBJECTS := $(patsubst %.c,$(OBJECTS)/%.o,$(wildcard analyzer/reader/*.c))

$(OBJECTS)/analyzer/reader/%.o: analyzer/reader/%.c
	@mkdir -p $(@D)
	$(CC) $(NATIVE_CFLAGS) -fPIC -fvisibility=hidden -c -o $@ $<

$(BUILD)/libtracereader.so: $(READER_OBJECTS)
	@mkdir -p $(@D)
	$(CC) $(CFLAGS) $(SANITIZE) $(LDFLAGS) -shared -o $@ $^ -lsqlite3

$(BUILD)/schema.sql: logger/collector/schema.sql
	@mkdir -p $(@D)
	cp $< $@

-include $(READER_OBJECTS:.o=.d)

# The names of the system calls, for the monitor: one "NAME NUMBER" a line.
NATIVE_FILES += $(BUILD)/syscalls.txt
$(BUILD)/syscalls.txt:
	@mkdir -p $(@D)
	$(CC) $(CPPFLAGS) -E -dM -include asm/unistd.h -x c /dev/null | \
	    sed -n 's/^#define __NR_\([a-z0-9_]* [0-9][0-9]*\)$$/\1/p' >$@
