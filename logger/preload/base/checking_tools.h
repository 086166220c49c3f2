/* Lets programs run that are checked by AddressSanitizer or by Valgrind. */
#pragma once

#include <stdbool.h>

bool valgrind_is_running(void);

/* Between the two calls, Valgrind reports no error of this thread's. */
void valgrind_look_away(void);
void valgrind_look_again(void);
