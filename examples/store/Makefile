# A key-value store that seeks and writes in two ocalls. The fix merges them.
include ../sgx.mk
