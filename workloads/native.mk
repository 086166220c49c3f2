# `sgxperf bench` builds on the user's machine, against the user's SDK, so these travel as source.
NATIVE_FILES += $(BUILD)/bench-sources.tar

BENCH_SOURCES := $(sort $(wildcard examples/*.mk examples/*.lds examples/*.xml examples/include/*.h \
    standin/Makefile standin/*.mk standin/tools/*.py standin/*/*.[chS] standin/include/*.edl \
    standin/include/tlibc/*.h standin/include/tlibc/sys/*.h \
    workloads/Makefile workloads/template.c workloads/*/*.[ch] workloads/*/*.edl))

# The folder is listed so that removing a module counts as a change.
$(BUILD)/bench-sources.tar: $(BENCH_SOURCES) workloads/modules
	@mkdir -p $(@D)
	tar -cf $@.new $(BENCH_SOURCES) && mv $@.new $@
