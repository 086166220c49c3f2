/* The habits of Intel's hardware library that matter to the estimator. It prefers the vDSO, on
 * whose path a fault raises no signal and loses the enclave; it takes every signal for a crash; and
 * its enclave is a shared mapping of a device.
 */
#include <signal.h>
#include <stdint.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_BYTES ((size_t)4096)
#define ENCLAVE_BYTES (1024 * PAGE_BYTES)
#define ENCLAVE_LOST 4

unsigned long __getauxval(unsigned long type);
void *enclave_create(void *base, size_t size, size_t commit, uint32_t type, const void *info,
                     size_t info_size, uint32_t *error);

const char *vdso_entry_name;
static volatile char *base_address;

static __attribute__((constructor)) void choose_entry(void)
{
#ifdef BYPASSES_GETAUXVAL
    if (__getauxval(AT_SYSINFO_EHDR))
#else
    if (getauxval(AT_SYSINFO_EHDR))
#endif
        vdso_entry_name = "__vdso_sgx_enter_enclave";
}

static void crash(int number)
{
    _exit(number);
}

uint32_t sgx_create_enclave(const char *path, int debug, void *token, int *updated, uint64_t *id,
                            void *misc)
{
    (void)path, (void)debug, (void)token, (void)updated, (void)misc;
    *id = 2;
    base_address = enclave_create(NULL, ENCLAVE_BYTES, 0, 0, NULL, 0, NULL);
    if (!vdso_entry_name)
        signal(SIGSEGV, crash);
    return 0;
}

static int is_readable(const volatile char *address)
{
    int ends[2] = {-1, -1};
    int is_sent = pipe(ends) == 0 && write(ends[1], (const void *)address, 1) == 1;
    close(ends[0]);
    close(ends[1]);
    return is_sent;
}

/* Touches as many pages as its index says. */
uint32_t sgx_ecall(uint64_t id, int index, const void *table, void *marshalled)
{
    (void)id, (void)table, (void)marshalled;
    for (size_t page = 0; page < (size_t)index; page++) {
        if (vdso_entry_name && !is_readable(base_address + page * PAGE_BYTES))
            return ENCLAVE_LOST;
        base_address[page * PAGE_BYTES] = 1;
    }
    return 0;
}

void *enclave_create(void *base, size_t size, size_t commit, uint32_t type, const void *info,
                     size_t info_size, uint32_t *error)
{
    (void)commit, (void)type, (void)info, (void)info_size, (void)error;
    int device = memfd_create("sgx_enclave", 0);
    base = mmap(base, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (ftruncate(device, (off_t)size) != 0)
        return NULL;
    return mmap(base, size / 2, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, device, 0);
}
