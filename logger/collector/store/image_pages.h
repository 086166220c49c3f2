/* The tables `image_regions` and `image_symbols`: what each page of an image is for, and which
 * symbol it holds. */
#pragma once

#include "runtimes/runtime.h"

/* The process that loaded the image decides which of its layouts is in force. */
void image_pages_add(int64_t image_id, const struct symbols *image, const struct runtime *runtime,
                     int64_t process_id);
