/* A program without the SDK, which registers its own range. */
#include <assert.h>
#include <dlfcn.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

#define PAGE_BYTES ((size_t)4096)

int main(void)
{
    int (*ws_init)(int, void *, uint64_t) = (__typeof__(ws_init))dlsym(RTLD_DEFAULT, "ws_init");
    const int flags = MAP_PRIVATE | MAP_ANONYMOUS;
    char *range = mmap(NULL, 101 * PAGE_BYTES, PROT_READ | PROT_WRITE, flags, -1, 0);
    volatile char *bytes = range;
    assert(ws_init(7, range + 1, 100 * PAGE_BYTES - 1) == 0);
    assert(ws_init(8, range + PAGE_BYTES, PAGE_BYTES) == -1);
    for (size_t page = 0; page <= 100; page += 4) /* the last is just past the range */
        bytes[page * PAGE_BYTES] = 1;

    /* As EDMM does: pages that are mapped anew are still watched. */
    assert(mmap(range + PAGE_BYTES, PAGE_BYTES, PROT_READ, flags | MAP_FIXED, -1, 0) != MAP_FAILED);
    assert(bytes[PAGE_BYTES] == 0);

    assert(ws_init(7, NULL, 0) == 0);
    bytes[2 * PAGE_BYTES] = 1;
    assert(ws_init(7, range + 50 * PAGE_BYTES, 10 * PAGE_BYTES) == 0);
    bytes[53 * PAGE_BYTES] = 1;
    munmap(range, 101 * PAGE_BYTES);
    assert(ws_init(9, range, PAGE_BYTES) == -1);
    return 0;
}
