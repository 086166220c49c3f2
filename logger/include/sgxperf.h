/* Optional: steer a recording from the untrusted side of the program.
 *
 * There is nothing to link (before glibc 2.34: -ldl). Without liblogger.so, these do nothing. */
#ifndef SGXPERF_H
#define SGXPERF_H

#include <dlfcn.h>
#include <string.h>

static inline void sgxperf_send(const char *kind, const char *name)
{
    void *program = dlopen(NULL, RTLD_LAZY);
    void *symbol = dlsym(program, "sgxperf_logger_mark");
    if (symbol) {
        void (*mark)(const char *, const char *);
        memcpy(&mark, &symbol, sizeof mark);
        mark(kind, name);
    } else {
        (void)dlerror();
    }
    dlclose(program);
}

/* Begins a named phase, which lasts until the next one. */
static inline void sgxperf_mark(const char *name)
{
    sgxperf_send("phase", name);
}

/* Stops recording calls, in every process of the recording. */
static inline void sgxperf_pause(void)
{
    sgxperf_send("pause", "");
}

static inline void sgxperf_resume(void)
{
    sgxperf_send("resume", "");
}

#endif
