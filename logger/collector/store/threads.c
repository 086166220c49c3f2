#include "store/threads.h"

#include "store/processes.h"
#include "store/thread_windows.h"
#include "symbols/modules.h"

#include <string.h>

#define MOST_WAITING_NAMES 1024

/* A thread may be named in its creator's lane, so names wait until every lane has had its turn. */
static struct thread_name {
    int64_t process_id;
    uint32_t tid;
    char name[THREAD_NAME_BYTES + 1];
} * new_names;
static size_t new_name_count;
static bool is_caught_up;

void thread_extend_back_to(struct lane *lane, uint64_t time_ns)
{
    if (time_ns >= lane->thread_start_ns)
        return;
    lane->thread_start_ns = time_ns;
    STORE_SQL("UPDATE threads SET start_ns = ?1 WHERE id = ?2 AND start_ns > ?1", INT(time_ns),
              INT(lane->thread_id));
}

static char *routine_name(uint32_t site_entry)
{
    SCOPED struct site_entry *site = READ_ENTRY(site_entry, ENTRY_SITE, sizeof *site);
    if (!site)
        return NULL;
    struct code_location code = locate_code(store.spool, site->address);
    return symbols_name_around(code.symbols, code.address);
}

static int64_t thread_row(uint32_t process_entry, uint32_t serial,
                          const struct thread_payload *facts, uint64_t time_ns)
{
    int64_t process_id = process_row(process_entry);
    if (!process_id)
        return 0;
    uint64_t key = (uint64_t)process_entry << 32 | serial;
    SCOPED char *name = checked(strndup(facts->name, THREAD_NAME_BYTES));
    int64_t id = row_recall(key);
    if (!id)
        id = row_remember(key,
                          STORE_INSERT("INSERT INTO threads (process_id, tid, start_ns)"
                                       " SELECT id, ?2, iif(pid = ?2, start_ns, ?3) FROM processes"
                                       " WHERE id = ?1",
                                       INT(process_id), INT(facts->tid), INT(time_ns)));

    /* A thread's records lie in several lanes, so we may read its creation after the others. */
    SCOPED char *routine = routine_name(facts->routine_entry);
    STORE_SQL(
        "UPDATE threads SET start_ns = min(start_ns, ?2), creator_tid = coalesce(?3, creator_tid),"
        " start_routine = coalesce(?4, start_routine),"
        " name = iif(name IS NULL OR (?6 AND end_ns IS NULL), ?5, name) WHERE id = ?1",
        INT(id), INT(time_ns), INT_OR_NULL(facts->creator_tid), TEXT(routine), TEXT(name),
        INT(facts->moment != THREAD_CREATED || !facts->creator_tid));
    if (facts->moment == THREAD_FIRST_CALL)
        thread_window_raise(id, 0);
    return id;
}

static bool begin_thread(struct lane *lane, const struct event *event)
{
    if (event->payload_bytes < sizeof(struct thread_payload))
        return false;
    lane->thread_id = thread_row(event->first, event->second, event->payload, event->time_ns);
    lane->thread_start_ns = UINT64_MAX;
    lane->depth = 0;
    lane->waiting_stack.function_id = lane->ended_call.id = 0;
    lane->latest_ns = 0;
    return lane->thread_id;
}

static bool end_thread(struct lane *lane, const struct event *event)
{
    STORE_SQL("UPDATE threads SET end_ns = max(coalesce(end_ns, 0), ?) WHERE id = ?",
              INT(event->time_ns), INT(lane->thread_id));
    return lane->thread_id;
}

static bool note_joining(struct lane *lane, const struct event *event)
{
    STORE_SQL("UPDATE threads SET joining_since_ns = ? WHERE id = ?",
              INT_IF(event->first, event->time_ns), INT(lane->thread_id));
    return lane->thread_id;
}

static bool hold_name(UNUSED struct lane *lane, const struct event *event)
{
    if (event->payload_bytes < sizeof(struct thread_payload))
        return false;
    struct thread_name name = {process_row(event->first), event->second, ""};
    memcpy(name.name, ((const struct thread_payload *)event->payload)->name, THREAD_NAME_BYTES);
    new_names = grown(new_names, new_name_count, sizeof name);
    new_names[new_name_count++] = name;
    return name.process_id;
}

static void store_names(void)
{
    size_t kept = 0;
    for (size_t i = 0; i < new_name_count; i++) {
        STORE_SQL("UPDATE threads SET name = ? WHERE process_id = ? AND tid = ? AND end_ns IS NULL",
                  TEXT(new_names[i].name), INT(new_names[i].process_id), INT(new_names[i].tid));
        /* Its thread may still be in the unread part of a lane. */
        if (!is_caught_up && !database_changes(&store.database) &&
            !database_failed(&store.database) && kept < MOST_WAITING_NAMES)
            new_names[kept++] = new_names[i];
    }
    new_name_count = kept;
    is_caught_up = false;
}

static void note_caught_up(UNUSED bool is_last_turn, UNUSED bool is_awaited)
{
    is_caught_up = true;
}

REGISTER_TABLE(.handlers[RECORD_THREAD] = begin_thread, .handlers[RECORD_THREAD_END] = end_thread,
               .handlers[RECORD_THREAD_NAME] = hold_name, .handlers[RECORD_JOINING] = note_joining,
               .create_scratch = "CREATE INDEX spool_threads_by_tid ON threads (process_id, tid)",
               .drop_scratch = "DROP INDEX IF EXISTS spool_threads_by_tid",
               .caught_up = note_caught_up, .before_commit = store_names)
