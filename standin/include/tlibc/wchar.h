/* What [wstring] parameters need. */
#ifndef STANDIN_TLIBC_WCHAR_H
#define STANDIN_TLIBC_WCHAR_H

#include <stddef.h>

size_t wcslen(const wchar_t *text);

#endif
