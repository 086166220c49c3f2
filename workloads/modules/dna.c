//! summary = "Find a pattern in a DNA sequence, within a Levenshtein distance"
//! bytes = "size"
//! heap = "size"
//! parameters.pattern = { default = [20], least = 1, most = 64 }
//! parameters.distance = { default = [3], least = 0, most = 64 }
//! parameters.size = { default = [256, "16K", "1M"], least = 64, most = "1G" }
#include "bench.h"

enum { LONGEST_PATTERN = 64 };

struct search {
    const char *pattern, *sequence;
    size_t pattern_size, sequence_size, distance;
};

struct state {
    struct search search;
    char pattern[LONGEST_PATTERN];
    char *sequence;
    size_t expected;
};

/* These two bits tell A, C, G and T apart. */
static unsigned base_number(char base)
{
    return (unsigned)base >> 1 & 3;
}

/* Counts the places where a match ends, by Myers' bit-vector algorithm (1999): two words hold
 * where a column of the distance table rises and falls. */
static size_t count_matches(const struct search *search)
{
    uint64_t places_of[4] = {0}, last_row = 0;
    for (size_t i = 0; i < search->pattern_size; i++) {
        last_row = (uint64_t)1 << i;
        places_of[base_number(search->pattern[i])] |= last_row;
    }
    uint64_t rises = ~(uint64_t)0, falls = 0;
    size_t distance = search->pattern_size, count = 0;
    for (size_t i = 0; i < search->sequence_size; i++) {
        uint64_t equal = places_of[base_number(search->sequence[i])] | falls;
        uint64_t as_diagonal = (((equal & rises) + rises) ^ rises) | equal;
        uint64_t rises_across = falls | ~(as_diagonal | rises), falls_across = rises & as_diagonal;
        distance += (rises_across & last_row) != 0;
        distance -= (falls_across & last_row) != 0;
        falls = rises_across << 1 & as_diagonal;
        rises = falls_across << 1 | ~(rises_across << 1 | as_diagonal);
        count += distance <= search->distance;
    }
    return count;
}

/* The same by the definition, cell by cell. */
static size_t count_matches_plainly(const struct search *search)
{
    size_t column[LONGEST_PATTERN + 1], count = 0;
    for (size_t row = 0; row <= LONGEST_PATTERN; row++)
        column[row] = row;
    for (size_t i = 0; i < search->sequence_size; i++) {
        size_t diagonal = 0;
        for (size_t row = 1; row <= search->pattern_size; row++) {
            size_t replaced = diagonal + (search->pattern[row - 1] != search->sequence[i]);
            size_t skipped = 1 + (column[row] < column[row - 1] ? column[row] : column[row - 1]);
            diagonal = column[row];
            column[row] = replaced < skipped ? replaced : skipped;
        }
        count += column[search->pattern_size] <= search->distance;
    }
    return count;
}

static bool finds_known_matches(void)
{
    /* GATACA lacks a base, and GATCACA has a wrong one. */
    struct search exact = {"GATTACA", "CCGATACACCCCGATCACACC", 7, 21, 0}, near = exact;
    near.distance = 1;
    return count_matches(&exact) == 0 && count_matches(&near) == 2;
}

static const char *prepare(struct state *state, const struct bench_setup *setup)
{
    if (!finds_known_matches())
        return "the known vector's matches are wrong";
    size_t size = bench_number(setup, "size"), pattern_size = bench_number(setup, "pattern");
    char *sequence = state->sequence = malloc(size);
    if (!sequence)
        return BENCH_NO_MEMORY;
    uint64_t seed = 1;
    for (size_t i = 0; i < pattern_size; i++)
        state->pattern[i] = "ACGT"[bench_random(&seed) % 4];
    /* Every fourth stretch is the pattern, with one base in eight drawn anew. */
    for (size_t i = 0, stretch = 0; i < size; stretch++) {
        for (size_t k = 0; k < LONGEST_PATTERN && i < size; k++, i++) {
            sequence[i] = "ACGT"[bench_random(&seed) % 4];
            if (stretch % 4 == 0 && k < pattern_size && bench_random(&seed) % 8)
                sequence[i] = state->pattern[k];
        }
    }
    state->search = (struct search){state->pattern, sequence, pattern_size, size,
                                    bench_number(setup, "distance")};
    state->expected = count_matches_plainly(&state->search);
    return NULL;
}

static const char *run(struct state *state)
{
    return count_matches(&state->search) == state->expected ? NULL : "the matches are wrong";
}

static const char *clean_up(struct state *state)
{
    free(state->sequence);
    return NULL;
}

BENCH_MODULE(struct state, prepare, run, clean_up)
