# It needs Intel's SDK: the stand-in has no protected files, pthreads or cryptography.
ENCLAVE_LDFLAGS := -Wl,--whole-archive -lsgx_pthread -Wl,--no-whole-archive -lsgx_tprotected_fs
APP_LDFLAGS := -lsgx_uprotected_fs
include ../../../../examples/sgx.mk
