#include "image_copy.h"

#include "kernel.h"
#include "session.h"
#include "text.h"

/* A copy gets its name only when it is whole, as other threads and processes may race with us. */
static bool write_copy(int spool, const char *name, struct mapped_file image)
{
    char partial_name[IMAGE_NAME_BYTES] = "partial-";
    text_append_number(partial_name, sizeof partial_name, (uint64_t)KERNEL(SYS_gettid));
    int file = kernel_open(spool, partial_name, O_WRONLY | O_CREAT | O_TRUNC);
    bool is_whole = file >= 0 && session_write_file(file, image.bytes, image.size_bytes, 0) == 0 &&
                    KERNEL(SYS_renameat, spool, partial_name, spool, name) == 0;
    kernel_close(file);
    if (!is_whole)
        KERNEL(SYS_unlinkat, spool, partial_name, 0);
    return is_whole;
}

static void copy_once(struct mapped_file image, uint64_t identity, char name[IMAGE_NAME_BYTES])
{
    text_append(name, IMAGE_NAME_BYTES, "image-");
    text_append_number(name, IMAGE_NAME_BYTES, identity);
    int spool = session_open_file(".", O_PATH);
    if (KERNEL(SYS_faccessat, spool, name, F_OK) != 0 && !write_copy(spool, name, image))
        name[0] = '\0';
    kernel_close(spool);
}

void image_copy_file(const char *path, char name[IMAGE_NAME_BYTES])
{
    struct stat file = {0};
    struct mapped_file image = mapped_file_open(path);
    if (image.bytes && KERNEL(SYS_stat, path, &file) == 0) {
        struct file_stamp stamp = file_stamp_of(&file);
        copy_once(image, hash_bytes(&stamp, sizeof stamp) ^ file.st_dev, name);
    }
    mapped_file_close(image);
}

void image_copy_buffer(struct mapped_file image, char name[IMAGE_NAME_BYTES])
{
    copy_once(image, hash_bytes(image.bytes, image.size_bytes), name);
}
