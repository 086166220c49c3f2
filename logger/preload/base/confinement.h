/* Whether the program may have shut itself in, so that an unusual system call could kill it. */
#pragma once

#include <stdbool.h>

/* Call it with the option of each prctl that the program makes. */
void confinement_note_prctl(int option);

/* Whether the program has set up a seccomp filter of its own. It makes no system call. */
bool confinement_was_seen(void);

/* The same, but it also notices a filter that raw system calls have set up, unless the process
 * already had one when it was loaded. */
bool confinement_is_the_programs_own(void);

/* Whether any filter may be in force, even one that a container or a service manager has set up. */
bool confinement_is_possible(void);
