# The program behind `sgxperf bench`, which runs this in its cache.
# MODULES are built into both sides, and HOST_MODULES only into the host.
# BEARSSL is a folder with that library's headers and libbearssl.a.

EDL = harness/enclave.edl
SWITCHLESS = 1
ENCLAVE_SOURCES = harness/enclave.c harness/slots.c $(MODULES)
APP_SOURCES = $(filter-out harness/enclave.c,$(wildcard harness/*.c)) $(MODULES) $(HOST_MODULES)

# A loop's speed must not depend on where each side's linker happens to put it.
BOTH_SIDES = -Iharness -g0 -falign-functions=64 -falign-loops=32 -fno-stack-protector \
    $(if $(BEARSSL),-isystem $(BEARSSL))
ENCLAVE_CFLAGS = $(BOTH_SIDES) -DBENCH_ENCLAVE
APP_CFLAGS = $(BOTH_SIDES) -fvisibility=hidden
ENCLAVE_LDFLAGS = $(if $(BEARSSL),$(BEARSSL)/libbearssl.a)
APP_LDFLAGS = $(ENCLAVE_LDFLAGS) -ldl

include ../examples/sgx.mk

# One image serves every heap size and number of threads: only its signature differs.
$(OUT)/sized-%.so: $(OUT)/enclave.so $(OUT)/sized-%.xml
	$(SIGN) -enclave $< -config $(OUT)/sized-$*.xml -out $@ > $@.log 2>&1 || { cat $@.log >&2; false; }
