# A few long ecalls through a tight interface: nothing to fix.
include ../sgx.mk
