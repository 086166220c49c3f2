/* app PAGES WALKS [ENCLAVES [COMMAND]]: each enclave, on a thread of its own, walks PAGES pages of
 * its heap WALKS times. If there is a COMMAND, it is run, and the enclaves walk as often again. */
#include "enclave_u.h"
#include "host.h"

#include <pthread.h>
#include <unistd.h>

enum { MOST_ENCLAVES = 4 };
enum { SETTLING_US = 300000 }; /* for ksgxd to finish, so that no eviction outlives the program */

static unsigned page_count, walk_count, walks_before;

static void *walk(void *enclave)
{
    for (unsigned done = 1; done <= walk_count; done++) {
        unsigned sum = 0;
        CHECK(ecall_walk(*(sgx_enclave_id_t *)enclave, &sum, page_count));
        if (sum != (walks_before + done) * page_count) {
            fputs("a page came back with other contents\n", stderr);
            exit(EXIT_FAILURE);
        }
    }
    return NULL;
}

static void walk_all(sgx_enclave_id_t *enclaves, unsigned count)
{
    pthread_t threads[MOST_ENCLAVES];
    for (unsigned i = 0; i < count; i++)
        pthread_create(&threads[i], NULL, walk, &enclaves[i]);
    for (unsigned i = 0; i < count; i++)
        pthread_join(threads[i], NULL);
    walks_before += walk_count;
}

int main(int argc, char **argv)
{
    unsigned count = argc > 3 ? strtoul(argv[3], NULL, 10) : 1;
    if (argc < 3 || count > MOST_ENCLAVES)
        return 2;
    page_count = strtoul(argv[1], NULL, 10);
    walk_count = strtoul(argv[2], NULL, 10);
    sgx_enclave_id_t enclaves[MOST_ENCLAVES] = {0};
    for (unsigned i = 0; i < count; i++)
        enclaves[i] = create_enclave();
    walk_all(enclaves, count);
    if (argc > 4) {
        if (system(argv[4]) != 0)
            return EXIT_FAILURE;
        walk_all(enclaves, count);
    }
    usleep(SETTLING_US);
    for (unsigned i = 0; i < count; i++)
        CHECK(sgx_destroy_enclave(enclaves[i]));
    printf("pid %d uid %u\n", getpid(), getuid());
    return 0;
}
