/* Makes ecalls with known numbers of exits, on runtime.c. */
#include "processor.h"

#include <stddef.h>
#include <stdio.h>

struct ocall_table {
    size_t count;
    uint32_t (*bridge)(void *);
};

uint32_t sgx_create_enclave(const char *, int, void *, int *, uint64_t *, void *);
uint32_t sgx_ecall(uint64_t, int, const struct ocall_table *, struct enclave_run *);
int sgx_thread_setwait_untrusted_events_ocall(uint64_t waiter, uint64_t self);
uint32_t pthread_wait_timeout_ocall(uint64_t self, uint64_t timeout_s);
uint32_t pthread_wakeup_ocall(uint64_t waiter);
void *get_aep(void);
extern const char *vdso_entry_name;

static uint64_t enclave;
static struct enclave_run outer = {.exits_left = 5};
static int has_failed;

static uint32_t nest_and_synchronise(void *marshalled)
{
    (void)marshalled;
    sgx_ecall(enclave, 4, NULL, &(struct enclave_run){.exits_left = 11});
    has_failed |= sgx_thread_setwait_untrusted_events_ocall(0x1000, 0x2000);
    has_failed |= (int)pthread_wait_timeout_ocall(0x3000, 5) | (int)pthread_wakeup_ocall(0x4000);
    outer.exits_left = 2;
    return 0;
}

int main(void)
{
    static const struct ocall_table table = {1, nest_and_synchronise};
    struct enclave_run faulting = {.exits_left = 1, .eresume_faults = 1};
    processor_start();
    has_failed = (int)sgx_create_enclave("none.so", 1, NULL, NULL, &enclave, NULL);
    sgx_ecall(enclave, 0, NULL, &(struct enclave_run){.exits_left = 0});
    sgx_ecall(enclave, 1, NULL, &(struct enclave_run){.exits_left = 5000});
    sgx_ecall(enclave, 2, NULL, &faulting);
    sgx_ecall(enclave, 3, &table, &outer);
    uintptr_t aep = (uintptr_t)get_aep();
    printf("vdso %s, aep %s, faults %s\n", vdso_entry_name ? "seen" : "hidden",
           outer.aep == outer.eresume_at ? "original" : "hooked",
           outer.aep == aep && faulting.fault_seen_at == aep ? "recognised" : "foreign");
    return has_failed;
}
