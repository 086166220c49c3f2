#include "files.h"

#include "kernel.h"

#include <errno.h>
#include <sys/resource.h>

long file_write(int file, const void *bytes, size_t size_bytes, uint64_t offset)
{
    struct rlimit file_size = {RLIM_INFINITY, RLIM_INFINITY};
    KERNEL(SYS_getrlimit, RLIMIT_FSIZE, &file_size);
    if (offset + size_bytes > file_size.rlim_cur)
        return -EFBIG;
    for (size_t done_bytes = 0; done_bytes < size_bytes;) {
        long result = KERNEL(SYS_pwrite64, file, (const char *)bytes + done_bytes,
                             size_bytes - done_bytes, offset + done_bytes);
        if (result < 0 && result != -EINTR)
            return result;
        done_bytes += result > 0 ? (size_t)result : 0;
    }
    return 0;
}
