/* The functions that are active at an address: the one that holds it, and those inlined there. */
#pragma once

#include "symbols/symbols.h"

struct source_place {
    char *file; /* NULL if it is unknown */
    int line;
};

struct source_frame {
    char *name;                  /* NULL if the file is stripped */
    uint64_t function_address;   /* 0 if it is inlined */
    struct source_place defined; /* only if it is inlined */
    struct source_place running; /* the line that runs, or that calls the next frame */
};

struct source_frames {
    struct source_frame *items; /* the outermost first; there is always one */
    size_t count;
};

/* `symbols` may be NULL. */
struct source_frames source_frames_at(struct symbols *symbols, uint64_t address);
void source_frames_free(struct source_frames frames);

/* Where the innermost function that is inlined at the address was called. Its file is NULL if there
 * is none. Free that. */
struct source_place source_inlining_place(struct symbols *symbols, uint64_t address);
