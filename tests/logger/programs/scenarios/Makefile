APP_SOURCES := $(filter-out enclave.c,$(wildcard *.c))
APP_CFLAGS += -I../../../../logger/include $(MORE_FLAGS)
APP_LDFLAGS += -rdynamic -ldl
include ../../../../examples/sgx.mk
