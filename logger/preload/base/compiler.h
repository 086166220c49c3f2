/* What the hooks ask of the compiler. */
#pragma once

#define EXPORTED __attribute__((visibility("default")))

/* On a variable's declaration, it saves a load from the GOT. */
#define INTERNAL __attribute__((visibility("hidden")))

/* Such a variable is read through %fs directly. Never take its address: that goes through %fs:0,
 * which simulation mode leaves pointing into the enclave after an exception was handled there. */
#define PER_THREAD __thread __attribute__((tls_model("initial-exec")))

/* Transitions disturb the branch predictor, so an ordinary call's path should take no jump. */
#define USUALLY(condition) __builtin_expect(!!(condition), 1)
#define RARELY(condition) __builtin_expect(!!(condition), 0)
#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))
#define HOT __attribute__((hot)) /* the linker puts such functions side by side */
#define NOT_SANITIZED __attribute__((no_sanitize("address", "undefined")))

/* The linker makes an array of such variables, from __start_NAME to __stop_NAME. */
#define IN_SECTION(name) __attribute__((used, section(#name)))
