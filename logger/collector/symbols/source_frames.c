#include "symbols/source_frames.h"

#include "base/memory.h"
#include "symbols/code_ranges.h"

#include <dwarf.h>
#include <string.h>

/* Damaged debug information may nest without end. */
#define DEEPEST_SCOPE 256

static struct source_frame *add_frame(struct source_frames *frames)
{
    frames->items = grown(frames->items, frames->count, sizeof *frames->items);
    frames->items[frames->count] = (struct source_frame){0};
    return &frames->items[frames->count++];
}

static void name_function(struct symbols *symbols, uint64_t address, struct source_frame *frame)
{
    const struct symbol *symbol = symbols_holding(symbols, address);
    const struct code_range *range = symbol ? NULL : code_range_around(symbols, address);
    if (range)
        symbol = symbols_starting_at(symbols, range->start);
    frame->function_address = symbol ? symbol->address : code_piece_start(symbols, address);
    frame->name = symbol ? symbols_readable_name(symbol) : NULL;
    if (frame->name) /* libc's symbols carry their versions */
        frame->name[strcspn(frame->name, "@")] = '\0';
}

static bool may_hold_functions(int tag)
{
    return tag == DW_TAG_namespace || tag == DW_TAG_structure_type || tag == DW_TAG_class_type ||
           tag == DW_TAG_enumeration_type || tag == DW_TAG_subprogram;
}

/* We cannot use dwarf_getscopes: it fails on what was inlined from another unit. */
static bool find_function(Dwarf_Die *scope, uint64_t address, int depth, Dwarf_Die *found)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end && depth < DEEPEST_SCOPE;
         end = dwarf_siblingof(&child, &child)) {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_subprogram && dwarf_haspc(&child, address) == 1) {
            *found = child;
            return true;
        }
        if (may_hold_functions(tag) && find_function(&child, address, depth + 1, found))
            return true;
    }
    return false;
}

/* A search goes through the whole unit, so its result is kept for the function's other places. */
static bool function_at(struct symbols *symbols, Dwarf_Die *unit, uint64_t function_address,
                        uint64_t address, Dwarf_Die *found)
{
    const struct id_pair *known = id_map_find(&symbols->function_entries, function_address + 1);
    if (known)
        return known->id && dwarf_offdie(dwarf_cu_getdwarf(unit->cu), (Dwarf_Off)known->id, found);
    bool is_found = find_function(unit, address, 0, found);
    id_map_add(&symbols->function_entries, function_address + 1,
               (struct id_pair){is_found ? (int64_t)dwarf_dieoffset(found) : 0, 0});
    return is_found;
}

static bool enter_scope(Dwarf_Die *scope, uint64_t address)
{
    Dwarf_Die child;
    for (int end = dwarf_child(scope, &child); !end; end = dwarf_siblingof(&child, &child))
        if (dwarf_haspc(&child, address) == 1) {
            *scope = child;
            return true;
        }
    return false;
}

/* The attributes may come from an entry of another unit, whose list of files then applies. */
static struct source_place place_of_attributes(Dwarf_Die *entry, unsigned file_attribute,
                                               unsigned line_attribute)
{
    Dwarf_Attribute file, line;
    Dwarf_Word file_index = 0, line_number = 0;
    Dwarf_Files *files = NULL;
    Dwarf_Die unit;
    if (dwarf_formudata(dwarf_attr_integrate(entry, file_attribute, &file), &file_index) != 0 ||
        dwarf_formudata(dwarf_attr_integrate(entry, line_attribute, &line), &line_number) != 0 ||
        !dwarf_cu_die(file.cu, &unit, NULL, NULL, NULL, NULL, NULL, NULL) ||
        dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return (struct source_place){0};
    return (struct source_place){
        symbols_source_path(&unit, dwarf_filesrc(files, file_index, NULL, NULL)), (int)line_number};
}

static char *name_of_inlined(Dwarf_Die *inlined)
{
    Dwarf_Attribute attribute;
    const char *name =
        dwarf_formstring(dwarf_attr_integrate(inlined, DW_AT_linkage_name, &attribute));
    name = name ? name : dwarf_diename(inlined);
    return name ? symbols_readable_name(&(struct symbol){.name = name}) : NULL;
}

static void free_frame(const struct source_frame *frame)
{
    free(frame->name);
    free(frame->defined.file);
    free(frame->running.file);
}

/* GCC splits a function, inlines the part back, and says that it is called from its own head. */
static bool is_part_of(const struct source_frame *inlined, const struct source_frame *caller,
                       struct source_place call)
{
    return inlined->name && caller->name && strcmp(inlined->name, caller->name) == 0 &&
           call.line == inlined->defined.line;
}

static void add_inlined(struct symbols *symbols, uint64_t address, struct source_frames *frames)
{
    Dwarf_Die *unit = symbols_unit_holding(symbols, &address);
    Dwarf_Die scope;
    if (!unit || !function_at(symbols, unit, frames->items[0].function_address, address, &scope))
        return;
    for (int depth = 0; depth < DEEPEST_SCOPE && enter_scope(&scope, address); depth++) {
        if (dwarf_tag(&scope) != DW_TAG_inlined_subroutine)
            continue;
        struct source_place call = place_of_attributes(&scope, DW_AT_call_file, DW_AT_call_line);
        struct source_frame inlined = {
            .name = name_of_inlined(&scope),
            .defined = place_of_attributes(&scope, DW_AT_decl_file, DW_AT_decl_line)};
        struct source_frame *caller = &frames->items[frames->count - 1];
        if (is_part_of(&inlined, caller, call)) {
            free(call.file);
            free_frame(&inlined);
        } else {
            caller->running = call;
            *add_frame(frames) = inlined;
        }
    }
}

struct source_frames source_frames_at(struct symbols *symbols, uint64_t address)
{
    struct source_frames frames = {0};
    add_frame(&frames)->function_address = address;
    if (!symbols)
        return frames;
    name_function(symbols, address, frames.items);
    add_inlined(symbols, address, &frames);
    struct source_place *running = &frames.items[frames.count - 1].running;
    running->file = symbols_source_line(symbols, address, &running->line);
    return frames;
}

void source_frames_free(struct source_frames frames)
{
    for (size_t i = 0; i < frames.count; i++)
        free_frame(&frames.items[i]);
    free(frames.items);
}

struct source_place source_inlining_place(struct symbols *symbols, uint64_t address)
{
    struct source_place call = {0};
    /* Naming a stripped file's function would list all its ranges, for nothing. */
    if (!symbols_unit_holding(symbols, &(uint64_t){address}))
        return call;
    struct source_frames frames = source_frames_at(symbols, address);
    if (frames.count > 1) {
        call = frames.items[frames.count - 2].running;
        frames.items[frames.count - 2].running.file = NULL;
    }
    source_frames_free(frames);
    return call;
}
