/* The collector's side of the spool folder. spool_format.h says what is in it. */
#pragma once

#include "spool_format.h"

#include <limits.h>
#include <stdbool.h>

#define FIRST_SPOOL_MAGIC 0x314c4f4f50584753 /* "SGXPOOL1", which is still read */

struct spool {
    char trace_path[PATH_MAX];
    char path[PATH_MAX];
    int folder;
    int gate;
    int collector_lock;
    int writers;
    int catalog; /* these two are -1 if the file is missing */
    int records;
    bool is_read_only;
    struct session_header *session; /* NULL if the folder holds none */
};

/* Readers refuse a whole trace if one time or address fails this, so never store such a one. */
static inline bool is_possible(uint64_t figure)
{
    return figure < (uint64_t)1 << 62;
}

static inline bool spool_has_chunks(const struct spool *spool)
{
    return spool->session->magic != FIRST_SPOOL_MAGIC;
}

/* The errno of a read that failed although its file is there, or 0. What was stored since then may
 * be wrong, so it must not be committed. */
extern int spool_read_errno;

/* These return false with errno set. The second makes the folder if need be, and locks its gate. */
bool spool_open_read_only(struct spool *spool, const char *trace_path);
bool spool_enter(struct spool *spool, const char *trace_path);

void spool_lock_gate(struct spool *spool);
void spool_unlock_gate(struct spool *spool);

/* Removes the folder if there is no session in it. Closing does that too. */
void spool_remove_if_ended(struct spool *spool);
void spool_close(struct spool *spool);

/* Call these with the gate locked. `settings` gives the session's constant fields. */
bool spool_begin_session(struct spool *spool, struct session_header *settings);
void spool_end_session(struct spool *spool);

/* Returns a descriptor, or -1. Any failure but a missing file sets `spool_read_errno`. */
int spool_open_file(const struct spool *spool, const char *name);

/* Only the folder's owner may use the file, even if root makes it. Returns a descriptor, or -1. */
int spool_create_file(const struct spool *spool, const char *name, int flags);

/* Maps a whole file, or returns NULL. It sets `size_bytes` if the file can be opened. */
void *spool_map_file(const struct spool *spool, const char *name, size_t *size_bytes);

bool spool_file_is_locked(const struct spool *spool, const char *name);

/* Returns false if another collector is running. Call it with the gate locked. */
bool spool_become_collector(struct spool *spool);

/* Takes over from the running collector. Hold the writers' lock, and not the gate. */
bool spool_succeed_collector(struct spool *spool);

/* This works even after the folder has been deleted. */
bool spool_has_writers(const struct spool *spool);

/* The highest number of a lane that has a file; 0 if there is none. */
uint32_t spool_highest_lane(const struct spool *spool);

/* Lets the logger see at once if this process is killed, or stops that. */
void spool_show_life(const struct spool *spool, bool is_collecting);

/* Asks the running collector to store what has been recorded so far. Returns false if the
 * collector has stopped. */
bool spool_flush(const struct spool *spool);
void spool_wait_for_request(const struct spool *spool, uint32_t answered, uint64_t timeout_ns);
void spool_answer_request(const struct spool *spool, uint32_t request);
