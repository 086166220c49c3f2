# A pool of workers sends each reply in three ocalls. The fix merges them.
include ../sgx.mk
