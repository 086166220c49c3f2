#include "spool/catalog.h"

#include "base/memory.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

#define LARGEST_ENTRY_BYTES (64 << 20)

static bool read_exactly(int file, void *bytes, size_t size_bytes, uint64_t offset)
{
    ssize_t read_bytes = file < 0 ? 0 : pread(file, bytes, size_bytes, (off_t)offset);
    if (read_bytes < 0)
        spool_read_errno = errno;
    return read_bytes == (ssize_t)size_bytes;
}

/* Returns where the entry's header lies, or 0 if it has none. */
static uint64_t offset_of(const struct spool *spool, uint64_t entry)
{
    if (entry > UINT32_MAX)
        return 0;
    if (!(entry & ENTRY_IN_CELL) || !spool_has_chunks(spool))
        return entry * CATALOG_UNIT_BYTES;
    uint64_t offset = entry % CATALOG_CELLS * sizeof(struct catalog_cell), holder = 0;
    bool is_there = spool->session->is_cell_taken[entry % CATALOG_CELLS] &&
                    read_exactly(spool->catalog, &holder, sizeof holder, offset) && holder == entry;
    return is_there ? offset + offsetof(struct catalog_cell, header) : 0;
}

void *spool_read_entry(const struct spool *spool, uint64_t entry, enum entry_type type,
                       size_t least_bytes, size_t *size_bytes)
{
    uint64_t offset = offset_of(spool, entry);
    struct entry_header header;
    if (!offset || !read_exactly(spool->catalog, &header, sizeof header, offset) ||
        header.type != type || header.size_bytes < least_bytes ||
        header.size_bytes > LARGEST_ENTRY_BYTES)
        return NULL;
    char *body = allocate_zeroed(header.size_bytes + 1, 1);
    if (!read_exactly(spool->catalog, body, header.size_bytes, offset + sizeof header)) {
        free(body);
        return NULL;
    }
    if (size_bytes)
        *size_bytes = header.size_bytes;
    return body;
}

uint64_t image_key(const struct enclave_entry *enclave)
{
    const char *path = (const char *)(enclave + 1);
    return (hash_bytes(enclave->image_name, IMAGE_NAME_BYTES) ^ hash_bytes(path, strlen(path))) | 1;
}

/* libdw reads whole files, so the copy becomes one in memory. Returns -1 if it is not all there. */
static int extract(const struct spool *spool, struct image_extent extent)
{
    int images = extent.size_bytes && is_possible(extent.offset | extent.size_bytes)
                     ? spool_open_file(spool, SPOOL_IMAGES)
                     : -1;
    if (images < 0)
        return -1;
    int copy = -1;
    off_t offset = (off_t)extent.offset, end = offset + (off_t)extent.size_bytes;
    if ((uint64_t)end <= spool->session->image_bytes && end <= lseek(images, 0, SEEK_END)) {
        copy = memfd_create("enclave", MFD_CLOEXEC);
        while (copy >= 0 && offset < end &&
               sendfile(copy, images, &offset, (size_t)(end - offset)) > 0) {
        }
        if (offset < end)
            spool_read_errno = errno;
    }
    close(images);
    return copy;
}

int spool_open_image(const struct spool *spool, const struct enclave_entry *enclave)
{
    if (spool_has_chunks(spool))
        return extract(spool, enclave->image);
    SCOPED char *name = formatted("%.*s", IMAGE_NAME_BYTES, enclave->image_name);
    return strncmp(name, "image-", strlen("image-")) == 0 && !strchr(name, '/')
               ? spool_open_file(spool, name)
               : -1;
}
