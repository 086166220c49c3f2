#include "debug_file.h"

#include "symbols/symbols.h"

#include <string.h>
#include <unistd.h>

void answer_debug_file(const char *binary_path, int channel)
{
    struct symbols *binary = symbols_open(binary_path);
    const char *debug_path = NULL;
    if (binary)
        dwfl_module_info(binary->module, NULL, NULL, NULL, NULL, NULL, NULL, &debug_path);
    if (debug_path)
        (void)!write(channel, debug_path, strlen(debug_path));
    symbols_close(binary);
}
