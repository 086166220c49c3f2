#include "process.h"

#include "aex.h"
#include "benchmode.h"
#include "call_sites.h"
#include "catalog.h"
#include "counters.h"
#include "kernel.h"
#include "marks.h"
#include "methods.h"
#include "next_symbol.h"
#include "options.h"
#include "session.h"
#include "signals.h"
#include "threads.h"
#include "warning.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LOCK_RETRY_NS 50000
#define ARENA_BYTES (16 * PAGE_BYTES)

struct process *_Atomic process;
struct mapping runtime_code;

static _Atomic enum { NOT_STARTED, RECORDING, PASSING_THROUGH } state;
static uint64_t start_ns;
static uint64_t attach_start_ns;
static uint64_t attach_duration_ns;
static bool kernel_wipes_on_fork;

uint64_t process_lock(void)
{
    uint64_t signal_mask = kernel_set_signal_mask(UINT64_MAX);
    while (atomic_exchange(&process->lock, 1))
        kernel_sleep(LOCK_RETRY_NS);
    return signal_mask;
}

void process_unlock(uint64_t signal_mask)
{
    process->lock = 0;
    kernel_set_signal_mask(signal_mask);
}

void *process_allocate(size_t size_bytes)
{
    static char *arena;
    static size_t left_bytes;
    size_bytes = (size_bytes + 15) & ~(size_t)15;
    if (size_bytes > ARENA_BYTES / 4)
        return kernel_allocate(size_bytes);
    if (size_bytes > left_bytes) {
        arena = kernel_allocate(ARENA_BYTES);
        left_bytes = arena ? ARENA_BYTES : 0;
        if (!arena)
            return NULL;
    }
    left_bytes -= size_bytes;
    return arena + left_bytes;
}

static bool allocate_state(void)
{
    struct process *fresh = kernel_allocate(sizeof *fresh);
    if (!fresh)
        return false;
    /* The kernel's wipe also covers a fork that runs no handlers. It dates from Linux 4.14. */
    kernel_wipes_on_fork = KERNEL(SYS_madvise, fresh, sizeof *fresh, MADV_WIPEONFORK) == 0;
    struct process *none = NULL;
    if (!atomic_compare_exchange_strong(&process, &none, fresh))
        KERNEL(SYS_munmap, fresh, sizeof *fresh);
    return true;
}

static void begin_forked_child(void)
{
    start_ns = monotonic_ns();
    attach_start_ns = 0;
    if (process && !kernel_wipes_on_fork)
        KERNEL(SYS_madvise, process, sizeof *process, MADV_DONTNEED);
}

/* Also keeps the runtime loaded, since we hold pointers into it. */
static uintptr_t find_runtime(void)
{
    /* Other preloaded tools shadow sgx_ecall too, but hardly this. */
    void *function = next_symbol("sgx_oc_cpuidex");
    if (!function)
        function = next_symbol("sgx_ecall");
    Dl_info library;
    if (function && dladdr(function, &library))
        dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
    if (function)
        next_symbols_look_up_runtime();
    return (uintptr_t)function;
}

static bool start_recording(uintptr_t runtime_function)
{
    const struct options *options = options_get();
    if (options->problem[0])
        WARN(options->problem);
    mapping_find(runtime_function, &runtime_code);
    is_metrics_only = options->metrics_only;
    if (is_metrics_only)
        return true;
    aex_start(&runtime_code);
    if (options->benchmode || !session_join())
        return false;
    threads_start();
    methods_start();
    return true;
}

static bool start(bool needs_runtime)
{
    if (state != NOT_STARTED)
        return state == RECORDING;
    int program_errno = errno;
    uint64_t asked_ns = monotonic_ns();
    uintptr_t runtime_function = find_runtime();
    call_sites_load_unwinder();
    bool started_here = false;
    if ((runtime_function || !needs_runtime) && allocate_state()) {
        uint64_t signal_mask = process_lock();
        started_here = state == NOT_STARTED;
        if (started_here) {
            state = start_recording(runtime_function) ? RECORDING : PASSING_THROUGH;
            attach_start_ns = asked_ns;
            attach_duration_ns = monotonic_ns() - asked_ns;
        }
        process_unlock(signal_mask);
    }
    if (started_here && (session || aex_mode != AEX_OFF))
        signals_start();
    if (started_here && session)
        marks_start();
    errno = program_errno;
    return state == RECORDING;
}

bool process_start(void)
{
    return start(!options_get()->methods);
}

bool process_start_with_any_runtime(void)
{
    return start(false);
}

static uint32_t add_to_catalog(void)
{
    static char executable[PATH_MAX];
    long path_bytes = KERNEL(SYS_readlink, "/proc/self/exe", executable, sizeof executable);
    process->pid = (uint32_t)KERNEL(SYS_getpid);
    struct process_entry entry = {
        .start_ns = start_ns ? start_ns : monotonic_ns(),
        .attach_start_ns = attach_start_ns,
        .attach_duration_ns = attach_duration_ns,
        .pid = process->pid,
        .parent_pid = (uint32_t)KERNEL(SYS_getppid),
        .runtime_module_entry = catalog_add_module(runtime_code.path),
        .aex_mode = aex_mode,
        .aex_reason_entry = aex_mode == AEX_OFF ? catalog_add_text(aex_reason_off) : 0,
    };
    return catalog_add(ENTRY_PROCESS, &entry, sizeof entry, executable,
                       path_bytes > 0 ? (size_t)path_bytes : 0);
}

uint32_t process_announce(void)
{
    if (session && !process->entry && session_may_try_disk()) {
        uint64_t signal_mask = process_lock();
        if (!process->entry)
            process->entry = add_to_catalog();
        process_unlock(signal_mask);
    }
    return process->entry;
}

/* Nothing depends on this for the records' sake. It only waits, so that the trace is complete by
 * the time that the program has exited. */
static void end_process(int status, void *unused)
{
    (void)unused;
    if (state == PASSING_THROUGH && options_get()->benchmode)
        benchmode_print();
    /* A child of vfork shares this memory, but is another process. */
    if (!process_is_announced() || process->pid != KERNEL(SYS_getpid))
        return;
    /* Without us the process would be gone now: no later signal or exit may change its status. */
    kernel_set_signal_mask(UINT64_MAX);
    if (!session_close()) {
        session_wait_while_closing();
        return;
    }
    methods_end_process();
    threads_record_names();
    struct record end =
        record_of(RECORD_PROCESS_END, monotonic_ns(), process->entry, (uint32_t)status & 0xff);
    struct lane *lane = thread_own_lane();
    if (lane && lane->segment && !lane->is_writing)
        lane_append(lane, end); /* room is held back, so a full disk does not look like a kill */
    else
        lane_record_alone(end, NULL);
    session_leave();
}

EXPORTED void _exit(int status)
{
    end_process(status, NULL);
    for (;;)
        KERNEL(SYS_exit_group, status);
}

EXPORTED void _Exit(int status) __attribute__((alias("_exit"), leaf, nothrow));

static __attribute__((constructor)) void prepare(void)
{
    int program_errno = errno;
    start_ns = monotonic_ns();
    warning_remember_stderr();
    options_get();
    session_find_collector();
    pthread_atfork(NULL, NULL, begin_forked_child);
    /* Registered before main, so it runs after every destructor, which may still make ecalls. */
    on_exit(end_process, NULL);
    errno = program_errno;
}
