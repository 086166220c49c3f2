/* Copies the pointer arguments of generated bridges across the boundary. */
#ifndef STANDIN_STANDIN_MARSHAL_H
#define STANDIN_STANDIN_MARSHAL_H

#include <stddef.h>

#include "sgx_error.h"

enum { MARSHAL_IN = 1, MARSHAL_OUT = 2, MARSHAL_STRING = 4 };

struct marshal_buffer {
    void *original;
    size_t element_size;
    size_t count;
    unsigned flags;
    void *copy; /* NULL if the original is; an ecall also gets NULL for an empty buffer */
};

/* An ecall's copies are on the enclave's heap. Finish frees them, and follows a failed begin too.
 */
sgx_status_t marshal_begin_ecall(struct marshal_buffer *buffers, size_t count);
sgx_status_t marshal_finish_ecall(struct marshal_buffer *buffers, size_t count,
                                  sgx_status_t status);

/* An ocall's copies follow its structure on the host's stack, in one block, until sgx_ocfree.
 * Returns the structure, or NULL if a buffer is refused. */
void *marshal_begin_ocall(struct marshal_buffer *buffers, size_t count, size_t structure_size);
void marshal_finish_ocall(const struct marshal_buffer *buffers, size_t count);

#endif
