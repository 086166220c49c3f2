# The stand-in's three libraries. examples/sgx.mk runs this when SGX_SDK is not set.

include flags.mk
LIBRARIES := ../build/standin
FLAGS := -std=gnu11 -O2 -g -Wall -Wextra $(if $(CI),-Werror) -Iinclude -Iboundary -fvisibility=hidden
HOST_FLAGS := $(FLAGS) -D_GNU_SOURCE -fPIC -pthread
HEADERS := Makefile flags.mk $(wildcard */*.h include/tlibc/*.h)

.DELETE_ON_ERROR:
$(LIBRARIES)/built: $(addprefix $(LIBRARIES)/libsgx_,urts_standin.so trts_standin.a uswitchless_standin.a)
	touch $@

# -Bsymbolic, like Intel's simulation runtime: a preload sees no call between two exports.
$(LIBRARIES)/libsgx_urts_standin.so: $(filter-out %/switchless.c,$(wildcard untrusted/*.c)) $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) -shared -Wl,-soname,$(@F),-Bsymbolic,--no-undefined -o $@.new $(filter %.c,$^)
	mv $@.new $@

$(LIBRARIES)/libsgx_trts_standin.a: $(patsubst %,$(LIBRARIES)/%.o,$(wildcard trusted/*.[cS]))
$(LIBRARIES)/libsgx_uswitchless_standin.a: $(LIBRARIES)/untrusted/switchless.c.o

$(LIBRARIES)/%.a:
	rm -f $@ && $(AR) rcs $@ $^

$(LIBRARIES)/trusted/%.o: trusted/% $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(FLAGS) -fpie -nostdinc $(FREESTANDING_FLAGS) -Iinclude/tlibc -c -o $@ $<

$(LIBRARIES)/untrusted/%.o: untrusted/% $(HEADERS)
	@mkdir -p $(@D)
	$(CC) $(HOST_FLAGS) -c -o $@ $<
