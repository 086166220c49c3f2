#include "image_copy.h"

#include "base/kernel.h"
#include "base/text.h"
#include "session.h"

/* A copy gets its name only when it is whole, as other threads and processes may race with us. */
static bool write_copy(int spool, const char *name, struct mapped_file image)
{
    char partial_name[IMAGE_NAME_BYTES] = "partial-";
    TEXT_APPEND(partial_name, DECIMAL(KERNEL(SYS_gettid)));
    int file = kernel_open(spool, partial_name, O_WRONLY | O_CREAT | O_TRUNC);
    bool is_whole = file >= 0 && session_write_file(file, image.bytes, image.size_bytes, 0) == 0 &&
                    KERNEL(SYS_renameat, spool, partial_name, spool, name) == 0;
    kernel_close(file);
    if (!is_whole)
        KERNEL(SYS_unlinkat, spool, partial_name, 0);
    return is_whole;
}

uint64_t image_identity(const char *path, struct mapped_file buffer)
{
    struct stat file = {0};
    if (!path)
        return hash_bytes(buffer.bytes, buffer.bytes ? buffer.size_bytes : 0);
    KERNEL(SYS_stat, path, &file);
    struct file_stamp stamp = file_stamp_of(&file);
    return hash_bytes(&stamp, sizeof stamp) ^ file.st_dev;
}

void image_copy(const char *path, struct mapped_file buffer, char name[IMAGE_NAME_BYTES])
{
    struct mapped_file image = path ? mapped_file_open(path) : buffer;
    if (!image.bytes)
        return;
    text_append(name, IMAGE_NAME_BYTES, "image-");
    text_append(name, IMAGE_NAME_BYTES, DECIMAL(image_identity(path, buffer)));
    int spool = session_open_file(".", O_PATH);
    if (KERNEL(SYS_faccessat, spool, name, F_OK) != 0 && !write_copy(spool, name, image))
        name[0] = '\0';
    kernel_close(spool);
    if (path)
        mapped_file_close(image);
}
