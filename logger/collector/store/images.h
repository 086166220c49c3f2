/* The table `images`. An image is an enclave file, which all its instances share. */
#pragma once

#include "store/table.h"

/* Adds the enclave's image if need be, with its ecalls and its pages. Returns its id. */
int64_t image_of(const struct enclave_entry *enclave, int64_t process_id);
