/* Finds the file that has a stripped file's symbols, where libdw's own search does not. It must
 * have the same build ID, or its names would be wrong. */
#pragma once

#include <elfutils/libdwfl.h>

/* Adds a file, or a folder of them, to the places that are searched. */
void separate_file_add_place(const char *path);

/* Returns a descriptor and sets `found_path`, which is to be freed; or returns -1. */
int separate_file_open(Dwfl_Module *module, const char *stripped_path, char **found_path);
