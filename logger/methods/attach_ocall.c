/* The host's side of sgxperf_methods.edl. */
#include "recorder.h"

uint64_t sgxperf_methods_attach(uint32_t format, uint64_t host_stack, uint64_t *first_place)
{
    const struct method_recorder *recorder = format == METHOD_FORMAT ? find_recorder() : NULL;
    return recorder ? (uint64_t)recorder->attach_enclave(host_stack, first_place) : 0;
}
