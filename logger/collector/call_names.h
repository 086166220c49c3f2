/* Tells a logger in metrics-only mode what its calls are named; counter_format.h says how. */
#pragma once

void answer_ecall_names(const char *enclave_path, int channel);
void answer_ocall_names(const char *module_path, int channel);
