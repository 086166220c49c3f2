/* Optional: switch the recording of functions off and on for the calling thread.
 *
 * These work inside an enclave and outside, wherever the library is linked. Functions that are
 * entered in a pause are not counted, but those that they call after it have the right callers. */
#ifndef SGXPERF_METHODS_H
#define SGXPERF_METHODS_H

#ifdef __cplusplus
extern "C" {
#endif

void sgxperf_methods_pause(void);
void sgxperf_methods_resume(void);

#ifdef __cplusplus
}
#endif

/* Keeps one function out of the profile. Its time counts as its caller's. */
#define SGXPERF_NOT_PROFILED __attribute__((no_instrument_function))

#endif
