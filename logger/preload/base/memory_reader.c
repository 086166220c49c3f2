#include "memory_reader.h"

#include "kernel.h"

#include <string.h>

#define NO_SUCH_OPERATION (-1)

void memory_reader_aim(struct memory_reader *reader, uintptr_t start, uintptr_t end, int descriptor)
{
    reader->start = start > PAGE_BYTES ? start : PAGE_BYTES;
    reader->end = end;
    reader->descriptor = descriptor;
    for (size_t i = 0; descriptor >= 0 && i < COPIED_BLOCKS; i++)
        reader->blocks[i].address = 0;
}

void memory_reader_forget(struct memory_reader *reader)
{
    memset(reader->readable_pages, 0, sizeof reader->readable_pages);
}

/* The kernel reads the mask before it looks at the operation, so the error tells whether it could.
 * Unlike process_vm_readv, this call passes every seccomp filter that the logger itself passes. */
static bool is_readable(struct memory_reader *reader, uintptr_t address)
{
    uintptr_t page = address & ~(PAGE_BYTES - 1);
    uintptr_t *remembered = &reader->readable_pages[page / PAGE_BYTES % REMEMBERED_PAGES];
    if (*remembered == page)
        return true;
    if (KERNEL(SYS_rt_sigprocmask, NO_SUCH_OPERATION, page, NULL, sizeof(uint64_t)) != -EINVAL)
        return false;
    *remembered = page;
    return true;
}

static bool is_in_range(const struct memory_reader *reader, uintptr_t address, size_t size_bytes)
{
    return address >= reader->start && address < reader->end && size_bytes <= reader->end - address;
}

static bool may_read_in_place(struct memory_reader *reader, uintptr_t address, size_t size_bytes)
{
    return is_in_range(reader, address, size_bytes) && is_readable(reader, address) &&
           is_readable(reader, address + size_bytes - 1);
}

/* A sanitizer would take the reading of another function's frame for an overflow. */
NOT_SANITIZED bool memory_read_exactly(struct memory_reader *reader, uintptr_t address, void *bytes,
                                       size_t size_bytes)
{
    if (reader->descriptor >= 0)
        return is_in_range(reader, address, size_bytes) &&
               KERNEL(SYS_pread64, reader->descriptor, bytes, size_bytes, address) ==
                   (long)size_bytes;
    if (!may_read_in_place(reader, address, size_bytes))
        return false;
    for (size_t i = 0; i < size_bytes; i++)
        ((char *)bytes)[i] = ((const volatile char *)address)[i];
    return true;
}

static bool read_through_block(struct memory_reader *reader, uintptr_t address, uintptr_t *word)
{
    size_t offset = address % COPIED_BLOCK_BYTES;
    if (offset + sizeof *word > COPIED_BLOCK_BYTES)
        return memory_read_exactly(reader, address, word, sizeof *word);
    struct copied_block *block = &reader->blocks[address / COPIED_BLOCK_BYTES % COPIED_BLOCKS];
    if (!block->address || block->address != address - offset) {
        block->address = 0;
        if (!memory_read_exactly(reader, address - offset, block->bytes, COPIED_BLOCK_BYTES))
            return false;
        block->address = address - offset;
    }
    memcpy(word, block->bytes + offset, sizeof *word);
    return true;
}

NOT_SANITIZED bool memory_read_word(struct memory_reader *reader, uintptr_t address,
                                    uintptr_t *word)
{
    typedef uintptr_t __attribute__((aligned(1), may_alias)) unaligned_word;
    if (reader->descriptor >= 0)
        return read_through_block(reader, address, word);
    if (!may_read_in_place(reader, address, sizeof *word))
        return false;
    *word = *(const volatile unaligned_word *)address;
    return true;
}
