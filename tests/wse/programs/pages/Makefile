APP_CFLAGS += -I../../../../logger/include
APP_LDFLAGS += -ldl
ENCLAVE_CFLAGS += $(if $(SGX_SDK),-DHAS_EXCEPTIONS)
include ../../../../examples/sgx.mk
