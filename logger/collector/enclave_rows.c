#include "enclave_rows.h"

#include "ecall_table.h"
#include "enclave_metadata.h"
#include "layout_rows.h"
#include "memory.h"
#include "process_rows.h"

#include <inttypes.h>
#include <string.h>

int64_t function_row(struct store *store, int64_t image_id, bool is_ocall, int32_t index)
{
    uint64_t key = (uint64_t)image_id << 33 | (uint64_t)is_ocall << 32 | (uint32_t)index;
    const struct id_pair *known = id_map_find(&store->functions, key);
    if (known)
        return known->id;
    int64_t id = SQL(&store->database,
                     "INSERT INTO functions (image_id, kind, call_index) VALUES (?, ?, ?)"
                     " ON CONFLICT DO UPDATE SET name = name RETURNING id",
                     INT(image_id), TEXT(is_ocall ? "ocall" : "ecall"), INT(index));
    return id ? id_map_add(&store->functions, key, (struct id_pair){id, 0}).id : 0;
}

void function_row_name_if_nameless(struct store *store, int64_t function_id, const char *name)
{
    if (!function_id || id_map_find(&store->named_functions, (uint64_t)function_id))
        return;
    id_map_add(&store->named_functions, (uint64_t)function_id, (struct id_pair){0});
    SQL(&store->database, "UPDATE functions SET name = ? WHERE id = ? AND name IS NULL", TEXT(name),
        INT(function_id));
}

/* g_dyn_entry_table is a count of ocalls, then for each of them a byte per ecall. */
static void add_allow_lists(struct store *store, int64_t image_id, const struct symbols *image,
                            size_t ecall_count)
{
    const struct symbol *table = symbols_named(image, "g_dyn_entry_table");
    const unsigned char *bytes =
        table ? symbols_bytes_at(image, table->address, table->size_bytes) : NULL;
    uint64_t ocall_count = 0;
    if (!bytes || table->size_bytes < sizeof ocall_count)
        return;
    memcpy(&ocall_count, bytes, sizeof ocall_count);
    if (ocall_count > (table->size_bytes - sizeof ocall_count) / ecall_count)
        return;
    for (size_t cell = 0; cell < ocall_count * ecall_count; cell++)
        if (bytes[sizeof ocall_count + cell])
            SQL(&store->database, "INSERT OR IGNORE INTO allowed_ecalls VALUES (?, ?, ?)",
                INT(image_id), INT(cell / ecall_count), INT(cell % ecall_count));
}

static void add_ecalls(struct store *store, int64_t image_id, const struct symbols *image)
{
    size_t count = 0;
    SCOPED struct ecall_entry *ecalls = ecall_table_read(image, &count);
    if (!count)
        return;
    SQL(&store->database, "UPDATE images SET ecall_count = ? WHERE id = ?", INT(count),
        INT(image_id));
    for (size_t index = 0; index < count; index++) {
        SCOPED char *name =
            symbols_name_after(image, ecalls[index].bridge_address, ECALL_BRIDGE_PREFIX);
        SQL(&store->database,
            "UPDATE functions SET name = coalesce(name, ?), is_private = ?, is_switchless = ?"
            " WHERE id = ?",
            TEXT(name), INT(ecalls[index].is_private), INT(ecalls[index].is_switchless),
            INT(function_row(store, image_id, false, (int32_t)index)));
    }
    add_allow_lists(store, image_id, image, count);
}

static int64_t image_row(struct store *store, const char *digest, const char *path)
{
    return SQL(&store->database,
               "INSERT INTO images (digest, path) VALUES (?1, ?2)"
               " ON CONFLICT DO UPDATE SET path = coalesce(path, ?2) RETURNING id",
               TEXT(digest), TEXT(path));
}

/* The measurement where there is one: the runtime patches a buffer that it loads from. */
static char *digest_of(const struct symbols *image, const struct enclave_metadata *metadata)
{
    static const unsigned char unmeasured[MEASUREMENT_BYTES];
    if (memcmp(metadata->measurement, unmeasured, MEASUREMENT_BYTES) == 0)
        return formatted("fnv:%016" PRIx64, hash_bytes(image->file_bytes, image->file_size_bytes));
    char hex[2 * MEASUREMENT_BYTES + 1];
    for (size_t i = 0; i < MEASUREMENT_BYTES; i++)
        (void)snprintf(hex + 2 * i, 3, "%02x", metadata->measurement[i]);
    return formatted("mrenclave:%s", hex);
}

static int64_t read_image(struct store *store, const char *readable_path, const char *path,
                          int64_t process_id)
{
    struct symbols *image = symbols_open(readable_path, path[0] ? path : readable_path);
    if (!image) {
        SCOPED char *digest = formatted("unread:%s", path);
        return image_row(store, digest, path);
    }
    struct enclave_metadata metadata = enclave_metadata_read(image);
    SCOPED char *digest = digest_of(image, &metadata);
    int64_t image_id = image_row(store, digest, path);
    if (metadata.is_present)
        SQL(&store->database,
            "UPDATE images SET tcs_count = ?, tcs_max = ?, tcs_policy = ? WHERE id = ?",
            INT_OR_NULL(metadata.tcs_count), INT_OR_NULL(metadata.tcs_max),
            TEXT(metadata.tcs_binds ? "bind" : "unbind"), INT(image_id));
    process_row_note_enclave_sdk(store, process_id, image);
    add_ecalls(store, image_id, image);
    layout_rows_add(store, image_id, image, &metadata, process_id);
    symbols_close(image);
    return image_id;
}

char *enclave_readable_path(const struct store *store, const struct enclave_entry *enclave)
{
    return enclave->image_name[0]
               ? formatted("%s/%.*s", store->spool->path, IMAGE_NAME_BYTES, enclave->image_name)
               : checked(strdup((const char *)(enclave + 1)));
}

static int64_t image_of(struct store *store, const struct enclave_entry *enclave,
                        int64_t process_id)
{
    const char *path = (const char *)(enclave + 1);
    SCOPED char *readable_path = enclave_readable_path(store, enclave);
    uint64_t key = hash_bytes(readable_path, strlen(readable_path)) | 1;
    const struct id_pair *known = id_map_find(&store->images, key);
    if (known)
        return known->id;
    int64_t image_id = read_image(store, readable_path, path, process_id);
    return id_map_add(&store->images, key, (struct id_pair){image_id, 0}).id;
}

static int64_t add_enclave(struct store *store, uint32_t entry)
{
    SCOPED struct enclave_entry *enclave =
        spool_read_entry(store->spool, entry, ENTRY_ENCLAVE, sizeof *enclave, NULL);
    int64_t process_id = enclave ? process_row(store, enclave->process_entry) : 0;
    if (!process_id)
        return 0;
    enclave->base_address = possible_or(store, enclave->base_address, 0);
    enclave->size_bytes = possible_or(store, enclave->size_bytes, 0);
    enclave->create_start_ns =
        possible_or(store, enclave->create_start_ns, store->spool->session->start_ns);
    enclave->create_duration_ns = possible_or(store, enclave->create_duration_ns, 0);
    bool was_seen = enclave->create_start_ns;
    /* A call to an enclave that has been destroyed still has that enclave's names. */
    int64_t id = was_seen || enclave->base_address
                     ? 0
                     : SQL(&store->database,
                           "SELECT max(id) FROM enclaves WHERE process_id = ? AND sgx_id = ?",
                           INT(process_id), INT(enclave->sgx_id));
    if (id)
        return row_remember(store, entry, id);

    SCOPED char *unseen = formatted("unseen:%" PRId64 ":%" PRIu64, process_id, enclave->sgx_id);
    int64_t image_id =
        was_seen ? image_of(store, enclave, process_id) : image_row(store, unseen, NULL);
    id = SQL(&store->database,
             "INSERT INTO enclaves (process_id, image_id, sgx_id, status, base_address, size_bytes,"
             " create_start_ns, create_duration_ns) VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING id",
             INT(process_id), INT(image_id), INT_IF(enclave->status == 0, enclave->sgx_id),
             INT_IF(was_seen, enclave->status), INT_OR_NULL(enclave->base_address),
             INT_OR_NULL(enclave->size_bytes), INT_IF(was_seen, enclave->create_start_ns),
             INT_IF(was_seen, enclave->create_duration_ns));
    return row_remember(store, entry, id);
}

struct id_pair enclave_row(struct store *store, uint32_t entry)
{
    const struct id_pair *known = id_map_find(&store->enclaves, entry);
    if (known)
        return *known;
    int64_t id = row_recall(store, entry);
    if (!id)
        id = add_enclave(store, entry);
    int64_t image_id = SQL(&store->database, "SELECT image_id FROM enclaves WHERE id = ?", INT(id));
    return image_id ? id_map_add(&store->enclaves, entry, (struct id_pair){id, image_id})
                    : (struct id_pair){0};
}
