/* The string functions of tlibc/string.h and tlibc/wchar.h. */
#include <stdint.h>
#include <string.h>
#include <wchar.h>

void *memcpy(void *target, const void *source, size_t size)
{
    void *next = target;
    __asm__ volatile("rep movsb" : "+D"(next), "+S"(source), "+c"(size) : : "memory");
    return target;
}

void *memmove(void *target, const void *source, size_t size)
{
    if ((uintptr_t)target - (uintptr_t)source >= size)
        return memcpy(target, source, size);
    while (size--)
        ((char *)target)[size] = ((const char *)source)[size];
    return target;
}

void *memset(void *target, int byte, size_t size)
{
    void *next = target;
    __asm__ volatile("rep stosb" : "+D"(next), "+c"(size) : "a"(byte) : "memory");
    return target;
}

void *memchr(const void *memory, int byte, size_t size)
{
    for (const unsigned char *next = memory; size--; next++)
        if (*next == (unsigned char)byte)
            return (void *)next;
    return NULL;
}

int memcmp(const void *left, const void *right, size_t size)
{
    for (const unsigned char *a = left, *b = right; size--; a++, b++)
        if (*a != *b)
            return *a - *b;
    return 0;
}

size_t strnlen(const char *text, size_t limit)
{
    size_t length = 0;
    while (length < limit && text[length])
        length++;
    return length;
}

size_t strlen(const char *text)
{
    return strnlen(text, SIZE_MAX);
}

int strncmp(const char *left, const char *right, size_t limit)
{
    size_t length = strnlen(left, limit);
    return memcmp(left, right, length < limit ? length + 1 : limit);
}

int strcmp(const char *left, const char *right)
{
    return strncmp(left, right, SIZE_MAX);
}

char *strncpy(char *target, const char *source, size_t size)
{
    size_t length = strnlen(source, size);
    memset(target + length, 0, size - length);
    return memcpy(target, source, length);
}

char *strchr(const char *text, int character)
{
    return memchr(text, character, strlen(text) + 1);
}

size_t wcslen(const wchar_t *text)
{
    size_t length = 0;
    while (text[length])
        length++;
    return length;
}
