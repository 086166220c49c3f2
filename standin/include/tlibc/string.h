/* The string functions that an enclave can use. */
#ifndef STANDIN_TLIBC_STRING_H
#define STANDIN_TLIBC_STRING_H

#include <stddef.h>

void *memcpy(void *target, const void *source, size_t size);
void *memmove(void *target, const void *source, size_t size);
void *memset(void *target, int byte, size_t size);
void *memchr(const void *memory, int byte, size_t size);
int memcmp(const void *left, const void *right, size_t size);
size_t strlen(const char *text);
size_t strnlen(const char *text, size_t limit);
int strcmp(const char *left, const char *right);
int strncmp(const char *left, const char *right, size_t limit);
char *strncpy(char *target, const char *source, size_t size);
char *strchr(const char *text, int character);

#endif
