/* Joins the estimator to the logger's hooks, and offers ws_init. */
#include "estimator.h"

#include "catalog.h"
#include "lock.h"
#include "memory_hooks.h"
#include "process.h"
#include "signal_actions.h"
#include "signal_stack.h"
#include "warning.h"
#include "watch.h"
#include "window_timer.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#define VDSO_ENTRY "__vdso_sgx_enter_enclave"
#define MOST_VDSO_USERS 16

static void *_Atomic hidden_ecall;
static void *_Atomic hidden_ecall_switchless;
static void *_Atomic hidden_destroy;

/* The start of the code of each library that the vDSO was hidden from. */
static _Atomic uintptr_t vdso_users[MOST_VDSO_USERS];
static _Atomic size_t vdso_user_count;

/* Through the vDSO, a fault in the enclave raises no signal and crashes it. A runtime that does not
 * find the vDSO enters with its own ENCLU, as on kernels before 5.11. */
bool estimator_hides_vdso(uintptr_t caller)
{
    struct mapping code;
    if (!mapping_find(caller, &code) || !file_holds(code.path, VDSO_ENTRY))
        return false;
    vdso_users[vdso_user_count++ % MOST_VDSO_USERS] = code.start;
    return true;
}

static bool runtime_may_use_vdso(void)
{
    for (size_t i = 0; i < MOST_VDSO_USERS; i++)
        if (vdso_users[i] == runtime_code.start)
            return false;
    return !strstr(runtime_code.path, "libsgx_urts_sim") &&
           file_holds(runtime_code.path, VDSO_ENTRY);
}

void estimator_prepare_thread(void)
{
    signal_stack_ensure();
    signal_actions_unblock_faults();
}

static void leave_parents_enclaves(void)
{
    lock_release(); /* its holder, if any, is not in this process */
    window_timer_forget_after_fork();
    signal_actions_follow_fork();
    uint64_t signal_mask = lock_enter();
    watch_abandon_after_fork();
    lock_leave(signal_mask);
}

static __attribute__((constructor)) void prepare_for_fork(void)
{
    pthread_atfork(NULL, NULL, leave_parents_enclaves);
}

static bool begin(const struct enclave_entry *facts, uint32_t entry, bool is_registered)
{
    static _Atomic bool has_exit_hook;
    /* The runtime's destructors enter the enclave, on whichever thread exits. */
    if (!atomic_exchange(&has_exit_hook, true))
        (void)atexit(estimator_prepare_thread);
    estimator_prepare_thread();
    bool is_out_of_reach = !is_registered && runtime_may_use_vdso();
    struct sigaction ignored;
    sigaction(SIGKILL, NULL, &ignored); /* finds libc's, if our constructors have yet to run */

    uint64_t signal_mask = lock_enter();
    signal_actions_start();
    if (is_out_of_reach)
        watch_record_end(entry, WINDOW_VDSO);
    bool has_begun = !is_out_of_reach && watch_begin(facts, entry, is_registered);
    lock_leave(signal_mask);
    if (has_begun)
        window_timer_start();
    return has_begun;
}

static void end(uint64_t id, bool is_registered)
{
    uint64_t signal_mask = lock_enter();
    watch_end(id, is_registered);
    lock_leave(signal_mask);
}

void estimator_enclave_created(const struct enclave_entry *facts, uint32_t entry)
{
    int program_errno = errno;
    begin(facts, entry, false);
    errno = program_errno;
}

static bool register_range(uint64_t id, uintptr_t start, uint64_t size_bytes)
{
    if (!process_start_with_any_runtime() || !process_announce())
        return false;
    uintptr_t base = start - start % PAGE_BYTES;
    uint64_t page_count = (start - base + size_bytes - 1) / PAGE_BYTES + 1;
    uint64_t signal_mask = lock_enter();
    bool is_taken = watch_overlaps(base, page_count * PAGE_BYTES);
    lock_leave(signal_mask);
    if (is_taken || size_bytes > UINTPTR_MAX - start) {
        WARN("ws_init: the range ", is_taken ? "is being watched already" : "is too large");
        return false;
    }
    struct enclave_entry facts = {.sgx_id = id,
                                  .base_address = base,
                                  .size_bytes = page_count * PAGE_BYTES,
                                  .process_entry = process->entry};
    uint32_t entry = catalog_add(ENTRY_ENCLAVE, &facts, sizeof facts, NULL, 0);
    return entry && begin(&facts, entry, true);
}

/* Watches a range for a runtime other than the SDK; a size of 0 ends the watches with that id.
 * Returns 0, or -1 after saying why on stderr. */
EXPORTED int ws_init(int id, void *start, uint64_t size_bytes)
{
    int program_errno = errno;
    if (!size_bytes)
        end((uint32_t)id, true);
    bool is_done = !size_bytes || register_range((uint32_t)id, (uintptr_t)start, size_bytes);
    errno = program_errno;
    return is_done ? 0 : -1;
}

static sgx_status_t enter(void *runtime_ecall, sgx_enclave_id_t sgx_id, int index,
                          const void *ocall_table, void *marshalled)
{
    estimator_prepare_thread();
    estimator_follow_phase();
    return ((ecall_function)runtime_ecall)(sgx_id, index, ocall_table, marshalled);
}

static sgx_status_t watched_ecall(sgx_enclave_id_t sgx_id, int index, const void *ocall_table,
                                  void *marshalled)
{
    return enter(hidden_ecall, sgx_id, index, ocall_table, marshalled);
}

static sgx_status_t watched_ecall_switchless(sgx_enclave_id_t sgx_id, int index,
                                             const void *ocall_table, void *marshalled)
{
    return enter(hidden_ecall_switchless, sgx_id, index, ocall_table, marshalled);
}

static sgx_status_t watched_destroy(sgx_enclave_id_t sgx_id)
{
    end(sgx_id, false);
    return ((__typeof__(&watched_destroy))hidden_destroy)(sgx_id);
}

void *estimator_interpose(const char *name, void *next)
{
    static const struct {
        const char *name;
        void *watched;
        void *_Atomic *hidden;
    } functions[] = {
        {"sgx_ecall", (void *)watched_ecall, &hidden_ecall},
        {"sgx_ecall_switchless", (void *)watched_ecall_switchless, &hidden_ecall_switchless},
        {"sgx_destroy_enclave", (void *)watched_destroy, &hidden_destroy},
        {"mmap", (void *)watched_mmap, &hidden_mmap},
        {"sigaction", (void *)watched_sigaction, &hidden_sigaction},
        {"signal", (void *)watched_signal, &hidden_signal},
        {"bsd_signal", (void *)watched_signal, &hidden_signal},
        {"sysv_signal", (void *)watched_sysv_signal, &hidden_sysv_signal},
        {"__sysv_signal", (void *)watched_sysv_signal, &hidden_sysv_signal},
        {"sigset", (void *)watched_sigset, &hidden_sigset},
    };
    for (size_t i = 0; next && i < sizeof functions / sizeof *functions; i++) {
        if (strcmp(functions[i].name, name) == 0) {
            *functions[i].hidden = next;
            return functions[i].watched;
        }
    }
    return next;
}
