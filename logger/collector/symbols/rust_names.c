#include "symbols/rust_names.h"

#include "base/memory.h"
#include "symbols/rust_v0.h"

#include <ctype.h>
#include <stdbool.h>
#include <string.h>

#define HASH_PREFIX "17h"
#define HASH_DIGITS 16

/* Returns the character that "$CODE$" stands for, or 0. */
static int unescaped(const char *code, size_t length)
{
    static const char *const escapes[] = {"SP@", "BP*", "RF&", "LT<", "GT>", "LP(", "RP)", "C,"};
    for (size_t i = 0; i < sizeof escapes / sizeof *escapes; i++)
        if (strlen(escapes[i]) == length + 1 && strncmp(escapes[i], code, length) == 0)
            return escapes[i][length];
    long character = length == 3 && code[0] == 'u' ? strtol(code + 1, NULL, 16) : 0;
    return character >= ' ' && character <= '~' ? (int)character : 0;
}

static void print_part(FILE *out, const char *part, const char *end)
{
    part += strncmp(part, "_$", 2) == 0;
    while (part < end) {
        const char *close = *part == '$' ? memchr(part + 1, '$', (size_t)(end - part - 1)) : NULL;
        int character = close ? unescaped(part + 1, (size_t)(close - part - 1)) : 0;
        bool is_separator = end - part > 1 && strncmp(part, "..", 2) == 0;
        if (is_separator)
            (void)fputs("::", out);
        else
            (void)fputc(character ? character : *part, out);
        part = character ? close + 1 : part + 1 + is_separator;
    }
}

static bool is_final_hash(const char *text)
{
    return strncmp(text, HASH_PREFIX, strlen(HASH_PREFIX)) == 0 &&
           strspn(text + strlen(HASH_PREFIX), "0123456789abcdef") == HASH_DIGITS &&
           text[strlen(HASH_PREFIX) + HASH_DIGITS] == 'E';
}

/* The older scheme looks like a nested C++ name whose last part is a hash. */
static bool print_legacy(FILE *out, const char *parts)
{
    for (const char *next = parts; !is_final_hash(next);) {
        char *part = NULL;
        size_t length = isdigit((unsigned char)*next) ? strtoul(next, &part, 10) : 0;
        if (!length || strnlen(part, length) < length)
            return false;
        (void)fputs(next == parts ? "" : "::", out);
        next = part + length;
        print_part(out, part, next);
    }
    return !is_final_hash(parts);
}

char *rust_readable_name(const char *mangled)
{
    bool is_v0 = strncmp(mangled, "_R", 2) == 0;
    if (!is_v0 && (strncmp(mangled, "_ZN", 3) != 0 || !strstr(mangled, HASH_PREFIX)))
        return NULL;
    char *text = NULL;
    size_t length = 0;
    FILE *out = checked(open_memstream(&text, &length));
    bool is_read = is_v0 ? rust_v0_print(out, mangled + 2) : print_legacy(out, mangled + 3);
    if (fclose(out) == 0 && is_read)
        return text;
    free(text);
    return NULL;
}
