/* It is built twice, with a NAME of the same length, so that the two have the same layout. */
#include "kept.h"

static KEPT void NAME(void)
{
    long rounds = 500000;
    __asm__ volatile("1: dec %0; jnz 1b" : "+r"(rounds));
}

void work(void)
{
    NAME();
    __asm__ volatile("");
}
