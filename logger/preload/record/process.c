#include "process.h"

#include "base/clock.h"
#include "base/lock.h"
#include "catalog.h"
#include "session.h"

struct process *_Atomic process;
struct process_entry process_facts;
struct runtime runtime;

static uint32_t add_to_catalog(void)
{
    static char executable[PATH_MAX];
    long path_bytes = KERNEL(SYS_readlink, "/proc/self/exe", executable, sizeof executable);
    struct process_entry entry = process_facts;
    entry.start_ns = entry.start_ns ? entry.start_ns : monotonic_ns();
    entry.pid = process->pid = (uint32_t)KERNEL(SYS_getpid);
    entry.parent_pid = (uint32_t)KERNEL(SYS_getppid);
    entry.runtime_module_entry = catalog_add_module(runtime.code.path);
    entry.aex_mode = runtime.aex_mode;
    entry.aex_reason_entry = runtime.aex_reason_off ? catalog_add_text(runtime.aex_reason_off) : 0;
    return catalog_add(ENTRY_PROCESS, &entry, sizeof entry, executable,
                       path_bytes > 0 ? (size_t)path_bytes : 0);
}

uint32_t process_announce(void)
{
    if (session && !process->entry && session_may_try_disk()) {
        uint64_t signal_mask = lock_enter(process_lock);
        if (!process->entry)
            process->entry = add_to_catalog();
        lock_leave(process_lock, signal_mask);
    }
    return process->entry;
}
