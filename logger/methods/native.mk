# The function hooks, which users link: one archive for processes, and one for enclaves.
METHODS_HEADERS := $(addprefix $(BUILD)/include/sgxperf_methods,.h .edl)
NATIVE_FILES += $(BUILD)/libsgxperf_methods.a $(BUILD)/libsgxperf_tmethods.a $(METHODS_HEADERS)

METHODS_OBJECTS := $(OBJECTS)/logger/methods

# They go into other people's programs, so neither CFLAGS nor a sanitizer applies.
$(METHODS_OBJECTS)/%.o: logger/methods/%
	@mkdir -p $(@D)
	$(CC) -std=gnu11 -D_GNU_SOURCE $(WARNINGS) -MMD -MP -O2 -g -Ilogger/include -fPIC \
	    -fno-semantic-interposition -fno-stack-protector -fno-omit-frame-pointer \
	    -fno-tree-vectorize $(METHODS_CFLAGS) -c $< -o $@

$(METHODS_OBJECTS)/trusted.c.o: METHODS_CFLAGS := -ffreestanding -fvisibility=hidden

$(BUILD)/libsgxperf_methods.a: $(METHODS_OBJECTS)/process.c.o $(METHODS_OBJECTS)/attach_ocall.c.o
$(BUILD)/libsgxperf_tmethods.a: $(METHODS_OBJECTS)/trusted.c.o
$(BUILD)/libsgxperf_methods.a $(BUILD)/libsgxperf_tmethods.a:
	@mkdir -p $(@D)
	rm -f $@ && $(AR) rcs $@ $^

$(METHODS_HEADERS): $(BUILD)/include/%: logger/methods/%
	install -D -m 644 $< $@

-include $(wildcard $(METHODS_OBJECTS)/*.d)
