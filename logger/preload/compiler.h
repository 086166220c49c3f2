/* What the hooks ask of the compiler. */
#ifndef SGXPERF_COMPILER_H
#define SGXPERF_COMPILER_H

#define EXPORTED __attribute__((visibility("default")))

/* On a variable's declaration, it saves a load from the GOT. */
#define INTERNAL __attribute__((visibility("hidden")))

/* Read through %fs directly. Never take such a variable's address: that goes through %fs:0, which
 * simulation mode leaves pointing into the enclave after an exception was handled there. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

/* Transitions disturb the branch predictor, so an ordinary call's path should take no jump. */
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))

#endif
