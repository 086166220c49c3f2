#include "store/images.h"

#include "base/machine.h"
#include "store/functions.h"
#include "store/image_pages.h"
#include "store/processes.h"
#include "symbols/modules.h"

#include <inttypes.h>
#include <string.h>

static struct id_map ids; /* by `image_key`; the detail is the process that loaded it first */

static int64_t image_row(const char *digest, const char *path)
{
    STORE_SQL("INSERT INTO images (digest, path) VALUES (?1, ?2)"
              " ON CONFLICT (digest) DO UPDATE SET path = coalesce(path, ?2)",
              TEXT(digest), TEXT(path));
    return STORE_SQL("SELECT id FROM images WHERE digest = ?", TEXT(digest));
}

/* The measurement is preferred to a hash, because the runtime patches a buffer that it loads. */
static char *digest_of(const struct symbols *image, const struct image_facts *facts)
{
    static const unsigned char unmeasured[MEASUREMENT_BYTES];
    if (memcmp(facts->measurement, unmeasured, MEASUREMENT_BYTES) == 0)
        return formatted("fnv:%016" PRIx64, hash_bytes(image->file_bytes, image->file_size_bytes));
    char hex[2 * MEASUREMENT_BYTES + 1];
    for (size_t i = 0; i < MEASUREMENT_BYTES; i++)
        (void)snprintf(hex + 2 * i, 3, "%02x", facts->measurement[i]);
    return formatted("mrenclave:%s", hex);
}

static struct loader loader_of(int64_t process_id)
{
    bool is_hardware =
        STORE_SQL("SELECT mode = 'hardware' FROM processes WHERE id = ?", INT(process_id));
    return (struct loader){
        .has_edmm = is_hardware && machine_has_edmm(),
        .release = STORE_SQL("SELECT 1000 * CAST(runtime_version AS INTEGER)"
                             " + CAST(substr(runtime_version, instr(runtime_version, '.') + 1)"
                             " AS INTEGER) FROM processes WHERE id = ?",
                             INT(process_id))};
}

/* Like its regions, these come from the first process that loads the image. */
static void add_settings(int64_t image_id, const struct image_facts *facts)
{
    if (facts->tcs_policy)
        STORE_SQL("UPDATE images SET tcs_count = ?, tcs_max = ?, tcs_policy = ?"
                  " WHERE id = ? AND tcs_policy IS NULL",
                  INT_OR_NULL(facts->tcs_count), INT_OR_NULL(facts->tcs_max),
                  TEXT(facts->tcs_policy), INT(image_id));
    /* A crashed trace may have been begun by an earlier release. */
    if (!STORE_SQL("SELECT 1 FROM sqlite_master WHERE name = 'image_settings'"))
        return;
    for (size_t i = 0; i < MOST_SETTINGS; i++)
        if (facts->settings[i].name)
            STORE_SQL("INSERT OR IGNORE INTO image_settings VALUES (?, ?, ?)", INT(image_id),
                      TEXT(facts->settings[i].name), INT(facts->settings[i].value));
}

static int64_t read_image(const struct enclave_entry *enclave, int64_t process_id)
{
    const char *path = (const char *)(enclave + 1);
    struct symbols *image = enclave_symbols_open(store.spool, enclave);
    if (!image) {
        SCOPED char *digest = formatted("unread:%s", path);
        return image_row(digest, path);
    }
    const struct runtime *runtime = runtime_of(image);
    struct loader loader = loader_of(process_id);
    struct image_facts facts = runtime->describe_image(image, loader);
    SCOPED char *sdk_version = facts.sdk_version;
    SCOPED char *digest = digest_of(image, &facts);
    int64_t image_id = image_row(digest, path);
    add_settings(image_id, &facts);
    process_note_enclave_sdk(process_id, sdk_version);
    functions_add_ecalls(image_id, image, runtime);
    image_pages_add(image_id, image, runtime, loader);
    symbols_close(image);
    return image_id;
}

int64_t image_of(const struct enclave_entry *enclave, int64_t process_id)
{
    if (!enclave->create_start_ns) {
        SCOPED char *digest = formatted("unseen:%" PRId64 ":%" PRIu64, process_id, enclave->sgx_id);
        return image_row(digest, NULL);
    }
    uint64_t key = image_key(enclave);
    const struct id_pair *known = id_map_find(&ids, key);
    if (known) {
        process_share_enclave_sdk(process_id, known->detail);
        return known->id;
    }
    int64_t image_id = read_image(enclave, process_id);
    return cache_add(&ids, key, (struct id_pair){image_id, process_id}).id;
}
