# A block driver that asks for its process id, deep inside every request. The fix asks once.
METHODS := 1
include ../sgx.mk
