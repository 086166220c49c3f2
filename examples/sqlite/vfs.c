/* A naive file layer for SQLite: one ocall for each system call.
 * It serves one connection, takes no locks, syncs no folder and encrypts nothing. */
#include <sqlite3.h>
#include <string.h>

#include "enclave_t.h"
#include "port.h"

#pragma GCC diagnostic ignored "-Wunused-parameter" /* the signatures are SQLite's */

struct host_file {
    sqlite3_file base;
    int descriptor;
};

static int descriptor(sqlite3_file *file)
{
    return ((struct host_file *)file)->descriptor;
}

static int file_read(sqlite3_file *file, void *data, int size, sqlite3_int64 offset)
{
    int64_t result = 0;
    if (ocall_lseek(&result, descriptor(file), offset) || result != offset)
        return SQLITE_IOERR_SEEK;
    if (ocall_read(&result, descriptor(file), data, size) || result < 0 || result > size)
        return SQLITE_IOERR_READ;
    memset((char *)data + result, 0, size - result);
    return result == size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int file_write(sqlite3_file *file, const void *data, int size, sqlite3_int64 offset)
{
    int64_t result = 0;
    if (ocall_lseek(&result, descriptor(file), offset) || result != offset)
        return SQLITE_IOERR_SEEK;
    if (ocall_write(&result, descriptor(file), data, size) || result != size)
        return SQLITE_IOERR_WRITE;
    return SQLITE_OK;
}

static int file_sync(sqlite3_file *file, int flags)
{
    int error = 0;
    return ocall_fsync(&error, descriptor(file)) || error ? SQLITE_IOERR_FSYNC : SQLITE_OK;
}

static int file_truncate(sqlite3_file *file, sqlite3_int64 size)
{
    int error = 0;
    return ocall_ftruncate(&error, descriptor(file), size) || error ? SQLITE_IOERR : SQLITE_OK;
}

static int file_size(sqlite3_file *file, sqlite3_int64 *size)
{
    int64_t result = 0;
    if (ocall_file_size(&result, descriptor(file)) || result < 0)
        return SQLITE_IOERR_FSTAT;
    *size = result;
    return SQLITE_OK;
}

static int file_close(sqlite3_file *file)
{
    int error = 0;
    return ocall_close(&error, descriptor(file)) || error ? SQLITE_IOERR_CLOSE : SQLITE_OK;
}

static int file_lock(sqlite3_file *file, int level)
{
    return SQLITE_OK;
}

static int file_is_reserved(sqlite3_file *file, int *is_reserved)
{
    *is_reserved = 0;
    return SQLITE_OK;
}

static int file_control(sqlite3_file *file, int operation, void *argument)
{
    return SQLITE_NOTFOUND;
}

/* What SQLite's own file layer answers on Linux. */
static int file_characteristics(sqlite3_file *file)
{
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static int vfs_open(sqlite3_vfs *vfs, const char *path, sqlite3_file *file, int flags, int *granted)
{
    static const sqlite3_io_methods methods = {
        .iVersion = 1,
        .xRead = file_read,
        .xWrite = file_write,
        .xSync = file_sync,
        .xTruncate = file_truncate,
        .xFileSize = file_size,
        .xClose = file_close,
        .xLock = file_lock,
        .xUnlock = file_lock,
        .xCheckReservedLock = file_is_reserved,
        .xFileControl = file_control,
        .xDeviceCharacteristics = file_characteristics,
    };
    int opened = -1;
    file->pMethods = NULL;
    if (!path || ocall_open(&opened, path) || opened < 0)
        return SQLITE_CANTOPEN;
    *(struct host_file *)file = (struct host_file){{&methods}, opened};
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

static int vfs_delete(sqlite3_vfs *vfs, const char *path, int sync_folder)
{
    int error = 0;
    return ocall_unlink(&error, path) || error ? SQLITE_IOERR_DELETE : SQLITE_OK;
}

static int vfs_access(sqlite3_vfs *vfs, const char *path, int flags, int *exists)
{
    return ocall_exists(exists, path) ? SQLITE_IOERR_ACCESS : SQLITE_OK;
}

static int vfs_full_path(sqlite3_vfs *vfs, const char *path, int size, char *full_path)
{
    sqlite3_snprintf(size, full_path, "%s", path);
    return strlen(path) < (size_t)size ? SQLITE_OK : SQLITE_CANTOPEN;
}

/* It only seeds the journal's checksums. A real enclave would call sgx_read_rand. */
static int vfs_randomness(sqlite3_vfs *vfs, int size, char *data)
{
    memset(data, 0, size);
    return size;
}

int register_ocall_vfs(void)
{
    static sqlite3_vfs vfs = {
        .iVersion = 1,
        .zName = "ocalls",
        .szOsFile = sizeof(struct host_file),
        .mxPathname = 512,
        .xOpen = vfs_open,
        .xDelete = vfs_delete,
        .xAccess = vfs_access,
        .xFullPathname = vfs_full_path,
        .xRandomness = vfs_randomness,
    };
    return sqlite3_vfs_register(&vfs, 1);
}
