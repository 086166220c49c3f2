SWITCHLESS = 1
include ../../../../examples/sgx.mk
