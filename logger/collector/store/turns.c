#include "store/turns.h"

#include "base/machine.h"
#include "store/lanes.h"

#define FEWEST_RECORDS_PER_TURN 16
#define USUAL_LOG_BYTES (2 << 20)
#define USUAL_WAIT_NS 100000000
#define HELD_LOG_WAIT_NS 1000000000
/* The chunks are then free again before the logger needs ones that it has not mapped. */
#define WORTHWHILE_BYTES (NEAR_CHUNKS * CHUNK_BYTES / 2)

static size_t fair_share = RECORDS_PER_TRANSACTION; /* among the lanes that were last behind */
static size_t allowed_count;                        /* in the present turn */
static size_t stored_count, full_turn_count;        /* in the present transaction */
static uint64_t committed_ns;

size_t turn_begin(void)
{
    size_t left =
        stored_count < RECORDS_PER_TRANSACTION ? RECORDS_PER_TRANSACTION - stored_count : 0;
    allowed_count = fair_share < left ? fair_share : left;
    if (allowed_count < FEWEST_RECORDS_PER_TURN)
        allowed_count = FEWEST_RECORDS_PER_TURN;
    return allowed_count;
}

void turn_end(size_t record_count)
{
    stored_count += record_count;
    full_turn_count += record_count == allowed_count;
}

static bool log_is_held(void)
{
    sqlite3_file *log = NULL;
    sqlite3_int64 size_bytes = 0;
    if (store.database.connection)
        sqlite3_file_control(store.database.connection, "main", SQLITE_FCNTL_JOURNAL_POINTER,
                             (void *)&log);
    return log && log->pMethods && log->pMethods->xFileSize(log, &size_bytes) == SQLITE_OK &&
           size_bytes > USUAL_LOG_BYTES;
}

bool turn_can_wait(void)
{
    uint64_t waited_ns = monotonic_ns() - committed_ns;
    return !store.spool->session->keep_last_bytes &&
           (waited_ns < USUAL_WAIT_NS || (waited_ns < HELD_LOG_WAIT_NS && log_is_held())) &&
           lanes_unread_bytes() < WORTHWHILE_BYTES;
}

static void share_anew(void)
{
    committed_ns = monotonic_ns();
    fair_share = RECORDS_PER_TRANSACTION / (full_turn_count ? full_turn_count : 1);
    stored_count = full_turn_count = 0;
}

REGISTER_TABLE(.before_commit = share_anew)
