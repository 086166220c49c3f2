# Enclave code gets stddef.h, stdint.h and the like from the compiler, and nothing from the host's libc.
FREESTANDING_FLAGS := -ffreestanding -fno-stack-protector -U_FORTIFY_SOURCE -D_LIBC_LIMITS_H_ \
    -isystem $(shell $(CC) -print-file-name=include)
