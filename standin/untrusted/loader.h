/* Maps a signed enclave file into memory. */
#ifndef STANDIN_LOADER_H
#define STANDIN_LOADER_H

#include <stdbool.h>

#include "entry.h"
#include "sgx_urts.h"

struct image {
    struct enclave_layout layout;
    entry_function *enter;
    bool binds_threads;
    sgx_attributes_t attributes;
};

sgx_status_t image_load(const uint8_t *file, size_t file_size, struct image *image);
void image_unload(const struct image *image);

#endif
