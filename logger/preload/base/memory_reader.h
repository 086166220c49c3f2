/* Reads memory at addresses that may be wrong, without ever faulting. Safe in a signal handler. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define REMEMBERED_PAGES 256
#define COPIED_BLOCKS 8
#define COPIED_BLOCK_BYTES 128

struct memory_reader {
    uintptr_t start; /* nothing is read outside of this range */
    uintptr_t end;
    int descriptor; /* of /proc/self/mem, or -1 to read in place */
    uintptr_t readable_pages[REMEMBERED_PAGES];
    struct copied_block {
        uintptr_t address;
        unsigned char bytes[COPIED_BLOCK_BYTES];
    } blocks[COPIED_BLOCKS];
};

/* Which pages are readable is remembered until `memory_reader_forget`. */
void memory_reader_aim(struct memory_reader *reader, uintptr_t start, uintptr_t end,
                       int descriptor);
void memory_reader_forget(struct memory_reader *reader);

/* Both read at most a page. The second may copy some neighbouring bytes too, to save system calls
 * until the reader is aimed again. */
bool memory_read_exactly(struct memory_reader *reader, uintptr_t address, void *bytes,
                         size_t size_bytes);
bool memory_read_word(struct memory_reader *reader, uintptr_t address, uintptr_t *word);
