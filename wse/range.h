/* The pages of one enclave: the permissions that each really has, and whether it was touched.
 * A page is closed while its permissions are taken away, and open while it has them. */
#pragma once

#include "base/kernel.h"

struct range {
    struct range *next;
    uint64_t id;
    bool is_registered; /* through ws_init, whose ids are not the SDK's */
    uint32_t entry;     /* in the catalog */
    uint64_t window_start_ns;

    uintptr_t base;
    size_t page_count;
    size_t window_pages;
    size_t ever_pages;
    char *spare_mappings;
    size_t spare_count;
    unsigned char pages[];
};

/* All its pages start open. Returns NULL if none is accessible, or if there is no memory. */
struct range *range_create(uintptr_t base, size_t page_count);

/* Gives every page its own permissions back, and frees the range. */
void range_destroy(struct range *range);

/* These return 0 or -errno. */
long range_close(struct range *range, size_t first_page, size_t end_page);
long range_open(struct range *range, size_t page);

bool range_is_closed(const struct range *range, size_t page);

/* Returns true if it is the page's first touch in this window. */
bool range_note_touch(struct range *range, size_t page);
void range_forget_window(struct range *range);

/* The program has given these pages new permissions, which leaves them open. */
void range_note_permissions(struct range *range, size_t first_page, size_t end_page,
                            int protection);
