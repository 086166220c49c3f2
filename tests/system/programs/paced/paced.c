/* paced SECONDS PERIOD_MS: calls getppid once a millisecond throughout, and getuid as often in the
 * first half of each period. It prints how many of each it made. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int main(int count, char **words)
{
    if (count != 3)
        return 2;
    long length_ms = 1000 * strtol(words[1], NULL, 10), period_ms = strtol(words[2], NULL, 10);
    long periodic_calls = 0;
    struct timespec start;
    clock_gettime(CLOCK_MONOTONIC, &start);
    for (long ms = 0; ms < length_ms; ms++) {
        long due_ns = start.tv_nsec + ms * 1000000;
        struct timespec due = {start.tv_sec + due_ns / 1000000000, due_ns % 1000000000};
        clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &due, NULL);
        syscall(SYS_getppid);
        if (ms % period_ms < period_ms / 2) {
            syscall(SYS_getuid);
            periodic_calls++;
        }
    }
    printf("%ld %ld\n", length_ms, periodic_calls);
    return 0;
}
