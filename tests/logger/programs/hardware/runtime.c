/* A runtime with the habits of Intel's hardware library that the logger depends on, and no enclave:
 * real ENCLU instructions, the vDSO's look-up, and calls to its own exports through the PLT. */
#include <stddef.h>
#include <stdint.h>
#include <sys/auxv.h>

struct ocall_table {
    size_t count;
    uint32_t (*bridges[])(void *);
};

/* Enters with the TCS given. In between, the test's SIGILL handler plays the processor. */
void enter_enclave(void *tcs);
void *get_aep(void);
__asm__(".text\n"
        "enter_enclave: push %rbx\n"
        "   mov %rdi, %rbx\n"
#ifdef UNKNOWN_SHAPE
        "   lea 1f(%rip), %rdx\n"
        "   mov %rdx, %rcx\n"
#else
        "   lea 1f(%rip), %rcx\n"
#endif
        "   mov $2, %eax\n"
        "   enclu\n"
        "   pop %rbx\n"
        "   ret\n"
        "1: enclu\n"
        ".globl get_aep\n"
        "get_aep: lea 1b(%rip), %rax\n"
        "   ret\n");

const char *vdso_entry_name;

static __attribute__((constructor)) void choose_entry(void)
{
#ifndef BEFORE_VDSO
    if (getauxval(AT_SYSINFO_EHDR))
        vdso_entry_name = "__vdso_sgx_enter_enclave";
#endif
}

void *enclave_create(void *base, size_t size, size_t commit, uint32_t type, const void *info,
                     size_t info_size, uint32_t *error);

uint32_t sgx_create_enclave(const char *path, int debug, void *token, int *updated, uint64_t *id,
                            void *misc)
{
    (void)path, (void)debug, (void)token, (void)updated, (void)misc;
    *id = 2;
    return enclave_create(NULL, 1 << 24, 0, 0, NULL, 0, NULL) ? 0 : 1;
}

/* A table's first ocall is made between two entries. */
uint32_t sgx_ecall(uint64_t id, int index, const struct ocall_table *table, void *tcs)
{
    (void)id, (void)index;
    enter_enclave(tcs);
    if (table) {
        table->bridges[0](NULL);
        enter_enclave(tcs);
    }
    return 0;
}

int sgx_thread_set_untrusted_event_ocall(uint64_t waiter)
{
    return waiter == 0;
}

int sgx_thread_wait_untrusted_event_ocall(uint64_t self)
{
    return self == 0;
}

int sgx_thread_setwait_untrusted_events_ocall(uint64_t waiter, uint64_t self)
{
    return sgx_thread_set_untrusted_event_ocall(waiter) +
           sgx_thread_wait_untrusted_event_ocall(self);
}

uint32_t pthread_wait_timeout_ocall(uint64_t self, uint64_t timeout_s)
{
    return self == 0 || timeout_s != 5;
}

uint32_t pthread_wakeup_ocall(uint64_t waiter)
{
    return waiter == 0;
}

void *enclave_create(void *base, size_t size, size_t commit, uint32_t type, const void *info,
                     size_t info_size, uint32_t *error)
{
    (void)base, (void)size, (void)commit, (void)type, (void)info, (void)info_size;
    if (error)
        *error = 0;
    return (void *)0x7e0000000000;
}
