/* A user's program on all that the C headers declare. */
#include <sgxperf.h>
#include <sgxperf_methods.h>

SGXPERF_NOT_PROFILED static void left_out(void)
{
}

static void in_a_pause(void)
{
}

static void profiled(void)
{
}

int main(void)
{
    sgxperf_mark("steady");
    sgxperf_pause();
    sgxperf_resume();
    sgxperf_send("phase", "peak");
    sgxperf_methods_pause();
    in_a_pause();
    sgxperf_methods_resume();
    left_out();
    profiled();
    return 0;
}
