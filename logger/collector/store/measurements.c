#include "store/measurements.h"

#include "store/table.h"

void measurement_note(const char *topic, const char *method, const char *reason)
{
    STORE_SQL("INSERT INTO measurements VALUES (?1, ?2, ?3) ON CONFLICT (topic) DO UPDATE"
              " SET method = ?2, reason = ?3 WHERE method IS NULL",
              TEXT(topic), TEXT(method), TEXT(reason));
}
