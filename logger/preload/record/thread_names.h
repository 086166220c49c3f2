/* Records threads' names as they are set. Reading another thread's name would need /proc. */
#pragma once

/* A name that was set by a raw system call passes no hook, so a thread reads its own at exit. */
void thread_record_own_name(void);
