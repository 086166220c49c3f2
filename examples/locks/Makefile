# Short critical sections under a contended SDK mutex. The fix spins before sleeping.
include ../sgx.mk
