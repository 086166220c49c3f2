/* The types that system calls wrapped as ocalls need. */
#ifndef STANDIN_TLIBC_SYS_TYPES_H
#define STANDIN_TLIBC_SYS_TYPES_H

#include <stddef.h>

typedef long ssize_t;
typedef long off_t;

#endif
