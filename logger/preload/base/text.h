/* Builds short strings where snprintf is not safe: in signal handlers, on small stacks. */
#pragma once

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

static inline void text_append_all(char *buffer, size_t capacity, const char *const *parts)
{
    while (*parts)
        text_append(buffer, capacity, *parts++);
}

/* Appends strings to an array. */
#define TEXT_APPEND(array, ...)                                                                    \
    text_append_all(array, sizeof(array), (const char *const[]){__VA_ARGS__, NULL})

/* `end` is the last byte of a zeroed buffer. */
static inline const char *text_of_number(char *end, uint64_t number)
{
    do
        *--end = (char)('0' + number % 10);
    while (number /= 10);
    return end;
}

/* The string lasts until the end of the enclosing block. */
#define DECIMAL(number) text_of_number((char[21]){0} + 20, (uint64_t)(number))
