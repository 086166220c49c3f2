# An interface that allows more than the program needs. The fix narrows it.
include ../sgx.mk
