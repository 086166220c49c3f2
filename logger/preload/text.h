/* Builds short strings where snprintf is not safe: in signal handlers, on small stacks. */
#ifndef SGXPERF_TEXT_H
#define SGXPERF_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* Appends as much as fits to the string in `buffer`. */
static inline void text_append(char *buffer, size_t capacity, const char *more)
{
    size_t length = 0;
    while (buffer[length])
        length++;
    while (*more && length + 1 < capacity)
        buffer[length++] = *more++;
    buffer[length] = '\0';
}

static inline void text_append_number(char *buffer, size_t capacity, uint64_t number)
{
    char digits[21] = {0};
    size_t first = sizeof digits - 1;
    do {
        digits[--first] = (char)('0' + number % 10);
        number /= 10;
    } while (number);
    text_append(buffer, capacity, digits + first);
}

#endif
