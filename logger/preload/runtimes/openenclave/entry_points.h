/* The functions of the host library that are redirected. */
#pragma once

#include "base/compiler.h"
#include "base/redirect.h"
#include "oe_abi.h"

enum entry_point {
    CREATE_ENCLAVE,
    TERMINATE_ENCLAVE,
    CALL_ENCLAVE,
    CALL_ENCLAVE_SWITCHLESS,
    ENTER_ENCLAVE,
    DISPATCH_OCALL,
    CALL_HOST,
    WAKE_AND_WAIT,
    ENTRY_POINT_COUNT,
};

/* sdk.c fills in the names and the hooks. */
extern INTERNAL struct redirection entry_points[ENTRY_POINT_COUNT];

/* The runtime's own function, which has the type of its hook. */
#define ORIGINAL(entry_point, hook) ((__typeof__(&(hook)))entry_points[entry_point].original)
