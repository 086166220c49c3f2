/* A thread that begins the periodic windows, and those of phases that other processes begin. */
#pragma once

/* Starts it unless it runs. It ends when nothing is watched any more. */
void window_timer_start(void);

/* Begins a window at once, if the session has begun a phase. */
void window_timer_follow_phase(void);

void window_timer_forget_after_fork(void);
