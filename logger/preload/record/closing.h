/* Keeps the other threads out of the way while one thread exits. */
#pragma once

#include <stdbool.h>

/* Says that this thread is ending the process. Only the first call returns true. */
bool session_close(void);
bool session_is_closed(void);

/* Says that the exiting thread has stopped waiting for the collector. */
void session_note_left(void);

/* Holds a thread that begins a call, or exits, while another exits. Without us it would be dead by
 * now, and the runtime's destructors have run. */
void session_wait_while_closing(void);
