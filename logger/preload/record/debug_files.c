#include "debug_files.h"

#include "base/kernel.h"
#include "base/options.h"
#include "base/spawn.h"
#include "process.h"
#include "session.h"

#include <sys/socket.h>

struct mapped_file debug_file_open(const char *path)
{
    static char debug_path[PATH_MAX];
    if (!path || !options_get()->metrics_only || process_has_had_enclave)
        return (struct mapped_file){0};
    const char *const command[] = {session_collector_path(), "debug-file", path, NULL};
    int channel = spawn_unnoticed(command, false);
    if (channel < 0)
        return (struct mapped_file){0};
    debug_path[spawn_transfer(SYS_recvfrom, channel, debug_path, sizeof debug_path - 1)] = '\0';
    spawn_finish(channel);
    return mapped_file_open(debug_path);
}
