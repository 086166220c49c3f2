#include "call_names.h"

#include "base/lock.h"
#include "base/spawn.h"
#include "base/text.h"
#include "record/image_copy.h"
#include "record/session.h"

#include <string.h>
#include <sys/socket.h>

#define MOST_ENCLAVES 4096
#define NAMES_BYTES ((size_t)MOST_NAMED_CALLS * COUNTER_NAME_BYTES)

struct name_list {
    const char *names;
    size_t count;
};

struct named_enclave {
    uint64_t identity;
    char name[COUNTER_ENCLAVE_BYTES];
    bool has_met_ocall_table;
    struct name_list ecalls;
    struct name_list ocalls;
};

static struct named_enclave enclaves[MOST_ENCLAVES];
static uint32_t enclave_count = 1;

/* With no answer, calls are counted under their numbers. */
static struct name_list ask_collector(const char *question, const char *path,
                                      struct mapped_file input)
{
    const char *const command[] = {session_collector_path(), question, path, NULL};
    int channel = spawn_unnoticed(command, false);
    char *names = channel < 0 ? NULL : kernel_allocate(NAMES_BYTES);
    size_t size_bytes = 0;
    if (names) {
        spawn_transfer(SYS_sendto, channel, input.bytes, input.size_bytes);
        KERNEL(SYS_shutdown, channel, SHUT_WR);
        size_bytes = spawn_transfer(SYS_recvfrom, channel, names, NAMES_BYTES);
        size_t kept_bytes = (size_bytes + PAGE_BYTES - 1) & ~(PAGE_BYTES - 1);
        KERNEL(SYS_munmap, names + kept_bytes, NAMES_BYTES - kept_bytes);
    }
    if (channel >= 0)
        spawn_finish(channel);
    return (struct name_list){names, size_bytes / COUNTER_NAME_BYTES};
}

void call_names_add_enclave(const char *path, struct mapped_file buffer, uint32_t *entry)
{
    uint64_t identity = image_identity(path, buffer);
    uint64_t signal_mask = lock_enter(process_lock);
    uint32_t number = 1;
    while (number < enclave_count && enclaves[number].identity != identity)
        number++;
    if (number == enclave_count && number < MOST_ENCLAVES) {
        struct named_enclave *enclave = &enclaves[enclave_count++];
        enclave->identity = identity;
        text_append(enclave->name, sizeof enclave->name, path ? basename(path) : "(buffer)");
        enclave->ecalls = ask_collector("ecall-names", path ? path : "-", buffer);
    }
    lock_leave(process_lock, signal_mask);
    *entry = number % MOST_ENCLAVES;
}

/* Returns 0 if the address is not in `module`. `last` is kept because finding a mapping is slow. */
static uint64_t offset_in(const char *module, struct mapping *last, uintptr_t address)
{
    bool is_mapped = mapping_holds(last, address) || mapping_find(address, last);
    return is_mapped && strcmp(last->path, module) == 0 ? address - last->start + last->file_offset
                                                        : 0;
}

void call_names_add_ocalls(uint32_t enclave, uintptr_t table, const uintptr_t *bridges,
                           uint32_t count)
{
    static struct mapping module;
    static struct mapping last;
    if (!enclave || !count || count > MOST_NAMED_CALLS || enclaves[enclave].has_met_ocall_table)
        return;
    enclaves[enclave].has_met_ocall_table = true;
    size_t size_bytes = (count + 1) * sizeof(uint64_t);
    uint64_t *offsets = mapping_find(table, &module) ? kernel_allocate(size_bytes) : NULL;
    if (!offsets)
        return;
    last.end = 0;
    offsets[0] = offset_in(module.path, &last, table);
    for (size_t i = 0; i < count; i++)
        offsets[i + 1] = offset_in(module.path, &last, bridges[i]);
    enclaves[enclave].ocalls = ask_collector(
        "ocall-names", module.path, (struct mapped_file){(unsigned char *)offsets, size_bytes});
    KERNEL(SYS_munmap, offsets, size_bytes);
}

void call_names_label(struct counter_slot *slot)
{
    const struct named_enclave *enclave = &enclaves[slot->key.enclave];
    struct name_list list = slot->key.is_ocall ? enclave->ocalls : enclave->ecalls;
    size_t index = (uint32_t)slot->key.index;
    memcpy(slot->enclave, enclave->name, sizeof slot->enclave);
    if (index < list.count)
        memcpy(slot->name, list.names + index * COUNTER_NAME_BYTES, sizeof slot->name);
}
