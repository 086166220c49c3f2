/* What the host side of every example needs: its enclave, status checks, a size and a stopwatch. */
#ifndef EXAMPLES_HOST_H
#define EXAMPLES_HOST_H

#include <dlfcn.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include <sgx_urts.h>

/* Ends the program unless an SDK call succeeds. */
#define CHECK(call) check_status((call), #call)

static inline void check_status(sgx_status_t status, const char *call)
{
    if (status != SGX_SUCCESS) {
        fprintf(stderr, "%s failed with SGX status 0x%04x\n", call, (unsigned)status);
        exit(EXIT_FAILURE);
    }
}

/* Two arguments of the create functions, in C. From SDK 2.4 both may be NULL. */
#define FRESH_TOKEN (&(sgx_launch_token_t){0}), (&(int){0})

/* Fills `path` with the enclave file that lies next to this program or library. */
static inline const char *find_enclave(char path[PATH_MAX])
{
    const char *self = "/proc/self/exe";
#ifdef HOST_IS_LIBRARY
    Dl_info library;
    if (dladdr((void *)check_status, &library))
        self = library.dli_fname;
#endif
    static const char name[] = "/enclave.signed.so";
    if (!realpath(self, path) || strlen(path) + sizeof name > PATH_MAX) {
        fprintf(stderr, "%s: cannot find the folder that holds the enclave\n", self);
        exit(EXIT_FAILURE);
    }
    memcpy(strrchr(path, '/'), name, sizeof name);
    return path;
}

static inline sgx_enclave_id_t create_enclave(void)
{
    char path[PATH_MAX];
    sgx_enclave_id_t enclave = 0;
    sgx_launch_token_t token = {0};
    int token_was_updated = 0;
    CHECK(sgx_create_enclave(find_enclave(path), 1, &token, &token_was_updated, &enclave, NULL));
    return enclave;
}

/* The program's only argument: how many `units` of work to do. */
static inline unsigned size_argument(int argc, char **argv, const char *units, unsigned usual)
{
    if (argc < 2)
        return usual;
    char *end = NULL;
    long size = strtol(argv[1], &end, 10);
    if (argc > 2 || *end || size < 1 || size > INT_MAX) {
        fprintf(stderr, "usage: %s [number of %s, default %u]\n", argv[0], units, usual);
        exit(2);
    }
    return (unsigned)size;
}

static inline double now_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

/* Goes to stderr, so that stdout is the same in every run. */
static inline void print_workload_time(double start_seconds)
{
    fprintf(stderr, "workload: %.6f s\n", now_seconds() - start_seconds);
}

#endif
