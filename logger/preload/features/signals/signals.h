/* Records the signals that reach a handler, without the program seeing a difference.
 *
 * The kernel is given a thunk in place of each handler; flags and masks stay as they are, and
 * whoever asks is told the real handler. A thunk stands for one handler for ever, so installing
 * needs no lock and a saved action stays good. */
#pragma once

#define SIGNAL_THUNK_COUNT 256
#define SIGNAL_THUNK_BYTES 16
