#include "benchmode.h"

#include "aex.h"
#include "options.h"
#include "text.h"
#include "threads.h"
#include "warning.h"

#define MOST_ECALLS 4096

static struct {
    uint64_t call_count;
    uint64_t aex_count;
} totals[MOST_ECALLS];

static _Atomic uintptr_t first_thread;

sgx_status_t benchmode_ecall(ecall_function runtime_ecall, sgx_enclave_id_t sgx_id, int index,
                             const void *ocall_table, void *marshalled)
{
    uintptr_t nobody = 0;
    if (!first_thread && options_get()->benchmode)
        atomic_compare_exchange_strong(&first_thread, &nobody, thread_pointer());
    uint32_t outer_aex_count = aex_begin_ecall();
    sgx_status_t status = runtime_ecall(sgx_id, index, ocall_table, marshalled);
    uint32_t aex_count = aex_end_ecall(outer_aex_count);
    if (first_thread == thread_pointer() && index >= 0 && index < MOST_ECALLS) {
        totals[index].call_count++;
        totals[index].aex_count += aex_count;
    }
    return status;
}

void benchmode_print(void)
{
    for (uint64_t index = 0; index < MOST_ECALLS; index++) {
        if (!totals[index].call_count)
            continue;
        char line[96] = "ecall#";
        text_append_number(line, sizeof line, index);
        text_append(line, sizeof line, ": calls ");
        text_append_number(line, sizeof line, totals[index].call_count);
        text_append(line, sizeof line, ", AEXs ");
        if (aex_mode != AEX_OFF)
            text_append_number(line, sizeof line, totals[index].aex_count);
        WARN(line, aex_mode == AEX_OFF ? "not measured" : "");
    }
}
