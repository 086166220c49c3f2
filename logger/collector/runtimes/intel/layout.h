/* Works out what each page of an enclave is for, from the layout in its metadata. */
#pragma once

#include "runtimes/regions.h"

void layout_list_regions(const struct symbols *image, bool is_hardware, struct regions *regions);
