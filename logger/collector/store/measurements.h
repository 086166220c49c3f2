/* The table `measurements`: which optional measurements were taken, and why others were not. */
#ifndef SGXPERF_MEASUREMENTS_H
#define SGXPERF_MEASUREMENTS_H

/* A topic counts as measured once any process has given a `method` for it. */
void measurement_note(const char *topic, const char *method, const char *reason);

#endif
