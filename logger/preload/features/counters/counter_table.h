/* A file of counters, and the index that finds its slots. Several processes can count in one. */
#pragma once

#include "base/compiler.h"
#include "counter_format.h"

#include <stdbool.h>

#define INDEX_BITS 14 /* twice the slots, so a search always ends */

/* It lies in memory that forked children share. */
struct counter_table {
    struct counter_file *file;
    _Atomic uint32_t thread_count;
    _Atomic bool is_adding;
    _Atomic bool is_full;
    _Atomic uint16_t slot_numbers[1 << INDEX_BITS]; /* a hash table; they count from 1 */
};

/* Returns NULL, and sets `error` to -errno, if the file cannot be made. Hold the process's lock. */
struct counter_table *counter_table_create(long *error);

/* Lets go of the table in this process. */
void counter_table_leave(struct counter_table *table);

/* Counts a call under `key`. Returns its slot's number, or 0 if there is no room. */
uint32_t counter_table_count(struct counter_table *table, struct counter_key key);
