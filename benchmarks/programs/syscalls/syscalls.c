/* Prints the nanoseconds of an empty system call, in the quickest of many short batches. */
#include <stdio.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { BATCHES = 300, CALLS = 1000 };

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(void)
{
    double least_ns = 1e18;
    for (int batch = 0; batch < BATCHES; batch++) {
        double start_ns = now_ns();
        for (int i = 0; i < CALLS; i++)
            syscall(SYS_getppid);
        double duration_ns = now_ns() - start_ns;
        least_ns = duration_ns < least_ns ? duration_ns : least_ns;
    }
    printf("%.1f\n", least_ns / CALLS);
    return 0;
}
