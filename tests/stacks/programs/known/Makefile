ENCLAVE_SOURCES := enclave.c assembly.S
ENCLAVE_LDFLAGS += -Wl,--build-id
APP_SOURCES := app.c signals.c
APP_LDFLAGS += -ldl -lrt
include ../../../../examples/sgx.mk
