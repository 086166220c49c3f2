#include "name_answers.h"

#include "counter_format.h"
#include "ecall_table.h"
#include "memory.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* A descriptor of a file that holds all that the logger sent. */
static int receive(int channel)
{
    static char bytes[1 << 16];
    int file = memfd_create("input", 0);
    for (ssize_t size_bytes; (size_bytes = read(channel, bytes, sizeof bytes)) > 0;)
        (void)!write(file, bytes, (size_t)size_bytes);
    return file;
}

static void answer(int channel, const struct symbols *symbols, uint64_t address, const char *prefix)
{
    SCOPED char *name = symbols_name_after(symbols, address, prefix);
    char padded[COUNTER_NAME_BYTES] = "";
    (void)snprintf(padded, sizeof padded, "%s", name ? name : "");
    (void)!write(channel, padded, sizeof padded);
}

void answer_ecall_names(const char *enclave_path, int channel)
{
    SCOPED char *path = strcmp(enclave_path, "-") == 0
                            ? formatted("/proc/self/fd/%d", receive(channel))
                            : checked(strdup(enclave_path));
    struct symbols *image = symbols_open(path, path);
    if (!image)
        return;
    size_t count = 0;
    SCOPED struct ecall_entry *ecalls = ecall_table_read(image, &count);
    for (size_t index = 0; index < count && index < MOST_NAMED_CALLS; index++)
        answer(channel, image, ecalls[index].bridge_address, ECALL_BRIDGE_PREFIX);
    symbols_close(image);
}

void answer_ocall_names(const char *module_path, int channel)
{
    static uint64_t offsets[1 + MOST_NAMED_CALLS];
    ssize_t size_bytes = pread(receive(channel), offsets, sizeof offsets, 0);
    struct symbols *module = size_bytes > 0 ? symbols_open(module_path, module_path) : NULL;
    if (!module)
        return;
    SCOPED char *interface = symbols_name_after(
        module, symbols_address_of_offset(module, offsets[0]), OCALL_TABLE_PREFIX);
    SCOPED char *prefix = interface ? formatted("%s_", interface) : NULL;
    for (size_t i = 1; prefix && i < (size_t)size_bytes / sizeof *offsets; i++)
        answer(channel, module, symbols_address_of_offset(module, offsets[i]), prefix);
    symbols_close(module);
}
