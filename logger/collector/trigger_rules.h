/* The rules of SGXPERF_SNAPSHOT_WHEN, such as "ecall_handle>50ms,ocall_*>1s,ecall_login". */
#pragma once

#include "spool_format.h"

#include <stdbool.h>

#define ONLY_FAILURES_NS (UINT64_MAX - 1)
#define NO_RULE_NS UINT64_MAX

struct trigger_rules {
    char text[MESSAGE_BYTES];
    struct trigger_rule {
        const char *pattern;
        uint64_t slow_ns;
    } rules[MESSAGE_BYTES / 2];
    size_t count;
};

/* Returns false, and leaves no rules, if the text makes no sense. */
bool trigger_rules_parse(struct trigger_rules *rules, const char *text);

/* Returns how long a call of this name may take. For NULL, it is the least of all rules. */
uint64_t trigger_rules_slow_ns(const struct trigger_rules *rules, const char *name);
