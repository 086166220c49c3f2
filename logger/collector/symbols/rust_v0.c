#include "symbols/rust_v0.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* Back references can make a short name endless. */
#define MOST_STEPS 4096

struct parser {
    const char *start;
    const char *next;
    FILE *out; /* NULL while something is being skipped */
    int steps_left;
};

typedef void printer(struct parser *parser);
static printer print_type, print_const, print_type_path, print_value_path;

static void fail(struct parser *parser)
{
    parser->steps_left = -1;
    parser->next = "";
}

static char take(struct parser *parser)
{
    if (*parser->next && parser->steps_left-- > 0)
        return *parser->next++;
    fail(parser);
    return '\0';
}

static bool skip(struct parser *parser, char wanted)
{
    return *parser->next == wanted && take(parser);
}

static void print(const struct parser *parser, const char *text)
{
    if (parser->out)
        (void)fputs(text, parser->out);
}

static uint64_t take_base_62(struct parser *parser)
{
    static const char digits[] = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    if (skip(parser, '_'))
        return 0;
    uint64_t number = 0;
    for (char digit; (digit = take(parser)) && digit != '_';) {
        const char *found = strchr(digits, digit);
        if (found)
            number = number * 62 + (uint64_t)(found - digits);
        else
            fail(parser);
    }
    return number + 1;
}

static uint64_t take_optional(struct parser *parser, char tag)
{
    return skip(parser, tag) ? take_base_62(parser) + 1 : 0;
}

/* `before` is printed only if the identifier is not empty. */
static void print_identifier(struct parser *parser, const char *before)
{
    skip(parser, 'u');
    if (!isdigit((unsigned char)*parser->next))
        fail(parser);
    size_t length = skip(parser, '0') ? 0 : strtoul(parser->next, (char **)&parser->next, 10);
    skip(parser, '_');
    if (strnlen(parser->next, length) < length) {
        fail(parser);
        return;
    }
    if (parser->out && length)
        (void)fprintf(parser->out, "%s%.*s", before, (int)length, parser->next);
    parser->next += length;
}

static void print_earlier(struct parser *parser, printer *print_it)
{
    const char *here = parser->next - 1;
    uint64_t offset = take_base_62(parser);
    const char *after = parser->next;
    if (parser->steps_left < 0 || offset >= (uint64_t)(here - parser->start)) {
        fail(parser);
    } else if (parser->out) {
        parser->next = parser->start + offset;
        print_it(parser);
        parser->next = parser->steps_left < 0 ? "" : after;
    }
}

/* Returns how many there were. */
static size_t print_list(struct parser *parser, printer *print_item, const char *separator)
{
    size_t count = 0;
    for (; parser->steps_left >= 0 && !skip(parser, 'E'); count++) {
        print(parser, count ? separator : "");
        print_item(parser);
    }
    return count;
}

static void print_argument(struct parser *parser)
{
    if (skip(parser, 'L')) {
        take_base_62(parser);
        print(parser, "'_");
    } else if (skip(parser, 'K')) {
        print_const(parser);
    } else {
        print_type(parser);
    }
}

static void print_nested(struct parser *parser, printer *print_outer)
{
    char space = take(parser);
    print_outer(parser);
    uint64_t ordinal = take_optional(parser, 's');
    if (!isupper((unsigned char)space)) {
        print_identifier(parser, "::");
        return;
    }
    print(parser, space == 'C' ? "::{closure" : "::{shim");
    print_identifier(parser, ":");
    if (parser->out)
        (void)fprintf(parser->out, "#%" PRIu64 "}", ordinal);
}

static void print_implementation(struct parser *parser, char tag)
{
    if (tag != 'Y') { /* the place of the impl says nothing to a reader */
        FILE *out = parser->out;
        parser->out = NULL;
        take_optional(parser, 's');
        print_type_path(parser);
        parser->out = out;
    }
    print(parser, "<");
    print_type(parser);
    if (tag != 'M') {
        print(parser, " as ");
        print_type_path(parser);
    }
    print(parser, ">");
}

static void print_path(struct parser *parser, printer *print_same_kind)
{
    char tag = take(parser);
    if (tag == 'C') {
        take_optional(parser, 's');
        print_identifier(parser, "");
    } else if (tag == 'N') {
        print_nested(parser, print_same_kind);
    } else if (tag == 'M' || tag == 'X' || tag == 'Y') {
        print_implementation(parser, tag);
    } else if (tag == 'I') {
        print_same_kind(parser);
        print(parser, print_same_kind == print_value_path ? "::<" : "<");
        print_list(parser, print_argument, ", ");
        print(parser, ">");
    } else if (tag == 'B') {
        print_earlier(parser, print_same_kind);
    } else {
        fail(parser);
    }
}

static void print_type_path(struct parser *parser)
{
    print_path(parser, print_type_path);
}

static void print_value_path(struct parser *parser)
{
    print_path(parser, print_value_path);
}

static void print_const(struct parser *parser)
{
    char tag = take(parser);
    if (tag == 'B') {
        print_earlier(parser, print_const);
    } else if (tag == 'p') {
        print(parser, "_");
    } else if (tag && strchr("abchijlmnostxy", tag)) {
        print(parser, skip(parser, 'n') ? "-" : "");
        uint64_t value = strtoull(parser->next, (char **)&parser->next, 16);
        if (!skip(parser, '_'))
            fail(parser);
        else if (tag == 'b')
            print(parser, value ? "true" : "false");
        else if (parser->out)
            (void)fprintf(parser->out, "%" PRIu64, value);
    } else {
        fail(parser);
    }
}

static void print_function_type(struct parser *parser)
{
    take_optional(parser, 'G');
    print(parser, skip(parser, 'U') ? "unsafe " : "");
    if (skip(parser, 'K')) {
        print(parser, "extern \"");
        if (skip(parser, 'C'))
            print(parser, "C");
        else
            print_identifier(parser, "");
        print(parser, "\" ");
    }
    print(parser, "fn(");
    print_list(parser, print_type, ", ");
    print(parser, ")");
    if (!skip(parser, 'u')) {
        print(parser, " -> ");
        print_type(parser);
    }
}

static void print_trait_bound(struct parser *parser)
{
    print_type_path(parser);
    while (skip(parser, 'p')) {
        print_identifier(parser, "<");
        print(parser, " = ");
        print_type(parser);
        print(parser, ">");
    }
}

static void print_compound_type(struct parser *parser, char tag)
{
    if (tag == 'A' || tag == 'S') {
        print(parser, "[");
        print_type(parser);
        if (tag == 'A') {
            print(parser, "; ");
            print_const(parser);
        }
        print(parser, "]");
    } else if (tag == 'T') {
        print(parser, "(");
        print(parser, print_list(parser, print_type, ", ") == 1 ? ",)" : ")");
    } else if (tag == 'F') {
        print_function_type(parser);
    } else if (tag == 'D') {
        take_optional(parser, 'G');
        print(parser, "dyn ");
        print_list(parser, print_trait_bound, " + ");
        take_optional(parser, 'L');
    } else if (tag == 'B') {
        print_earlier(parser, print_type);
    } else {
        take_optional(parser, 'L');
        print(parser, tag == 'R' ? "&" : tag == 'Q' ? "&mut " : tag == 'P' ? "*const " : "*mut ");
        print_type(parser);
    }
}

static void print_type(struct parser *parser)
{
    static const char *const basic_types[] = {"i8",   "bool",  "char",  "f64", "str", "f32", NULL,
                                              "u8",   "isize", "usize", NULL,  "i32", "u32", "i128",
                                              "u128", "_",     NULL,    NULL,  "i16", "u16", "()",
                                              "...",  NULL,    "i64",   "u64", "!"};
    char tag = *parser->next;
    if (tag >= 'a' && tag <= 'z' && basic_types[tag - 'a'] && take(parser))
        print(parser, basic_types[tag - 'a']);
    else if (tag && strchr("ABDFOPQRST", tag) && take(parser))
        print_compound_type(parser, tag);
    else
        print_type_path(parser);
}

bool rust_v0_print(FILE *out, const char *mangled)
{
    struct parser parser = {mangled, mangled, out, MOST_STEPS};
    print_value_path(&parser);
    return parser.steps_left >= 0;
}
