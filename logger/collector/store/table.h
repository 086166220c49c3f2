/* What every table's file builds on. Such a file keeps its own state and statements, and ends
 * with REGISTER_TABLE if it handles records or needs a hook. */
#pragma once

#include "base/database.h"
#include "base/memory.h"
#include "spool/catalog.h"
#include "spool/lane_reader.h"
#include "spool/window.h"

/* A process stores one spool in one trace at a time. */
extern struct store {
    struct spool *spool;
    struct database database;
    uint64_t unreadable_events;    /* the trace reports them as lost */
    const struct window *snapshot; /* NULL unless the trace is a snapshot */
    const struct table *tables;
} store;

#define STORE_SQL(...) SQL(&store.database, __VA_ARGS__)
/* Returns the new row's id, or 0 if there is none. */
#define STORE_INSERT(...) (STORE_SQL(__VA_ARGS__), database_inserted_id(&store.database))

struct lane;
#define UNUSED __attribute__((unused))

/* Returns false if the event makes no sense, or refers to an entry that the catalog lacks. */
typedef bool event_handler(struct lane *lane, const struct event *event);

/* Every field is optional. No table may depend on the order in which the tables are called. */
struct table {
    event_handler *handlers[RECORD_HAS_PAYLOAD]; /* by record type; each type has one table */

    /* Says whether an event that made no sense refers to what was dropped on purpose. */
    event_handler *excuses;

    /* SQL for tables and indexes that are needed only until the trace is finished. */
    const char *create_scratch;
    const char *drop_scratch;

    void (*begin_spool)(void); /* runs once for a spool, however many collectors store it */
    void (*open)(void);
    /* Runs when every lane has been read. `is_awaited` says that someone waits for the trace. */
    void (*caught_up)(bool is_last_turn, bool is_awaited);
    void (*before_commit)(void);
    void (*after_commit)(void);
    void (*finish)(void); /* runs once no writer is left and all is stored */
    void (*close)(void);  /* runs even if `open` did not */
    const struct table *next;
};

/* Takes the fields of a struct table, and adds it to the store's list before main() runs. */
#define REGISTER_TABLE(...)                                                                        \
    __attribute__((constructor)) static void register_table(void)                                  \
    {                                                                                              \
        static struct table table = {__VA_ARGS__};                                                 \
        table.next = store.tables;                                                                 \
        store.tables = &table;                                                                     \
    }

/* Like id_map_add, but the map is emptied when the store closes, since its rows may be undone. A
 * full one starts again too, and the trace answers what it forgot. */
struct id_pair cache_add(struct id_map *cache, uint64_t key, struct id_pair value);
struct id_pair cache_add_within(struct id_map *cache, size_t most_rows, uint64_t key,
                                struct id_pair value);
void caches_clear(void);

#define READ_ENTRY(entry, type, least_bytes)                                                       \
    spool_read_entry(store.spool, entry, type, least_bytes, NULL)

/* Returns `figure` if it is possible. If not, it counts an unreadable event. */
uint64_t possible_or(uint64_t figure, uint64_t otherwise);

/* These record which row a catalog entry became, so that a later collector does not add a second.
 * Both return the row's id; the first returns 0 if there is none. */
int64_t row_recall(uint64_t key);
int64_t row_remember(uint64_t key, int64_t row_id);
