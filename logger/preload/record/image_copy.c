#include "image_copy.h"

#include "base/kernel.h"
#include "content_index.h"
#include "session.h"
#include "spool_files.h"

uint64_t image_identity(const char *path, struct mapped_file buffer)
{
    struct stat file = {0};
    if (!path)
        return hash_bytes(buffer.bytes, buffer.bytes ? buffer.size_bytes : 0);
    stat(path, &file);
    struct file_stamp stamp = file_stamp_of(&file);
    return hash_bytes(&stamp, sizeof stamp) ^ file.st_dev;
}

/* Returns where the copy ends, or 0 if there is none. */
static uint64_t write_copy(struct mapped_file image)
{
    long offset =
        session_claim_bytes(&session->image_bytes, &session->images_room, image.size_bytes);
    if (offset < 0 ||
        spool_file_write(&images_file, (uint64_t)offset, image.bytes, image.size_bytes))
        return 0;
    return (uint64_t)offset + image.size_bytes;
}

void image_copy(const char *path, struct mapped_file buffer, struct image_extent *copy)
{
    struct mapped_file image = path ? mapped_file_open(path) : buffer;
    if (!image.bytes)
        return;
    uint64_t identity = image_identity(path, buffer);
    uint64_t end = content_find(session, identity);
    if (!end && (end = write_copy(image)))
        content_add(session, identity, end);
    if (end)
        *copy = (struct image_extent){end - image.size_bytes, image.size_bytes};
    if (path)
        mapped_file_close(image);
}
