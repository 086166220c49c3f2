/* app bare|enclave PAGES STRIDE ROUNDS: prints the nanoseconds per first touch, for each round.
 * The bare loop only catches the fault and calls mprotect. In both, the pages are resident. */
#include <signal.h>
#include <stdint.h>
#include <sys/mman.h>

#include "enclave_u.h"
#include "host.h"
#include "sgxperf.h"

#define PAGE_BYTES ((size_t)4096)

static void open_page(int number, siginfo_t *information, void *context)
{
    (void)number, (void)context;
    mprotect((void *)((uintptr_t)information->si_addr & -PAGE_BYTES), PAGE_BYTES,
             PROT_READ | PROT_WRITE);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return 2;
    size_t page_count = strtoul(argv[2], NULL, 10);
    size_t stride = strtoul(argv[3], NULL, 10);
    size_t rounds = strtoul(argv[4], NULL, 10);
    size_t size_bytes = page_count * stride * PAGE_BYTES;
    sgx_enclave_id_t enclave = strcmp(argv[1], "enclave") == 0 ? create_enclave() : 0;
    volatile char *bare =
        mmap(NULL, size_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (!enclave)
        sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = open_page, .sa_flags = SA_SIGINFO},
                  NULL);
    for (size_t round = 0; round <= rounds; round++) {
        double start_s = now_seconds();
        if (enclave)
            CHECK(ecall_touch(enclave, page_count, stride));
        for (size_t i = 0; !enclave && i < page_count; i++)
            bare[i * stride * PAGE_BYTES] = 1;
        if (round > 0)
            printf("%f\n", (now_seconds() - start_s) * 1e9 / (double)page_count);
        if (enclave)
            sgxperf_mark("round");
        else
            mprotect((void *)bare, size_bytes, PROT_NONE);
    }
    return 0;
}
