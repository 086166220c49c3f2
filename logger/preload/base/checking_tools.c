#include "checking_tools.h"

#include "compiler.h"

#include <stdint.h>

enum valgrind_request { RUNNING_ON_VALGRIND = 0x1001, CHANGE_ERROR_DISABLEMENT = 0x1801 };

/* AddressSanitizer refuses to start unless its library comes first, for fear that another hides its
 * hooks. Ours pass every call on. It asks for this before it can run instrumented code. */
EXPORTED NOT_SANITIZED const char *__asan_default_options(void)
{
    return "verify_asan_link_order=0";
}

/* These instructions do nothing on a real processor, and so give 0. */
static uintptr_t ask_valgrind(enum valgrind_request request, intptr_t argument)
{
    volatile uintptr_t words[6] = {request, (uintptr_t)argument};
    uintptr_t answer = 0;
    __asm__ volatile("rolq $3, %%rdi; rolq $13, %%rdi; rolq $61, %%rdi; rolq $51, %%rdi\n"
                     "xchgq %%rbx, %%rbx"
                     : "+d"(answer)
                     : "a"(words)
                     : "cc", "memory");
    return answer;
}

bool valgrind_is_running(void)
{
    return ask_valgrind(RUNNING_ON_VALGRIND, 0);
}

void valgrind_look_away(void)
{
    ask_valgrind(CHANGE_ERROR_DISABLEMENT, 1);
}

void valgrind_look_again(void)
{
    ask_valgrind(CHANGE_ERROR_DISABLEMENT, -1);
}
