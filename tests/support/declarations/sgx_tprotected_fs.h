/* For the linter alone: what the test programs use of a library that the stand-in lacks. */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { SEEK_SET };
typedef struct protected_file SGX_FILE;
typedef uint8_t sgx_key_128bit_t[16];

SGX_FILE *sgx_fopen(const char *path, const char *mode, const sgx_key_128bit_t *key);
SGX_FILE *sgx_fopen_ex(const char *path, const char *mode, const sgx_key_128bit_t *key,
                       uint64_t cache_bytes);
size_t sgx_fread(void *items, size_t size, size_t count, SGX_FILE *file);
size_t sgx_fwrite(const void *items, size_t size, size_t count, SGX_FILE *file);
int sgx_fseek(SGX_FILE *file, int64_t offset, int origin);
int sgx_fflush(SGX_FILE *file);
int sgx_fclose(SGX_FILE *file);
