/* Reads a thread's processor time wherever it may begin or stop to wait in the host. A thread that
 * only starts and joins others makes no call, so nothing else would tell its waits from its work.
 */
#pragma once

/* Ends the thread's present stretch, so that its time off the CPU is measured apart from the next.
 */
void host_stretch_end(void);
