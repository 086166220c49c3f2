/* Keeps the spool's sparse files longer than what they hold, since the logger cannot do that. */
#pragma once

#include "spool/spool.h"

void room_keep(const struct spool *spool);
