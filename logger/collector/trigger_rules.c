#include "trigger_rules.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>

#define LONGEST_NS 1e18

static char *trimmed(char *text)
{
    text += strspn(text, " \t");
    for (char *end = text + strlen(text); end > text && strchr(" \t", end[-1]);)
        *--end = '\0';
    return text;
}

static bool parse_time(char *text, uint64_t *time_ns)
{
    static const struct {
        const char *name;
        double ns;
    } units[] = {{"ns", 1}, {"us", 1e3}, {"µs", 1e3}, {"ms", 1e6}, {"s", 1e9}};
    char *unit = NULL;
    double number = strtod(text, &unit);
    for (size_t i = 0; unit != text && i < sizeof units / sizeof *units; i++) {
        if (strcmp(trimmed(unit), units[i].name) == 0 && number >= 0 &&
            number * units[i].ns < LONGEST_NS) {
            *time_ns = (uint64_t)(number * units[i].ns);
            return true;
        }
    }
    return false;
}

bool trigger_rules_parse(struct trigger_rules *rules, const char *text)
{
    (void)snprintf(rules->text, sizeof rules->text, "%.*s", MESSAGE_BYTES - 1, text);
    rules->count = 0;
    for (char *rest = text[0] ? rules->text : NULL; rest;) {
        char *time = strsep(&rest, ",");
        struct trigger_rule rule = {trimmed(strsep(&time, ">")), ONLY_FAILURES_NS};
        if (!rule.pattern[0] || strpbrk(rule.pattern, "<= ") ||
            (time && !parse_time(time, &rule.slow_ns))) {
            rules->count = 0;
            return false;
        }
        rules->rules[rules->count++] = rule;
    }
    return true;
}

uint64_t trigger_rules_slow_ns(const struct trigger_rules *rules, const char *name)
{
    uint64_t least_ns = NO_RULE_NS;
    for (const struct trigger_rule *rule = rules->rules; rule < rules->rules + rules->count; rule++)
        if (rule->slow_ns < least_ns && (!name || fnmatch(rule->pattern, name, 0) == 0))
            least_ns = rule->slow_ns;
    return least_ns;
}
