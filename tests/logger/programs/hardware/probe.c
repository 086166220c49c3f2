/* probe LIBRARY ENTRY GET_AEP: runs the entry code of Intel's real hardware library, from the
 * instruction that loads the AEP. The last two are hexadecimal addresses in the library. */
#include "processor.h"

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    struct link_map *library = argc == 4 ? dlopen(argv[1], RTLD_NOW | RTLD_GLOBAL) : NULL;
    if (!library) {
        fprintf(stderr, "%s\n", dlerror());
        return 2;
    }
    uint32_t (*create)(const char *, int, void *, int *, uint64_t *, void *) =
        (__typeof__(create))dlsym(RTLD_DEFAULT, "sgx_create_enclave");
    uint64_t enclave = 0;
    create("none.so", 1, NULL, NULL, &enclave, NULL);

    struct enclave_run run = {.exits_left = 100, .eresume_faults = 1};
    processor_start();
    processor_run_from((const void *)(library->l_addr + strtoul(argv[2], NULL, 16)), &run);
    uintptr_t aep = ((uintptr_t(*)(void))(library->l_addr + strtoul(argv[3], NULL, 16)))();
    printf("aep %s, faults %s\n", run.aep == run.eresume_at ? "original" : "hooked",
           run.aep == aep && run.fault_seen_at == aep ? "recognised" : "foreign");
    return 0;
}
