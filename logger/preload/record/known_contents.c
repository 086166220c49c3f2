#include "known_contents.h"

#include "session.h"

#define MOST_PROBES 32

static struct known_content *probe(uint64_t hash, unsigned distance)
{
    return &session->known_contents[((hash ^ hash >> 32) + distance) % KNOWN_CONTENTS];
}

uint64_t known_content_find(uint64_t hash)
{
    for (unsigned distance = 0; distance < MOST_PROBES && probe(hash, distance)->hash; distance++)
        if (probe(hash, distance)->hash == hash)
            return probe(hash, distance)->where;
    return 0;
}

void known_content_add(uint64_t hash, uint64_t where)
{
    for (unsigned distance = 0; distance < MOST_PROBES && hash; distance++) {
        struct known_content *known = probe(hash, distance);
        uint64_t held = 0;
        if (atomic_compare_exchange_strong(&known->hash, &held, hash) || held == hash) {
            known->where = where;
            return;
        }
    }
}
