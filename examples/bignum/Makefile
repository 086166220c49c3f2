# Big-number code that makes tiny ecalls in pairs. The fix batches them.
include ../sgx.mk
