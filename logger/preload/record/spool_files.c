#include "spool_files.h"

#include "base/confinement.h"
#include "base/kernel.h"

#include <errno.h>
#include <linux/futex.h>

#define NEAR_CATALOG_BYTES (192 * PAGE_BYTES)
#define COPY_WINDOW_BYTES (64 * PAGE_BYTES)

struct attach_reply attachment;
struct spool_file records_file = {SPOOL_RECORDS, NEAR_CHUNKS *CHUNK_BYTES, NULL};
struct spool_file catalog_file = {SPOOL_CATALOG, NEAR_CATALOG_BYTES, NULL};
struct spool_file images_file = {SPOOL_IMAGES, PAGE_BYTES, NULL};

/* Valgrind and gVisor cannot move a mapping along its file. */
static _Atomic bool must_use_paths;

int spool_open_by_path(const char *name, int flags)
{
    int folder = kernel_open(AT_FDCWD, attachment.spool_path, O_PATH | O_DIRECTORY);
    if (folder < 0)
        return folder;
    int file = (int)KERNEL(SYS_openat, folder, name, flags | O_CLOEXEC, S_IRUSR | S_IWUSR);
    kernel_close(folder);
    return file;
}

/* `address` is NULL, or a mapping to replace. Returns the address, or -errno. */
static long map_by_path(const struct spool_file *file, uint64_t offset, size_t size_bytes,
                        char *address)
{
    int descriptor = spool_open_by_path(file->name, O_RDWR);
    if (descriptor < 0)
        return descriptor;
    long result = KERNEL(SYS_mmap, address, size_bytes, PROT_READ | PROT_WRITE,
                         MAP_SHARED | (address ? MAP_FIXED : 0), descriptor, offset);
    kernel_close(descriptor);
    return result;
}

/* Without this, touching one page makes the kernel read ahead, for up to a millisecond. */
static void forbid_reading_ahead(void *start, size_t size_bytes)
{
    KERNEL(SYS_madvise, start, size_bytes, MADV_RANDOM);
}

static bool map_start(struct spool_file *file)
{
    long address = map_by_path(file, 0, file->near_bytes, NULL);
    if (address < 0)
        return false;
    file->near = (char *)address;
    forbid_reading_ahead(file->near, file->near_bytes);
    return true;
}

bool spool_files_map(void)
{
    return map_start(&records_file) && map_start(&catalog_file) && map_start(&images_file);
}

static long move_window(const struct spool_file *file, uint64_t offset, size_t size_bytes,
                        char **window)
{
    if (!*window) {
        /* An old size of 0 asks for a second mapping of the same pages. */
        long copy = KERNEL(SYS_mremap, file->near, 0, size_bytes, MREMAP_MAYMOVE);
        if (copy < 0)
            return copy;
        *window = (char *)copy;
    }
    return KERNEL(SYS_remap_file_pages, *window, size_bytes, 0, offset / PAGE_BYTES, MAP_NONBLOCK);
}

long spool_file_view(const struct spool_file *file, uint64_t offset, size_t size_bytes,
                     char **window)
{
    if (offset + size_bytes <= file->near_bytes)
        return (long)(file->near + offset);
    long result = must_use_paths ? -ENOSYS : move_window(file, offset, size_bytes, window);
    if (result == -ENOSYS || result == -EINVAL || (result == -EPERM && !confinement_was_seen())) {
        must_use_paths = true;
        result = map_by_path(file, offset, size_bytes, *window);
        *window = result > 0 ? (char *)result : *window;
    }
    if (result < 0)
        return result;
    forbid_reading_ahead(*window, size_bytes);
    return (long)*window;
}

/* Before Linux 5.14, the kernel is made to change a word by nothing. It returns an error where the
 * same store by the program would raise a signal. */
static long touch_in_kernel(uintptr_t page)
{
    uint32_t unwatched = 0;
    return KERNEL(SYS_futex, &unwatched, FUTEX_WAKE_OP_PRIVATE, 0, 0, page,
                  FUTEX_OP(FUTEX_OP_OR, 0, FUTEX_OP_CMP_EQ, 0));
}

long spool_claim_space(void *start, size_t size_bytes)
{
    uintptr_t page = (uintptr_t)start & ~(PAGE_BYTES - 1), end = (uintptr_t)start + size_bytes;
    long result = KERNEL(SYS_madvise, page, end - page, MADV_POPULATE_WRITE);
    if (result < 0 && result != -EFAULT)
        for (result = 0; page < end && result >= 0; page += PAGE_BYTES)
            result = touch_in_kernel(page);
    return result < 0 ? -ENOSPC : 0;
}

long spool_file_write(const struct spool_file *file, uint64_t offset, const void *bytes,
                      size_t size_bytes)
{
    char *window = NULL;
    long error = 0;
    for (size_t done_bytes = 0, part_bytes; done_bytes < size_bytes && !error;
         done_bytes += part_bytes) {
        size_t skipped_bytes = (offset + done_bytes) % COPY_WINDOW_BYTES;
        part_bytes = COPY_WINDOW_BYTES - skipped_bytes;
        part_bytes = part_bytes < size_bytes - done_bytes ? part_bytes : size_bytes - done_bytes;
        long view =
            spool_file_view(file, offset + done_bytes - skipped_bytes, COPY_WINDOW_BYTES, &window);
        if (view <= 0) {
            error = view ? view : -EFAULT;
            break;
        }
        error = spool_claim_space((char *)view + skipped_bytes, part_bytes);
        if (!error)
            memcpy((char *)view + skipped_bytes, (const char *)bytes + done_bytes, part_bytes);
    }
    if (window)
        KERNEL(SYS_munmap, window, COPY_WINDOW_BYTES);
    return error;
}
