#include "confinement.h"

#include "kernel.h"

#include <sys/prctl.h>

static _Atomic bool was_seen;

/* Libraries install a filter by a raw system call, but first give up new privileges through libc.
 */
void confinement_note_prctl(int option)
{
    if (option == PR_SET_SECCOMP || option == PR_SET_NO_NEW_PRIVS)
        was_seen = true;
}

bool confinement_was_seen(void)
{
    return was_seen;
}

bool confinement_is_possible(void)
{
    return was_seen || KERNEL(SYS_prctl, PR_GET_SECCOMP) != 0;
}
