/* Creating and destroying enclaves. */
#ifndef STANDIN_SGX_URTS_H
#define STANDIN_SGX_URTS_H

#include <stddef.h>

#include "sgx_defs.h"
#include "sgx_eid.h"
#include "sgx_error.h"

#define SGX_DEBUG_FLAG 1

#define MAX_EX_FEATURES_COUNT 32
#define SGX_CREATE_ENCLAVE_EX_PCL_BIT_IDX 0
#define SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX 1
#define SGX_CREATE_ENCLAVE_EX_KSS_BIT_IDX 2
#define SGX_CREATE_ENCLAVE_EX_PCL (1U << SGX_CREATE_ENCLAVE_EX_PCL_BIT_IDX)
#define SGX_CREATE_ENCLAVE_EX_SWITCHLESS (1U << SGX_CREATE_ENCLAVE_EX_SWITCHLESS_BIT_IDX)
#define SGX_CREATE_ENCLAVE_EX_KSS (1U << SGX_CREATE_ENCLAVE_EX_KSS_BIT_IDX)

typedef uint8_t sgx_launch_token_t[1024];

typedef struct {
    uint64_t flags;
    uint64_t xfrm;
} sgx_attributes_t;

typedef struct {
    sgx_attributes_t secs_attr;
    uint32_t misc_select;
} sgx_misc_attribute_t;

SGX_EXTERNC sgx_status_t sgx_create_enclave(const char *file, int debug, sgx_launch_token_t *token,
                                            int *token_updated, sgx_enclave_id_t *id,
                                            sgx_misc_attribute_t *attributes);
SGX_EXTERNC sgx_status_t sgx_create_enclave_ex(const char *file, int debug,
                                               sgx_launch_token_t *token, int *token_updated,
                                               sgx_enclave_id_t *id,
                                               sgx_misc_attribute_t *attributes, uint32_t features,
                                               const void *feature_settings[MAX_EX_FEATURES_COUNT]);
SGX_EXTERNC sgx_status_t sgx_create_enclave_from_buffer_ex(
    uint8_t *buffer, size_t size, int debug, sgx_enclave_id_t *id, sgx_misc_attribute_t *attributes,
    uint32_t features, const void *feature_settings[MAX_EX_FEATURES_COUNT]);
SGX_EXTERNC sgx_status_t sgx_create_encrypted_enclave(const char *file, int debug,
                                                      sgx_launch_token_t *token, int *token_updated,
                                                      sgx_enclave_id_t *id,
                                                      sgx_misc_attribute_t *attributes,
                                                      uint8_t *sealed_key);
SGX_EXTERNC sgx_status_t sgx_destroy_enclave(sgx_enclave_id_t id);

#endif
