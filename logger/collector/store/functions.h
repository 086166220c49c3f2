/* The tables `functions` and `allowed_ecalls`: an image's ecalls and ocalls. */
#pragma once

#include "runtimes/runtime.h"

/* Adds the row if need be, and returns its id. */
int64_t function_row(int64_t image_id, bool is_ocall, int32_t index);

/* Does nothing if `name` is NULL. */
void function_name_if_nameless(int64_t function_id, const char *name);

/* A linker that folds identical bridges may keep one symbol for all: no name is better than a
 * wrong one. */
void functions_drop_shared_names(int64_t image_id);

void functions_add_ecalls(int64_t image_id, const struct symbols *image,
                          const struct runtime *runtime);
