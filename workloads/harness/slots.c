#include "slots.h"

/* Two cache lines, because processors fetch them in pairs. */
enum { APART_BYTES = 128 };

struct slot {
    const struct bench_module *module;
    void *allocation;
    void *state;
    const char *error;
} __attribute__((aligned(APART_BYTES)));

#pragma GCC visibility push(hidden)
extern const struct bench_module *__start_bench_modules[], *__stop_bench_modules[];
#pragma GCC visibility pop

static struct slot slots[SLOT_COUNT];
static bool was_parameter_missing;

static const struct bench_parameter *find_parameter(const struct bench_setup *setup,
                                                    const char *name)
{
    static const struct bench_parameter none;
    for (size_t i = 0; i < BENCH_MAX_PARAMETERS; i++)
        if (strcmp(setup->parameters[i].name, name) == 0)
            return &setup->parameters[i];
    was_parameter_missing = true;
    return &none;
}

uint64_t bench_number(const struct bench_setup *setup, const char *name)
{
    return find_parameter(setup, name)->number;
}

bool bench_is(const struct bench_setup *setup, const char *name, const char *word)
{
    return strcmp(find_parameter(setup, name)->word, word) == 0;
}

static const struct bench_module *find_module(const char *name)
{
    size_t length = strlen(name);
    for (const struct bench_module **each = __start_bench_modules; each < __stop_bench_modules;
         each++) {
        const char *file = (*each)->source;
        for (const char *slash = NULL; (slash = strchr(file, '/'));)
            file = slash + 1;
        if (strncmp(file, name, length) == 0 && strcmp(file + length, ".c") == 0)
            return *each;
    }
    return NULL;
}

static const char *prepare(struct slot *slot, const struct bench_setup *setup)
{
    slot->module = find_module(setup->module);
    if (!slot->module)
        return "the source has no BENCH_MODULE line";
    slot->allocation = calloc(1, slot->module->state_size + 2 * APART_BYTES);
    if (!slot->allocation)
        return BENCH_NO_MEMORY;
    slot->state = (void *)(((uintptr_t)slot->allocation | (APART_BYTES - 1)) + 1);
    const char *error = slot->module->prepare(slot->state, setup);
    return was_parameter_missing ? "it reads a parameter that it does not declare" : error;
}

bool slot_prepare(unsigned index, const struct bench_setup *setup)
{
    slots[index].error = prepare(&slots[index], setup);
    return !slots[index].error;
}

uint64_t slot_loop(unsigned index, const int *stop, uint64_t limit)
{
    struct slot *slot = &slots[index];
    uint64_t count = limit;
    slot->error = slot->module->loop(slot->state, stop, &count);
    return slot->error ? 0 : count;
}

bool slot_clean_up(unsigned index)
{
    slots[index].error = slots[index].module->clean_up(slots[index].state);
    free(slots[index].allocation);
    return !slots[index].error;
}

const char *slot_error(unsigned index)
{
    return slots[index].error;
}
