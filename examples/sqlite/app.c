/* Inserts rows into an enclave's database, then checks the file with the host's own SQLite.
 * Usage: app [number of inserts [new database file]]. Without a file, it uses one on tmpfs. */
#include <fcntl.h>
#include <inttypes.h>
#include <sqlite3.h>
#include <sys/stat.h>
#include <unistd.h>

#include "enclave_u.h"
#include "host.h"
#include "mix.h"

enum { MESSAGE_SIZE = 80 };

int ocall_open(const char *path)
{
    return open(path, O_RDWR | O_CREAT, 0600);
}

int ocall_close(int file)
{
    return close(file);
}

int64_t ocall_lseek(int file, int64_t offset)
{
    return lseek(file, offset, SEEK_SET);
}

int64_t ocall_read(int file, void *data, size_t size)
{
    return read(file, data, size);
}

int64_t ocall_write(int file, const void *data, size_t size)
{
    return write(file, data, size);
}

int ocall_fsync(int file)
{
    return fsync(file);
}

int ocall_ftruncate(int file, int64_t size)
{
    return ftruncate(file, size);
}

int64_t ocall_file_size(int file)
{
    struct stat status;
    return fstat(file, &status) ? -1 : status.st_size;
}

int ocall_exists(const char *path)
{
    return access(path, F_OK) == 0;
}

int ocall_unlink(const char *path)
{
    return unlink(path);
}

static char temporary_path[] = "/dev/shm/sqlite-example-XXXXXX";

static void remove_temporary_file(void)
{
    unlink(temporary_path);
}

static void require(int condition, const char *subject, const char *failure)
{
    if (!condition) {
        fprintf(stderr, "%s: %s\n", subject, failure);
        exit(EXIT_FAILURE);
    }
}

/* `path` is NULL for a temporary one. An existing file is refused. */
static const char *create_file(const char *path)
{
    int file = path ? open(path, O_RDWR | O_CREAT | O_EXCL, 0600) : mkstemp(temporary_path);
    if (!path) {
        path = temporary_path;
        atexit(remove_temporary_file);
    }
    require(file >= 0, path, strerror(errno));
    close(file);
    return path;
}

static const char *message_of(uint64_t id, char message[MESSAGE_SIZE])
{
    snprintf(message, MESSAGE_SIZE, "%016" PRIx64 " Change number %" PRIu64, mix(id), id);
    return message;
}

static int next_row_is(sqlite3_stmt *rows, const char *text)
{
    const unsigned char *found =
        sqlite3_step(rows) == SQLITE_ROW ? sqlite3_column_text(rows, 0) : 0;
    return found && strcmp((const char *)found, text) == 0;
}

static void check_database(const char *path, unsigned inserts)
{
    sqlite3 *database = NULL;
    sqlite3_stmt *integrity = NULL, *rows = NULL;
    char message[MESSAGE_SIZE];
    sqlite3_open_v2(path, &database, SQLITE_OPEN_READONLY, NULL);
    sqlite3_prepare_v2(database, "PRAGMA integrity_check", -1, &integrity, NULL);
    require(next_row_is(integrity, "ok"), path, "the database is damaged");
    sqlite3_prepare_v2(database, "SELECT message FROM commits ORDER BY id", -1, &rows, NULL);
    for (unsigned id = 1; id <= inserts; id++)
        require(next_row_is(rows, message_of(id, message)), path, "a row is missing or wrong");
    require(sqlite3_step(rows) == SQLITE_DONE, path, "there are too many rows");
    sqlite3_finalize(integrity);
    sqlite3_finalize(rows);
    sqlite3_close(database);
}

int main(int argc, char **argv)
{
    int has_path = argc == 3;
    unsigned inserts = size_argument(argc - has_path, argv, "inserts", 5000);
    const char *path = create_file(has_path ? argv[2] : NULL);
    sgx_enclave_id_t enclave = create_enclave();
    int error = 0;
    CHECK(ecall_open(enclave, &error, path));
    require(!error, path, sqlite3_errstr(error));

    double start = now_seconds();
    for (unsigned id = 1; id <= inserts; id++) {
        char message[MESSAGE_SIZE];
        CHECK(ecall_insert(enclave, &error, id, message_of(id, message)));
        require(!error, path, sqlite3_errstr(error));
    }
    print_workload_time(start);

    CHECK(ecall_close(enclave, &error));
    require(!error, path, sqlite3_errstr(error));
    CHECK(sgx_destroy_enclave(enclave));
    check_database(path, inserts);
    printf("The host's SQLite finds the database sound, and all %u rows right.\n", inserts);
    return 0;
}
