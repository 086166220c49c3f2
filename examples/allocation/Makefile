# An ecall that opens with an allocation ocall. The fix allocates before the ecall.
include ../sgx.mk
