/* The program's files that the catalog names. Those used last stay open. */
#pragma once

#include "spool/catalog.h"
#include "symbols/symbols.h"

struct module {
    char *path;
    struct file_stamp stamp;
    struct symbols *symbols; /* NULL if the file is gone or has changed */
    uint64_t last_use;       /* 0 while it is closed */
};

/* These return NULL if the catalog lacks the entry. The module and its symbols hold until the next
 * call of one of them, or of locate_code. */
const struct module *module_of(const struct spool *spool, uint64_t module_entry);
const struct module *module_of_enclave(const struct spool *spool, uint32_t enclave_entry);
const struct module *module_of_image(const struct spool *spool, uint32_t image_entry);

/* Opens the image's copy in the spool or, if it has none, its file. Returns NULL if it cannot. */
struct symbols *enclave_symbols_open(const struct spool *spool,
                                     const struct enclave_entry *enclave);

struct code_location {
    const char *module_path; /* NULL if the catalog lacks the module */
    struct symbols *symbols;
    uint64_t address; /* the file offset, where there are no symbols */
};

struct code_location locate_code(const struct spool *spool, struct code_address code);

void modules_close(void);
