/* The session's index of what is in the spool already, by a hash of its content. */
#ifndef SGXPERF_CONTENT_INDEX_H
#define SGXPERF_CONTENT_INDEX_H

#include "spool_format.h"

#define MOST_CONTENT_PROBES 32

static inline struct known_content *content_probe(struct session_header *header, uint64_t hash,
                                                  unsigned distance)
{
    return &header->known_contents[((hash ^ hash >> 32) + distance) % KNOWN_CONTENTS];
}

/* Returns 0 if it is not there. */
static inline uint64_t content_find(struct session_header *header, uint64_t hash)
{
    for (unsigned distance = 0; distance < MOST_CONTENT_PROBES; distance++) {
        const struct known_content *known = content_probe(header, hash, distance);
        if (!known->hash)
            break;
        if (known->hash == hash)
            return known->where;
    }
    return 0;
}

/* Does nothing if the index is full. */
static inline void content_add(struct session_header *header, uint64_t hash, uint64_t where)
{
    for (unsigned distance = 0; distance < MOST_CONTENT_PROBES && hash; distance++) {
        struct known_content *known = content_probe(header, hash, distance);
        uint64_t held = 0;
        if (atomic_compare_exchange_strong(&known->hash, &held, hash) || held == hash) {
            known->where = where;
            return;
        }
    }
}

#endif
