/* Finds a thread's registers in the structures that the trusted runtime keeps for its slot. */
#pragma once

#include "record/enclave_registers.h"

extern const struct register_finder thread_data_register_finder;
