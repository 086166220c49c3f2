/* Works out what each page of an enclave is for, from the layout in its metadata. */
#ifndef SGXPERF_LAYOUT_H
#define SGXPERF_LAYOUT_H

#include "runtimes/regions.h"

void layout_list_regions(const struct symbols *image, bool is_hardware, struct regions *regions);

#endif
