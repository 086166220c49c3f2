/* Demangles the names of Rust's functions, without their hashes. The C++ library cannot. */
#pragma once

/* Returns NULL if it is no Rust name, or a malformed one. Free the result. */
char *rust_readable_name(const char *mangled);
