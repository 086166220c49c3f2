#include "store/table.h"

#include "symbols/read_failure.h"

#include <string.h>

/* This keeps a cache near 12 MiB, and half as much again while it grows. */
#define MOST_CACHED_ROWS 250000

struct store store;
static struct id_map **caches;
static size_t cache_count;

/* Rows made since the last commit may lack names, so the transaction fails and is tried again. */
static void fail_transaction(const char *path, int error)
{
    database_fail(&store.database, "cannot read %.200s: %s", path, strerror(error));
}

__attribute__((constructor)) static void watch_for_failed_reads(void)
{
    read_failure_set_handler(fail_transaction);
}

struct id_pair cache_add_within(struct id_map *cache, size_t most_rows, uint64_t key,
                                struct id_pair value)
{
    if (!cache->count) {
        caches = grown(caches, cache_count, sizeof(struct id_map *));
        caches[cache_count++] = cache;
    }
    if (cache->count >= most_rows)
        id_map_clear(cache);
    return id_map_add(cache, key, value);
}

struct id_pair cache_add(struct id_map *cache, uint64_t key, struct id_pair value)
{
    return cache_add_within(cache, MOST_CACHED_ROWS, key, value);
}

void caches_clear(void)
{
    while (cache_count)
        id_map_clear(caches[--cache_count]);
}

uint64_t possible_or(uint64_t figure, uint64_t otherwise)
{
    store.unreadable_events += !is_possible(figure);
    return is_possible(figure) ? figure : otherwise;
}

int64_t row_recall(uint64_t key)
{
    return key ? STORE_SQL("SELECT row_id FROM spool_rows WHERE key = ?", INT(key)) : 0;
}

int64_t row_remember(uint64_t key, int64_t row_id)
{
    STORE_SQL("INSERT INTO spool_rows VALUES (?, ?)", INT(key), INT(row_id));
    return row_id;
}
