#include "spool/room.h"

#include "base/amounts.h"
#include "spool/chunks.h"

#include <errno.h>
#include <sys/resource.h>
#include <unistd.h>

#define MIB ((uint64_t)1 << 20)
/* An ordinary recording can go on this far while its collector is busy, stalled or dead. It begins
 * with less, because not every tool that copies a spool keeps its holes. */
#define FIRST_HEADROOM_BYTES (256 * MIB)
#define LARGEST_HEADROOM_BYTES (2048 * MIB)
#define ROLLING_HEADROOM_BYTES (2 * MIB)
#define DENSE_HEADROOM_BYTES (16 * MIB)
#define STAT_BLOCK_BYTES 512

/* Grows the file once half of its headroom is used. */
static void grow(const struct spool *spool, const char *name, int file, struct file_room *room,
                 uint64_t used_bytes, uint64_t headroom_bytes)
{
    used_bytes = larger(used_bytes, smaller(room->wanted_bytes, MOST_CATALOG_BYTES));
    if (used_bytes + headroom_bytes / 2 <= room->size_bytes)
        return;
    struct rlimit file_size = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_FSIZE, &file_size);
    uint64_t largest_bytes =
        room == &spool->session->records_room ? MOST_CHUNKS * CHUNK_BYTES : MOST_CATALOG_BYTES;
    largest_bytes = smaller(largest_bytes, file_size.rlim_cur);
    uint64_t size_bytes = smaller(used_bytes + headroom_bytes, largest_bytes);
    int opened = file < 0 ? spool_open_file(spool, name) : -1;
    if (size_bytes > room->size_bytes &&
        ftruncate(file < 0 ? opened : file, (off_t)size_bytes) != 0) {
        room->error = (uint32_t)errno;
    } else {
        room->size_bytes = larger(size_bytes, room->size_bytes);
        room->error = size_bytes == largest_bytes ? EFBIG : 0;
    }
    room->wanted_bytes = 0;
    if (opened >= 0)
        close(opened);
}

/* FAT and some shared folders have no holes, and fill all that a file is long. */
static uint64_t headroom_bytes_of(const struct spool *spool)
{
    static bool is_known, has_holes;
    const struct session_header *session = spool->session;
    if (session->keep_last_bytes)
        return ROLLING_HEADROOM_BYTES;
    if (!is_known) {
        struct stat file;
        grow(spool, SPOOL_RECORDS, spool->records, &spool->session->records_room, 0, MIB);
        has_holes =
            fstat(spool->records, &file) == 0 && file.st_blocks * STAT_BLOCK_BYTES < file.st_size;
        is_known = true;
    }
    uint64_t headroom_bytes = has_holes ? smaller(FIRST_HEADROOM_BYTES + 4 * session->claimed_bytes,
                                                  LARGEST_HEADROOM_BYTES)
                                        : DENSE_HEADROOM_BYTES;
    return session->max_size_bytes ? smaller(headroom_bytes, 2 * session->max_size_bytes)
                                   : headroom_bytes;
}

void room_keep(const struct spool *spool)
{
    struct session_header *session = spool->session;
    if (!spool_has_chunks(spool) || spool->is_read_only)
        return;
    uint64_t headroom_bytes = headroom_bytes_of(spool);
    uint64_t rolling_bytes = session->rolling_chunk_count * CHUNK_BYTES;
    grow(spool, SPOOL_RECORDS, spool->records, &session->records_room,
         chunks_taken_bytes(spool) + larger(session->keep_last_bytes, rolling_bytes) -
             rolling_bytes,
         headroom_bytes);
    grow(spool, SPOOL_CATALOG, spool->catalog, &session->catalog_room, session->catalog_bytes,
         larger(headroom_bytes / 64, MIB / 2));
    grow(spool, SPOOL_IMAGES, -1, &session->images_room, session->image_bytes, headroom_bytes / 8);
}
