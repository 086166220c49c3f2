/* Tells a logger in metrics-only mode where the symbols of a stripped binary are. */
#pragma once

/* Writes the path of the separate debug file, or nothing if there is none. */
void answer_debug_file(const char *binary_path, int channel);
