/* Our readers take a path, and libFuzzer gives bytes. */
#ifndef SGXPERF_INPUT_FILE_H
#define SGXPERF_INPUT_FILE_H

#include <assert.h>
#include <stdint.h>
#include <stdio.h>

#define INPUT_PATH "input"

static inline void write_input(const uint8_t *bytes, size_t size_bytes)
{
    (void)remove(INPUT_PATH);
    FILE *file = fopen(INPUT_PATH, "wb");
    assert(file);
    (void)fwrite(bytes, 1, size_bytes, file);
    (void)fclose(file);
}

#endif
