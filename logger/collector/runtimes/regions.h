/* Builds the list of what an enclave's pages are for. It takes regions in the order of their
 * addresses, fills the gaps with padding, and joins neighbours that are alike. */
#pragma once

#include "symbols/symbols.h"

#define PAGE_BYTES 4096
#define NO_SLOT (-1)

struct region {
    uint64_t first_page;
    uint64_t end_page;
    const char *kind; /* as in the table image_regions */
    int64_t slot;
    bool is_dynamic;
};

struct regions {
    struct region *items; /* free it */
    size_t count;
    uint64_t enclave_pages;
    uint64_t image_pages; /* those of code and data, which come first */
};

/* Begins an empty list with the image's own code and data. */
void regions_begin(struct regions *regions, const struct symbols *image, uint64_t enclave_bytes);
void regions_add(struct regions *regions, struct region region);
void regions_pad_to(struct regions *regions, uint64_t end_page);
