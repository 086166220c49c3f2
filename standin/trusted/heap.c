/* A first-fit allocator. Free blocks are kept in address order, so that neighbours can join. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "sgx_spinlock.h"
#include "trusted.h"

/* Its size, 16 bytes, is also the alignment of what malloc returns. */
struct block {
    size_t units; /* of sizeof(struct block), this header included */
    struct block *next_free;
};

static struct block *free_blocks;
static sgx_spinlock_t guard;

void heap_initialise(char *start, size_t size)
{
    if (!size)
        return;
    free_blocks = (struct block *)start;
    *free_blocks = (struct block){size / sizeof(struct block), NULL};
}

static void *allocate(size_t size)
{
    size_t units = 1 + size / sizeof(struct block) + (size % sizeof(struct block) != 0);
    sgx_spin_lock(&guard);
    struct block **link = &free_blocks;
    while (*link && (*link)->units < units)
        link = &(*link)->next_free;
    struct block *found = *link;
    if (found && found->units > units) {
        found[units] = (struct block){found->units - units, found->next_free};
        *found = (struct block){units, found + units};
    }
    if (found)
        *link = found->next_free;
    sgx_spin_unlock(&guard);
    if (!found)
        errno = ENOMEM;
    return found ? found + 1 : NULL;
}

void *malloc(size_t size)
{
    return allocate(size);
}

static void join_with_next(struct block *block)
{
    if (block->next_free && block + block->units == block->next_free)
        *block =
            (struct block){block->units + block->next_free->units, block->next_free->next_free};
}

void free(void *memory)
{
    if (!memory)
        return;
    struct block *block = (struct block *)memory - 1;
    struct block *previous = NULL;
    sgx_spin_lock(&guard);
    struct block **link = &free_blocks;
    for (; *link && *link < block; link = &previous->next_free)
        previous = *link;
    block->next_free = *link;
    *link = block;
    join_with_next(block);
    if (previous)
        join_with_next(previous);
    sgx_spin_unlock(&guard);
}

void *calloc(size_t count, size_t size)
{
    size_t total = 0;
    void *memory = allocate(__builtin_mul_overflow(count, size, &total) ? SIZE_MAX : total);
    return memory ? memset(memory, 0, total) : NULL;
}

void *realloc(void *memory, size_t size)
{
    if (!memory)
        return allocate(size);
    size_t capacity = (((struct block *)memory - 1)->units - 1) * sizeof(struct block);
    if (size <= capacity)
        return memory;
    void *larger = allocate(size);
    if (larger) {
        memcpy(larger, memory, capacity);
        free(memory);
    }
    return larger;
}
