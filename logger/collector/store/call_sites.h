/* The table `call_sites`: where the program makes its ecalls. */
#pragma once

#include "store/table.h"

#define SITE_IN_NO_FILE (-1)

/* Adds the row if need be. Returns its id, SITE_IN_NO_FILE, or 0 if the catalog lacks the entry;
 * and as the detail, the index of its ecall. */
struct id_pair call_site_row(uint32_t entry);
