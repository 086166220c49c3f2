#include "base/id_map.h"

#include "base/memory.h"

#define FIRST_CAPACITY 64

static struct id_slot *slot_for(const struct id_map *map, uint64_t key)
{
    size_t position = key * 0x9e3779b97f4a7c15 >> 32;
    for (;; position++) {
        struct id_slot *slot = &map->slots[position & (map->capacity - 1)];
        if (slot->key == key || slot->key == 0)
            return slot;
    }
}

const struct id_pair *id_map_find(const struct id_map *map, uint64_t key)
{
    const struct id_slot *slot = map->capacity ? slot_for(map, key) : NULL;
    return slot && slot->key ? &slot->value : NULL;
}

struct id_pair id_map_add(struct id_map *map, uint64_t key, struct id_pair value)
{
    if (2 * map->count >= map->capacity) {
        struct id_map old = *map;
        map->capacity = old.capacity ? 2 * old.capacity : FIRST_CAPACITY;
        map->slots = allocate_zeroed(map->capacity, sizeof *map->slots);
        for (size_t i = 0; i < old.capacity; i++)
            if (old.slots[i].key)
                *slot_for(map, old.slots[i].key) = old.slots[i];
        free(old.slots);
    }
    *slot_for(map, key) = (struct id_slot){key, value};
    map->count++;
    return value;
}

void id_map_clear(struct id_map *map)
{
    free(map->slots);
    *map = (struct id_map){0};
}
