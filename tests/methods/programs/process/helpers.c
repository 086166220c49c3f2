/* checksum takes most of a plain build's time, through helpers that the optimiser inlines. */
#include <stdio.h>
#include <stdlib.h>

static unsigned char widths[4] = {1, 2, 4, 8};
static int steps;

static inline unsigned width_at(unsigned index)
{
    return widths[index % 4];
}

static inline unsigned bits_of(unsigned kind)
{
    return 8 * width_at(kind);
}

/* Its name is part of checksum's, so gcc cannot leave it out by name. */
static inline unsigned sum(unsigned left, unsigned right)
{
    return left + right;
}

__attribute__((noinline)) static unsigned checksum(unsigned state, unsigned extra)
{
    for (int step = 0; step < steps; step++)
        state = state * 2654435761U + bits_of(state >> 11) + (state >> 5) * state;
    for (unsigned step = 0; step < extra; step++)
        state = sum(state, step);
    return state;
}

__attribute__((noinline)) static unsigned stir(unsigned state)
{
    for (int step = 0; step < 4000; step++)
        state = state * 2654435761U + (state >> 5);
    return state;
}

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    steps = (int)strtol(argv[1], NULL, 10);
    unsigned state = 1;
    for (int round = 0; round < 200; round++)
        state = stir(checksum(state, (unsigned)strtol(argv[2], NULL, 10)));
    printf("%u\n", state);
    return 0;
}
