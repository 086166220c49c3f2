/* Pauses and phases. */
#include "scenario.h"

#include <sgxperf.h>

SCENARIO(phases)
{
    sgxperf_mark("before the enclave");
    create_and_call();
    sgxperf_pause();
    make_usual_calls();
    sgxperf_resume();
    sgxperf_mark("it's <steady>");
    make_usual_calls();
}

static void resume_and_call(void)
{
    sgxperf_resume();
    CHECK(ecall_tick(enclave, 1));
}

SCENARIO(resume_inside_call)
{
    sgxperf_pause();
    create_and_call();
    run_in_ocall(resume_and_call);
}

static void pause_and_call(void)
{
    sgxperf_pause();
    CHECK(ecall_tick(enclave, 1));
}

SCENARIO(pause_inside_call)
{
    enclave = create_enclave();
    run_in_ocall(pause_and_call);
}

SCENARIO(three_rounds)
{
    enclave = create_enclave();
    for (int i = 0; i < 3; i++) {
        make_usual_calls();
        meet_test();
    }
}

SCENARIO(fork_workers);

SCENARIO(mark_then_fork)
{
    sgxperf_mark("start-up");
    scenario_fork_workers();
}

SCENARIO(pause_at_end)
{
    create_and_call();
    sgxperf_pause();
}
