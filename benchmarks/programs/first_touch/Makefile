APP_CFLAGS += -I../../../logger/include
APP_LDFLAGS += -ldl
include ../../../examples/sgx.mk
