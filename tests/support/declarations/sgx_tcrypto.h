/* For the linter alone: what the test programs use of a library that the stand-in lacks. */
#pragma once

#include <stdint.h>

#include <sgx_error.h>

typedef uint8_t sgx_sha256_hash_t[32];

sgx_status_t sgx_sha256_msg(const uint8_t *text, uint32_t size, sgx_sha256_hash_t *hash);
