/* Says where in the spool some process has already written the same bytes. Without it, a recording
 * would grow with every fork. */
#pragma once

#include <stdint.h>

/* Returns 0 if the content is not known. */
uint64_t known_content_find(uint64_t hash);

/* It does nothing if the table is crowded; the content is then written again by the next process.
 */
void known_content_add(uint64_t hash, uint64_t where);
