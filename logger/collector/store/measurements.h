/* The table `measurements`: which optional measurements were taken, and why others were not. */
#pragma once

/* A topic counts as measured once any process has given a `method` for it. */
void measurement_note(const char *topic, const char *method, const char *reason);

/* `how_to_ask` becomes the reason. */
void measurement_note_unrequested(const char *topic, const char *how_to_ask);
