/* Keeps the other threads out of the way while one thread exits.
 *
 * The exiting thread waits for the collector after every destructor has run. Without us the other
 * threads would be dead by then, so they must neither act nor crash during that wait. */
#pragma once

#include <stdbool.h>

/* Call it once a recording was joined. From then on `exit_has_begun` tells whether the process is
 * running its destructors. */
void exit_watch_for_beginning(void);
bool exit_has_begun(void);

/* Says that this thread is ending the process, and stops the others wherever they are. Only the
 * first call returns true. Block every signal first. */
bool session_close(void);
bool session_is_closed(void);
bool session_is_closed_by_this_thread(void);

/* Says that the exiting thread has stopped waiting for the collector. */
void session_note_left(void);

/* Holds a thread that begins a call, or exits, while another exits. */
void session_wait_while_closing(void);
