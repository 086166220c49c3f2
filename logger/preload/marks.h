/* Phases, pauses and resumptions asked for by the program, through sgxperf.h. */
#ifndef SGXPERF_MARKS_H
#define SGXPERF_MARKS_H

/* Applies those that were made before the first enclave. */
void marks_start(void);

#endif
