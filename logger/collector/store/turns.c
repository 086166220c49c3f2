#include "store/turns.h"

#include "store/table.h"

#define FEWEST_RECORDS_PER_TURN 16

static size_t fair_share = RECORDS_PER_TRANSACTION; /* among the lanes that were last behind */
static size_t allowed_count;                        /* in the present turn */
static size_t stored_count, full_turn_count;        /* in the present transaction */

size_t turn_begin(void)
{
    size_t left =
        stored_count < RECORDS_PER_TRANSACTION ? RECORDS_PER_TRANSACTION - stored_count : 0;
    allowed_count = fair_share < left ? fair_share : left;
    if (allowed_count < FEWEST_RECORDS_PER_TURN)
        allowed_count = FEWEST_RECORDS_PER_TURN;
    return allowed_count;
}

void turn_end(size_t record_count)
{
    stored_count += record_count;
    full_turn_count += record_count == allowed_count;
}

static void share_anew(void)
{
    fair_share = RECORDS_PER_TRANSACTION / (full_turn_count ? full_turn_count : 1);
    stored_count = full_turn_count = 0;
}

REGISTER_TABLE(.before_commit = share_anew)
