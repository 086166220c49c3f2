#include "call_names.h"

#include "base/memory.h"
#include "counter_format.h"
#include "runtimes/runtime.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* Copies all that the logger sends into a file in memory, and returns its descriptor. */
static int receive(int channel)
{
    static char bytes[1 << 16];
    int file = memfd_create("input", 0);
    for (ssize_t size_bytes; (size_bytes = read(channel, bytes, sizeof bytes)) > 0;)
        (void)!write(file, bytes, (size_t)size_bytes);
    return file;
}

/* Sends the name, and frees it. */
static void answer(int channel, char *name)
{
    char padded[COUNTER_NAME_BYTES] = "";
    (void)snprintf(padded, sizeof padded, "%s", name ? name : "");
    (void)!write(channel, padded, sizeof padded);
    free(name);
}

void answer_ecall_names(const char *enclave_path, int channel)
{
    SCOPED char *path = strcmp(enclave_path, "-") == 0
                            ? formatted("/proc/self/fd/%d", receive(channel))
                            : checked(strdup(enclave_path));
    struct symbols *image = symbols_open(path);
    if (!image)
        return;
    const struct runtime *runtime = runtime_of(image);
    size_t count = 0;
    SCOPED struct ecall_entry *ecalls = runtime->read_ecalls(image, &count);
    for (size_t index = 0; index < count && index < MOST_NAMED_CALLS; index++)
        answer(channel, runtime->ecall_name(image, ecalls[index].bridge_address));
    symbols_close(image);
}

void answer_ocall_names(const char *module_path, int channel)
{
    static uint64_t offsets[1 + MOST_NAMED_CALLS];
    ssize_t size_bytes = pread(receive(channel), offsets, sizeof offsets, 0);
    struct symbols *module = size_bytes > 0 ? symbols_open(module_path) : NULL;
    if (!module)
        return;
    const struct runtime *runtime = runtime_of(module);
    SCOPED char *interface =
        runtime->interface_name(module, symbols_address_of_offset(module, offsets[0]));
    for (size_t i = 1; interface && i < (size_t)size_bytes / sizeof *offsets; i++)
        answer(channel, runtime->ocall_name(module, symbols_address_of_offset(module, offsets[i]),
                                            interface));
    symbols_close(module);
}
