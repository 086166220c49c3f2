/* Tells a logger in metrics-only mode what its calls are named; counter_format.h says how. */
#ifndef SGXPERF_CALL_NAMES_H
#define SGXPERF_CALL_NAMES_H

void answer_ecall_names(const char *enclave_path, int channel);
void answer_ocall_names(const char *module_path, int channel);

#endif
