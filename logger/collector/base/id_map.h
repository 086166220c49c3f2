/* A hash table from nonzero 64-bit keys to a pair of numbers. Zero it to begin. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct id_pair {
    int64_t id;
    int64_t detail;
};

struct id_map {
    struct id_slot {
        uint64_t key;
        struct id_pair value;
    } * slots;
    size_t capacity;
    size_t count;
};

/* Returns NULL if the key is absent. */
const struct id_pair *id_map_find(const struct id_map *map, uint64_t key);

/* The key must be absent. Returns `value`. */
struct id_pair id_map_add(struct id_map *map, uint64_t key, struct id_pair value);

/* Frees its memory and leaves it empty. */
void id_map_clear(struct id_map *map);
