/* What static libraries that were built with a distribution's hardening flags call. */
#include <stdlib.h>
#include <string.h>

static size_t fitting(size_t size, size_t room)
{
    if (size > room)
        abort();
    return size;
}

void *__memcpy_chk(void *target, const void *source, size_t size, size_t room)
{
    return memcpy(target, source, fitting(size, room));
}

void *__memmove_chk(void *target, const void *source, size_t size, size_t room)
{
    return memmove(target, source, fitting(size, room));
}

void *__memset_chk(void *target, int byte, size_t size, size_t room)
{
    return memset(target, byte, fitting(size, room));
}

_Noreturn void __stack_chk_fail(void)
{
    abort();
}
