/* Exit statuses, and allocation that exits when it fails. That loses nothing, because the
 * records stay in the spool. */
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define EXIT_TROUBLE 2
#define EXIT_DAMAGED 3 /* the spool or the trace is damaged, so trying elsewhere will not help */

static inline void *checked(void *allocated)
{
    if (!allocated) {
        (void)fputs("out of memory\n", stderr);
        exit(EXIT_TROUBLE);
    }
    return allocated;
}

static inline void *allocate_zeroed(size_t count, size_t size_bytes)
{
    return checked(calloc(count ? count : 1, size_bytes));
}

#define LEAST_GROWN_CAPACITY 16

/* Makes room for one more in an array that holds `count`, and that began as NULL. Its capacity is
 * a power of two. */
static inline void *grown(void *array, size_t count, size_t size_bytes)
{
    if (array && (count < LEAST_GROWN_CAPACITY || count & (count - 1)))
        return array;
    return checked(reallocarray(array, count ? 2 * count : LEAST_GROWN_CAPACITY, size_bytes));
}

static inline __attribute__((format(printf, 1, 2))) char *formatted(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

static inline void free_pointed_to(void *pointer)
{
    free(*(void **)pointer);
}

/* Marks a pointer to be freed at the end of its scope. The static analyser cannot see that and
 * would report leaks, so the collector's .clang-tidy leaves them to LeakSanitizer. */
#define SCOPED __attribute__((cleanup(free_pointed_to)))
