/* Rust's "v0" scheme of mangling, as the rustc book gives its grammar. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

/* `mangled` is what follows "_R". Lifetimes are left out, and an identifier that is not ASCII stays
 * in Punycode. Returns false if the name is malformed, or has a constant of a compound type. */
bool rust_v0_print(FILE *out, const char *mangled);
