/* Programs that shut themselves in between creating an enclave and first calling it. */
#include "scenario.h"

#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <semaphore.h>
#include <stddef.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define MOST_LISTED_CALLS 100
#define NOBODY 65534

static sem_t has_served;
static sem_t never;

/* The variable SYSTEM_CALLS has their numbers. The filter is set as libseccomp sets it. */
static void set_filter(unsigned if_listed, unsigned otherwise)
{
    struct sock_filter code[2 * MOST_LISTED_CALLS + 2] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr))};
    unsigned short count = 1;
    for (char *rest = getenv("SYSTEM_CALLS"); rest && *rest && count < 2 * MOST_LISTED_CALLS;) {
        unsigned listed = (unsigned)strtoul(rest, &rest, 10);
        code[count++] = (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, listed, 0, 1);
        code[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, if_listed);
    }
    code[count++] = (struct sock_filter)BPF_STMT(BPF_RET | BPF_K, otherwise);
    EXPECT(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, 0, &(struct sock_fprog){count, code}) ==
           0);
}

static void shut_in(void)
{
    const char *way = getenv("SHUT_IN");
    way = way ? way : "";
    if (strcmp(way, "allow") == 0) {
        EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        set_filter(SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    } else if (strcmp(way, "deny") == 0) { /* this one passes no hook */
        EXPECT(syscall(SYS_prctl, PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
        set_filter(SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    } else if (strcmp(way, "chroot") == 0) {
        EXPECT(chroot(".") == 0 && chdir("/") == 0);
    } else if (strcmp(way, "user") == 0) {
        EXPECT(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
    } else {
        EXPECT(strcmp(way, "descriptors") == 0);
        EXPECT(setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0}) == 0);
    }
}

static void *serve(void *unused)
{
    pthread_setname_np(pthread_self(), "early");
    make_usual_calls();
    prctl(PR_SET_NAME, "server");
    sem_post(&has_served);
    for (;;)
        sem_wait(&never);
    return unused;
}

/* It forks `number` workers. Each makes one call, which in simulation mode fails. */
SCENARIO(shut_in)
{
    pthread_t thread;
    sem_init(&has_served, 0, 0);
    sem_init(&never, 0, 0);
    enclave = create_enclave();
    shut_in();
    for (int i = 0, status = 0; i < number; i++) {
        if (fork() == 0) {
            ecall_empty(enclave);
            _exit(0);
        }
        EXPECT(wait(&status) > 0 && status == 0);
    }
    EXPECT(pthread_create(&thread, NULL, serve, NULL) == 0);
    sem_wait(&has_served);
    make_usual_calls();
}

SCENARIO(shut_in_then_many)
{
    enclave = create_enclave();
    shut_in();
    for (int i = 0; i < number; i++)
        CHECK(ecall_empty(enclave));
}

/* Its second enclave is another file, which the variable SECOND_ENCLAVE names. */
SCENARIO(shut_in_then_create)
{
    create_and_call();
    shut_in();
    CHECK(sgx_create_enclave(getenv("SECOND_ENCLAVE"), 1, FRESH_TOKEN, &enclave, NULL));
    make_usual_calls();
}
