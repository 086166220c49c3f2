/* The [in], [out] and [string] copies that generated bridges ask for. */
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "sgx_edger8r.h"
#include "sgx_trts.h"
#include "standin_marshal.h"

static size_t size_of(const struct marshal_buffer *buffer)
{
    return buffer->element_size * buffer->count;
}

static bool all_lie(int (*on_side)(const void *, size_t), const struct marshal_buffer *buffers,
                    size_t count)
{
    for (const struct marshal_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        size_t size = 0;
        if (__builtin_mul_overflow(buffer->element_size, buffer->count, &size) ||
            (buffer->original && !on_side(buffer->original, size)))
            return false;
    }
    return true;
}

static void terminate(const struct marshal_buffer *buffer, char *text)
{
    if (buffer->flags & MARSHAL_STRING)
        memset(text + size_of(buffer) - buffer->element_size, 0, buffer->element_size);
}

static void fill_copy(const struct marshal_buffer *buffer)
{
    if (buffer->flags & MARSHAL_IN)
        memcpy(buffer->copy, buffer->original, size_of(buffer));
    else
        memset(buffer->copy, 0, size_of(buffer));
    terminate(buffer, buffer->copy);
}

static void copy_back(const struct marshal_buffer *buffers, size_t count)
{
    for (const struct marshal_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        if (buffer->copy && (buffer->flags & MARSHAL_OUT)) {
            memcpy(buffer->original, buffer->copy, size_of(buffer));
            terminate(buffer, buffer->original);
        }
    }
}

sgx_status_t marshal_begin_ecall(struct marshal_buffer *buffers, size_t count)
{
    if (!all_lie(sgx_is_outside_enclave, buffers, count))
        return SGX_ERROR_INVALID_PARAMETER;
    for (struct marshal_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        if (!buffer->original || !size_of(buffer))
            continue;
        buffer->copy = malloc(size_of(buffer));
        if (!buffer->copy)
            return SGX_ERROR_OUT_OF_MEMORY;
        fill_copy(buffer);
    }
    return SGX_SUCCESS;
}

sgx_status_t marshal_finish_ecall(struct marshal_buffer *buffers, size_t count, sgx_status_t status)
{
    if (status == SGX_SUCCESS)
        copy_back(buffers, count);
    for (size_t i = 0; i < count; i++)
        free(buffers[i].copy);
    return status;
}

void *marshal_begin_ocall(struct marshal_buffer *buffers, size_t count, size_t structure_size)
{
    if (!all_lie(sgx_is_within_enclave, buffers, count))
        return NULL;
    size_t size = structure_size;
    for (size_t i = 0; i < count; i++)
        size += buffers[i].original ? size_of(&buffers[i]) : 0;
    char *block = sgx_ocalloc(size), *next = block + structure_size;
    for (struct marshal_buffer *buffer = buffers; buffer < buffers + count; buffer++) {
        if (buffer->original) {
            buffer->copy = next;
            next += size_of(buffer);
            fill_copy(buffer);
        }
    }
    return block;
}

void marshal_finish_ocall(const struct marshal_buffer *buffers, size_t count)
{
    copy_back(buffers, count);
}
