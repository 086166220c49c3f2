#pragma once

enum mistake { NO_MISTAKE, ABORTS, READS_NULL, ENTERS_AGAIN };
