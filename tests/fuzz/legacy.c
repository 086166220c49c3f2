/* libFuzzer on .sgxperf, which the logger reads inside the traced program. */
#include "../../logger/preload/base/options.c" /* NOLINT(*suspicious-include): it reads once */
#include "input_file.h"

static struct options read_from(const uint8_t *bytes, size_t size_bytes)
{
    write_input(bytes, size_bytes);
    int failed = rename(INPUT_PATH, ".sgxperf");
    assert(!failed);
    options = (struct options){0};
    strcpy(start_folder, ".");
    read_legacy_file();
    return options;
}

/* Whatever a file says, it says the same when it is saved as UTF-16. */
int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size_bytes)
{
    static uint8_t wide[LEGACY_FILE_BYTES - 1] = {0xff, 0xfe};
    struct options plain = read_from(bytes, size_bytes);
    if (2 + 2 * size_bytes > sizeof wide)
        return 0;
    for (size_t i = 0; i < size_bytes; i++)
        wide[2 + 2 * i] = bytes[i];
    struct options saved = read_from(wide, 2 + 2 * size_bytes);
    assert(plain.aex == saved.aex && plain.benchmode == saved.benchmode);
    assert(strcmp(plain.paging, saved.paging) == 0);
    return 0;
}
