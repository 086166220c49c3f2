/* What the collector needs to know about an SDK. Each SDK fills this in, in a folder of its own,
 * and registers it. The caller frees every pointer that is not const. */
#pragma once

#include "runtimes/regions.h"
#include "spool_format.h"

#define MEASUREMENT_BYTES 32
#define MOST_SETTINGS 24

/* These are the columns of `processes`. What is unknown is NULL. */
struct library_facts {
    const char *runtime;
    const char *mode;
    char *version;
};

/* The runtime that loads an enclave, and its machine. They decide which layout is in force. */
struct loader {
    bool has_edmm;   /* false in simulation */
    int64_t release; /* 2018 for version 2.18; 0 if it is unknown */
};

/* As the SDK's configuration file would state it. */
struct image_setting {
    const char *name;
    uint64_t value;
};

struct image_facts {
    unsigned char measurement[MEASUREMENT_BYTES]; /* MRENCLAVE; all zero if it is unknown */
    uint64_t tcs_count;
    uint64_t tcs_max;
    const char *tcs_policy; /* NULL if the file has no metadata */
    char *sdk_version;
    struct image_setting settings[MOST_SETTINGS]; /* those without a name are unused */
};

struct ecall_entry {
    uint64_t bridge_address;
    bool is_private;
    bool is_switchless;
};

struct runtime {
    /* Whether an enclave file or a file of the host was built with this SDK. One runtime leaves
     * this NULL, and gets every file that no other owns. */
    bool (*owns)(const struct symbols *file);

    /* `library` is NULL if the file cannot be read. */
    struct library_facts (*describe_library)(const char *file_name, const struct symbols *library);
    struct image_facts (*describe_image)(const struct symbols *image, struct loader loader);

    /* Adds what each page of the enclave is for, or nothing if the file does not say. */
    void (*list_regions)(const struct symbols *image, struct loader loader,
                         struct regions *regions);

    /* The symbol of the table of ecalls. An enclave file has it unless it is stripped. */
    const struct symbol *(*ecall_table_symbol)(const struct symbols *image);
    /* Returns NULL, and a count of 0, if the table cannot be found. */
    struct ecall_entry *(*read_ecalls)(const struct symbols *image, size_t *count);
    bool hides_switchless_ecalls; /* that table does not tell which they are */

    /* Returns, for each ocall, one byte per ecall. The byte is nonzero if the ecall is allowed.
     * It is NULL for a runtime without such lists. */
    const unsigned char *(*read_allow_lists)(const struct symbols *image, size_t ecall_count,
                                             uint64_t *ocall_count);

    /* These return NULL if there is no symbol at the address. The interface is the EDL's name. */
    char *(*ecall_name)(const struct symbols *image, uint64_t bridge_address);
    char *(*interface_name)(const struct symbols *host, uint64_t ocall_table_address);
    char *(*ocall_name)(const struct symbols *host, uint64_t bridge_address, const char *interface);

    /* Where stacks begin, if the file's entry point only jumps there. */
    const char *entry_function;

    /* Functions of the trusted runtime, for MARK_BRIDGE and MARK_CROSSING. Each list ends with
     * NULL.
     */
    const char *const *bridge_like_functions;
    const char *const *crossing_functions;

    /* The SDK's own ocalls for sleeping and waking, by the hook that sees them. */
    const char *sync_ocall_names[SYNC_HOOK_COUNT];
    const struct runtime *next;
};

/* Call this from a constructor function, so that it runs before main(). */
void runtime_register(struct runtime *runtime);

/* Never returns NULL. `file` is NULL if it cannot be read. */
const struct runtime *runtime_of(const struct symbols *file);

/* Returns NULL for SYNC_UNNAMED. */
const char *sync_ocall_name(enum sync_hook hook);
