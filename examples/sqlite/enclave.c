/* Keeps a log of commits in an SQLite database. Each insert is a transaction of its own. */
#include <sqlite3.h>

#include "enclave_t.h"
#include "port.h"

static sqlite3 *database;
static sqlite3_stmt *insert;

int ecall_open(const char *path)
{
    int error = sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    if (!error)
        error = use_enclave_heap();
    if (!error)
        error = register_ocall_vfs();
    if (!error)
        error = sqlite3_open(path, &database);
    if (!error)
        error = sqlite3_exec(database, "CREATE TABLE commits(id INTEGER PRIMARY KEY, message TEXT)",
                             NULL, NULL, NULL);
    if (!error)
        error = sqlite3_prepare_v2(database, "INSERT INTO commits VALUES(?, ?)", -1, &insert, NULL);
    return error;
}

int ecall_insert(int64_t id, const char *message)
{
    int error = sqlite3_bind_int64(insert, 1, id);
    if (!error)
        error = sqlite3_bind_text(insert, 2, message, -1, SQLITE_TRANSIENT);
    if (error)
        return error;
    sqlite3_step(insert);
    return sqlite3_reset(insert); /* gives the step's error */
}

int ecall_close(void)
{
    sqlite3_finalize(insert);
    return sqlite3_close(database);
}
