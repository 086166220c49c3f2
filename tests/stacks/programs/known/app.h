#pragma once

#include "../kept.h"
#include "enclave_u.h"
#include "host.h"

#define REQUIRE(condition) CHECK((condition) ? SGX_SUCCESS : SGX_ERROR_UNEXPECTED)

/* Repeats a statement until this thread has used so much more processor time. */
#define FOR_CPU_MS(ms) for (double end_ms = cpu_ms() + (double)(ms); cpu_ms() < end_ms;)

extern sgx_enclave_id_t enclave;
double cpu_ms(void);
void host_leaf(void);

void sleeps(long count);
void own_signals(long ms);
void blocks_everything(long ms);
void calls_from_signal_stack(long ms);
