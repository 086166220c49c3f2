/* The time that entering or leaving an enclave takes. */
#ifndef STANDIN_UNTRUSTED_TRANSITION_H
#define STANDIN_UNTRUSTED_TRANSITION_H

#include <stdint.h>

/* A crossing lasts half a round trip from begin to finish, whatever work lies between them. */
uint64_t crossing_begin(void);
void crossing_finish(uint64_t deadline_ns);

#endif
