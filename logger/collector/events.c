#include "events.h"

#include "code_rows.h"
#include "enclave_rows.h"
#include "memory.h"
#include "method_trees.h"
#include "paging_rows.h"
#include "process_rows.h"
#include "working_set_rows.h"

#include <string.h>

#define LONGEST_STEP_BACK_NS 1000000000

static const char *const sync_ocall_names[SYNC_HOOK_COUNT] = {
    [SYNC_WAIT] = "sgx_thread_wait_untrusted_event_ocall",
    [SYNC_SET] = "sgx_thread_set_untrusted_event_ocall",
    [SYNC_SETWAIT] = "sgx_thread_setwait_untrusted_events_ocall",
    [SYNC_SET_MULTIPLE] = "sgx_thread_set_multiple_untrusted_events_ocall",
    [SYNC_PTHREAD_WAIT] = "pthread_wait_timeout_ocall",
    [SYNC_PTHREAD_WAKEUP] = "pthread_wakeup_ocall",
};

/* A record holds the low 56 bits of its time, which is within a year of the session's start. */
static uint64_t time_of(const struct store *store, const struct record *record)
{
    uint64_t start_ns = store->spool->session->start_ns;
    return start_ns +
           (uint64_t)((int64_t)((record->head & ~(uint64_t)0xff) - (start_ns << 8)) >> 8);
}

/* The logger's clock can step back by some nanoseconds when it is set anew. */
static uint64_t never_backwards(struct lane_reader *lane, uint64_t time_ns)
{
    if (time_ns > lane->latest_ns)
        lane->latest_ns = time_ns;
    return lane->latest_ns;
}

static void extend_thread_back_to(struct store *store, struct lane_reader *lane, uint64_t time_ns)
{
    if (time_ns >= lane->thread_start_ns)
        return;
    lane->thread_start_ns = time_ns;
    SQL(&store->database, "UPDATE threads SET start_ns = ?1 WHERE id = ?2 AND start_ns > ?1",
        INT(time_ns), INT(lane->thread_id));
}

static const struct started_call *innermost_call(const struct lane_reader *lane)
{
    static const struct started_call none;
    return lane->depth ? &lane->open_calls[lane->depth - 1] : &none;
}

/* A call that could not be stored leaves its children to its own parent. 0 if there is none. */
static int64_t innermost_stored_id(const struct lane_reader *lane)
{
    size_t depth = lane->depth;
    while (depth && !lane->open_calls[depth - 1].id)
        depth--;
    return depth ? lane->open_calls[depth - 1].id : 0;
}

static bool start_call(struct store *store, struct lane_reader *lane, const struct record *record,
                       enum record_type type, uint64_t time_ns)
{
    struct id_pair enclave = enclave_row(store, record->first);
    struct id_pair site = {CALL_VALUE_NULL, (int32_t)record->second};
    if (type == RECORD_ECALL)
        site = site_row(store, record->second);
    /* This time or an earlier one is damaged. It must not become that of all later calls. */
    if (time_ns + LONGEST_STEP_BACK_NS < lane->latest_ns) {
        store->unreadable_events++;
        lane->latest_ns = 0;
    }
    struct started_call call = {.start_ns = never_backwards(lane, time_ns)};
    if (enclave.id && site.id && lane->thread_id) {
        bool is_ocall = type == RECORD_OCALL || type == RECORD_OCALL_SERVED;
        int64_t parent_id = innermost_stored_id(lane);
        call.function_id = function_row(store, enclave.detail, is_ocall, (int32_t)site.detail);
        extend_thread_back_to(store, lane, call.start_ns);
        struct call_row row = {{
            [CALL_THREAD_ID] = lane->thread_id,
            [CALL_ENCLAVE_ID] = enclave.id,
            [CALL_FUNCTION_ID] = call.function_id,
            [CALL_PARENT_ID] = parent_id ? parent_id : CALL_VALUE_NULL,
            [CALL_START_NS] = (int64_t)call.start_ns,
            [CALL_DURATION_NS] = CALL_VALUE_NULL,
            [CALL_STATUS] = CALL_VALUE_NULL,
            [CALL_DISPATCH] = type == RECORD_OCALL_SERVED ? DISPATCH_SERVED : DISPATCH_ORDINARY,
            [CALL_SITE_ID] = site.id,
            [CALL_AEX_COUNT] = CALL_VALUE_NULL,
        }};
        call.id = call_rows_add(&store->calls, &row);
    }
    lane->open_calls = grown(lane->open_calls, lane->depth, sizeof *lane->open_calls);
    lane->open_calls[lane->depth++] = call;
    return call.id;
}

static bool end_call(struct store *store, struct lane_reader *lane, const struct record *record,
                     enum record_type type, uint64_t time_ns)
{
    if (!lane->depth)
        return false;
    struct started_call call = lane->open_calls[--lane->depth];
    if (!call.id || type == RECORD_ABANDON)
        return true;
    /* A worker's exits are its own ecall's, not those of the call that it serves. */
    bool has_aex_count = record->second != AEX_NOT_MEASURED &&
                         (type == RECORD_RETURN || type == RECORD_RETURN_FALLBACK);
    uint64_t end_ns = never_backwards(lane, time_ns > call.start_ns ? time_ns : call.start_ns);
    call_rows_set_return(&store->calls, call.id, (int64_t)(end_ns - call.start_ns), record->first,
                         (enum dispatch)(type - RECORD_RETURN),
                         has_aex_count ? (int64_t)record->second : CALL_VALUE_NULL);
    return true;
}

static bool store_sync(struct store *store, struct lane_reader *lane, const struct record *record,
                       enum record_type type, uint64_t time_ns)
{
    const struct started_call *call = innermost_call(lane);
    uint32_t hook = record->second >> 24;
    if (!call->id || hook >= SYNC_HOOK_COUNT)
        return false;
    SQL(&store->database, "INSERT INTO sync_events VALUES (?, ?, ?, ?)", INT(call->id),
        INT(never_backwards(lane, time_ns)), INT(type == RECORD_WAKE),
        INT((uint64_t)(record->second & 0xffffff) << 32 | record->first));
    if (hook != SYNC_UNNAMED)
        function_row_name_if_nameless(store, call->function_id, sync_ocall_names[hook]);
    return true;
}

static bool begin_thread(struct store *store, struct lane_reader *lane, const struct record *record,
                         uint64_t time_ns)
{
    lane->thread_id = thread_row(store, record->first, record->second, lane->payload, time_ns);
    lane->thread_start_ns = UINT64_MAX;
    lane->depth = 0;
    lane->latest_ns = 0;
    return lane->thread_id;
}

static bool hold_thread_name(struct store *store, const struct record *record,
                             const struct thread_payload *payload)
{
    struct thread_name name = {process_row(store, record->first), record->second, ""};
    memcpy(name.name, payload->name, THREAD_NAME_BYTES);
    store->new_names = grown(store->new_names, store->new_name_count, sizeof name);
    store->new_names[store->new_name_count++] = name;
    return name.process_id;
}

void events_store_thread_names(struct store *store)
{
    for (size_t i = 0; i < store->new_name_count; i++) {
        const struct thread_name *name = &store->new_names[i];
        SQL(&store->database,
            "UPDATE threads SET name = ? WHERE process_id = ? AND tid = ? AND end_ns IS NULL",
            TEXT(name->name), INT(name->process_id), INT(name->tid));
    }
    store->new_name_count = 0;
}

static bool store_mark(struct store *store, const struct record *record, uint64_t time_ns)
{
    static const char *const kinds[] = {"phase", "pause", "resume"};
    if (record->first > MARK_RESUME)
        return false;
    SCOPED char *name = spool_read_entry(store->spool, record->second, ENTRY_TEXT, 0, NULL);
    /* Each forked worker repeats the marks made before the first enclave. */
    SQL(&store->database,
        "INSERT INTO marks SELECT ?1, ?2, ?3 WHERE NOT EXISTS"
        " (SELECT 1 FROM marks WHERE time_ns = ?1 AND kind = ?2 AND name IS ?3)",
        INT(time_ns), TEXT(kinds[record->first]), TEXT(name));
    return true;
}

static bool store_process_event(struct store *store, const struct record *record,
                                enum record_type type, uint64_t time_ns)
{
    int64_t process_id = process_row(store, record->first);
    if (process_id && type == RECORD_SIGNAL)
        SQL(&store->database, "INSERT INTO signals VALUES (?, ?, ?, ?)", INT(process_id),
            INT(record->second >> 8), INT(time_ns), INT(record->second & 0xff));
    else if (process_id)
        SQL(&store->database, "UPDATE processes SET end_ns = ?, exit_status = ? WHERE id = ?",
            INT(time_ns), INT(record->second), INT(process_id));
    return process_id;
}

static bool store_enclave_event(struct store *store, struct lane_reader *lane,
                                const struct record *record, enum record_type type,
                                uint64_t time_ns)
{
    struct id_pair enclave = enclave_row(store, record->first);
    if (!enclave.id)
        return false;
    if (type == RECORD_OCALL_TABLE)
        return ocall_rows_add(store, enclave.detail, record->second);
    extend_thread_back_to(store, lane, time_ns);
    if (type == RECORD_ENCLAVE_CREATED)
        SQL(&store->database, "UPDATE enclaves SET create_thread_id = ? WHERE id = ?",
            INT_OR_NULL(lane->thread_id), INT(enclave.id));
    else
        SQL(&store->database,
            "UPDATE enclaves SET destroy_thread_id = ?, destroy_start_ns = ?,"
            " destroy_duration_ns = ? WHERE id = ?",
            INT_OR_NULL(lane->thread_id), INT(time_ns),
            INT((uint64_t)record->second * DESTROY_UNIT_NS), INT(enclave.id));
    return true;
}

/* False if the record makes no sense, or refers to an entry that was never written. */
static bool store_record(struct store *store, struct lane_reader *lane, const struct record *record)
{
    enum record_type type = record->head & (lane->payload_bytes ? RECORD_HAS_PAYLOAD - 1 : 0xff);
    uint64_t time_ns = time_of(store, record);
    if (!is_possible(time_ns) && type != RECORD_OCALL_TABLE) { /* which has no time */
        store->unreadable_events++;
        time_ns = lane->latest_ns ? lane->latest_ns : store->spool->session->start_ns;
    }
    switch (type) {
    case RECORD_ECALL:
    case RECORD_ECALL_NO_SITE:
    case RECORD_OCALL:
    case RECORD_OCALL_SERVED:
        return start_call(store, lane, record, type, time_ns);
    case RECORD_RETURN:
    case RECORD_RETURN_SERVED:
    case RECORD_RETURN_FALLBACK:
    case RECORD_RETURN_UNDECIDED:
    case RECORD_ABANDON:
        return end_call(store, lane, record, type, time_ns);
    case RECORD_SLEEP:
    case RECORD_WAKE:
        return store_sync(store, lane, record, type, time_ns);
    case RECORD_AEX:
        if (lane->thread_id)
            SQL(&store->database, "INSERT INTO aex_events VALUES (?, ?, ?)", INT(lane->thread_id),
                INT_OR_NULL(innermost_call(lane)->id), INT(never_backwards(lane, time_ns)));
        return lane->thread_id;
    case RECORD_THREAD:
        return lane->payload_bytes >= sizeof(struct thread_payload) &&
               begin_thread(store, lane, record, time_ns);
    case RECORD_THREAD_END:
        SQL(&store->database,
            "UPDATE threads SET end_ns = max(coalesce(end_ns, 0), ?) WHERE id = ?", INT(time_ns),
            INT(lane->thread_id));
        return lane->thread_id;
    case RECORD_THREAD_NAME:
        return lane->payload_bytes >= sizeof(struct thread_payload) &&
               hold_thread_name(store, record, lane->payload);
    case RECORD_ENCLAVE_CREATED:
    case RECORD_ENCLAVE_DESTROYED:
    case RECORD_OCALL_TABLE:
        return store_enclave_event(store, lane, record, type, time_ns);
    case RECORD_METHOD_TREE:
        return method_trees_add(store, record->first, lane->thread_id);
    case RECORD_MARK:
        return store_mark(store, record, time_ns);
    case RECORD_SIGNAL:
    case RECORD_PROCESS_END:
        return store_process_event(store, record, type, time_ns);
    case RECORD_PAGING:
        lane->latest_ns = time_ns;
        return paging_rows_add(store, lane, time_ns);
    case RECORD_STALL:
        SQL(&store->database, "INSERT INTO recorder_stalls VALUES (?, ?)", INT(time_ns),
            INT(record->first));
        return true;
    case RECORD_PAGE_WINDOW:
        return window_row_add(store, record, time_ns);
    case RECORD_PAGE_TOUCH:
        return touch_row_add(store, record, time_ns);
    default:
        lane->depth = 0; /* it may have been a call or a return */
        return false;
    }
}

void events_store(struct store *store, struct lane_reader *lane, const struct record *record)
{
    if (!store_record(store, lane, record))
        store->unreadable_events++;
}
