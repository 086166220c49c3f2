#include "store/stacks.h"

#include "runtimes/runtime.h"
#include "store/enclaves.h"
#include "store/methods.h"
#include "store/stack_gaps.h"
#include "symbols/modules.h"

#include <string.h>

#define VDSO_NAME "linux-vdso.so.1"
/* These take 3 MiB. A miss costs only a look into an index. */
#define MOST_CACHED_STACKS 65536

/* An address has a frame for its function, and one more for each that is inlined there. This maps
 * it to the position and count of their ids in `frame_ids`. */
static struct id_map places;
static int64_t *frame_ids;
static size_t frame_id_count;
static struct id_map stack_ids; /* by parent and frame */

static int64_t frame_row(int64_t method_id, struct source_place running, bool is_inlined,
                         bool is_pause)
{
    int line = running.file ? running.line : 0;
    int64_t id = STORE_SQL("SELECT id FROM stack_frames WHERE method_id = ? AND line IS ?"
                           " AND file IS ? AND is_inlined = ? AND is_pause IS ?",
                           INT(method_id), INT_OR_NULL(line), TEXT(running.file), INT(is_inlined),
                           INT_OR_NULL(is_pause));
    return id ? id
              : STORE_INSERT("INSERT INTO stack_frames VALUES (NULL, ?, ?, ?, ?, ?)",
                             INT(method_id), TEXT(running.file), INT_OR_NULL(line), INT(is_inlined),
                             INT_OR_NULL(is_pause));
}

/* An interrupt comes after the instruction, unless a hypervisor stopped the thread at it. */
static bool is_at_pause(const struct symbols *symbols, uint64_t address)
{
    static const unsigned char pause[] = {0xf3, 0x90};
    const unsigned char *code = symbols_bytes_at(symbols, address - sizeof pause, 2 * sizeof pause);
    return code && (memcmp(code, pause, sizeof pause) == 0 ||
                    memcmp(code + sizeof pause, pause, sizeof pause) == 0);
}

static struct id_pair add_place(int64_t image_id, struct stack_frame place)
{
    const struct module *module = !place.code_entry ? NULL
                                  : image_id        ? module_of_image(store.spool, place.code_entry)
                                                    : module_of(store.spool, place.code_entry);
    bool is_vdso = module && strcmp(module->path, VDSO_NAME) == 0;
    struct source_frames frames =
        source_frames_at(module ? module->symbols : NULL, module && !is_vdso ? place.address : 0);
    if (!place.code_entry || is_vdso)
        frames.items[0].name = checked(strdup(is_vdso ? "[vdso]" : "[code in no file]"));
    else if (image_id && module && module->symbols && !frames.items[0].name &&
             !runtime_of(module->symbols)->ecall_table_symbol(module->symbols))
        stack_gap_note_stripped(image_id);
    bool is_pause = module && module->symbols && is_at_pause(module->symbols, place.address);
    struct id_pair added = {(int64_t)frame_id_count, (int64_t)frames.count};
    for (size_t i = 0; i < frames.count; i++) {
        int64_t method_id = method_row_of_frame(image_id, module, &frames.items[i]);
        frame_ids = grown(frame_ids, frame_id_count, sizeof *frame_ids);
        frame_ids[frame_id_count++] =
            frame_row(method_id, frames.items[i].running, i > 0, is_pause);
    }
    source_frames_free(frames);
    return added;
}

static struct id_pair frames_of_place(int64_t image_id, struct stack_frame place)
{
    /* Code in no file is told apart only by its image. */
    uint64_t key = place.code_entry ? (uint64_t)place.code_entry << 32 | place.address
                                    : (uint64_t)(uint32_t)image_id + 1;
    const struct id_pair *known = id_map_find(&places, key);
    return known ? *known : cache_add(&places, key, add_place(image_id, place));
}

/* Returns 0 if there is none. A row is cached only once it is met again, since most never are. */
static int64_t find_stack(int64_t parent_id, int64_t frame_id)
{
    uint64_t key = ((uint64_t)parent_id << 32 | (uint32_t)frame_id) + 1;
    const struct id_pair *known = id_map_find(&stack_ids, key);
    if (known)
        return known->id;
    int64_t id = STORE_SQL("SELECT id FROM stacks WHERE parent_id IS ? AND frame_id = ?",
                           INT_OR_NULL(parent_id), INT(frame_id));
    if (id)
        cache_add_within(&stack_ids, MOST_CACHED_STACKS, key, (struct id_pair){id, 0});
    return id;
}

/* Adds the rows that are missing, and returns the id of the innermost. */
static int64_t stack_row(int64_t image_id, const struct stack_frame *innermost_first, size_t count)
{
    int64_t id = 0;
    bool is_new = false; /* a new row has no children to look for */
    while (count--) {
        struct id_pair frames = frames_of_place(image_id, innermost_first[count]);
        for (int64_t i = frames.id; i < frames.id + frames.detail; i++) {
            int64_t found_id = is_new ? 0 : find_stack(id, frame_ids[i]);
            is_new = !found_id;
            id = found_id ? found_id
                          : STORE_INSERT("INSERT INTO stacks VALUES (NULL, ?, ?)", INT_OR_NULL(id),
                                         INT(frame_ids[i]));
        }
    }
    return id;
}

bool stack_store(const struct event *event, struct stored_stack *stored)
{
    static const char *const qualities[] = {"complete", "guessed", "cut", "not measured"};
    const struct stack_payload *stack = event->payload;
    size_t fixed_bytes = offsetof(struct stack_payload, frames);
    if (event->payload_bytes < fixed_bytes || event->payload_bytes > sizeof *stack ||
        stack->side >= SIDE_COUNT || stack->quality >= QUALITY_COUNT || stack->moment > AFTER_OCALL)
        return false;
    size_t count = (event->payload_bytes - fixed_bytes) / sizeof *stack->frames;
    bool is_inside = stack->side == SIDE_ENCLAVE;
    int64_t image_id = is_inside ? enclave_row(stack->enclave_entry).detail : 0;
    if (is_inside && count && !image_id)
        return false;
    stack_gap_note(image_id, stack->gap);
    *stored = (struct stored_stack){stack_row(image_id, stack->frames, count), image_id,
                                    qualities[stack->quality], stack->side, stack->moment};
    return true;
}

/* The maps that point into it are emptied at the same time. */
static void forget_frames(void)
{
    free(frame_ids);
    frame_ids = NULL;
    frame_id_count = 0;
}

REGISTER_TABLE(.create_scratch =
                   "CREATE INDEX spool_stacks_by_parent ON stacks (parent_id, frame_id);"
                   "CREATE INDEX spool_frames_by_line ON stack_frames (method_id, line)",
               .drop_scratch = "DROP INDEX IF EXISTS spool_stacks_by_parent;"
                               "DROP INDEX IF EXISTS spool_frames_by_line",
               .close = forget_frames)
