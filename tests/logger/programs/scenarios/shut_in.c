/* Programs that give up their rights once their enclave exists. Each then meets the test, makes
 * `number` calls on threads old and new, and meets it again. */
#include "scenario.h"

#include <fcntl.h>
#include <grp.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#define NOBODY 65534
#define REFUSE(call, action)                                                                       \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1), BPF_STMT(BPF_RET | BPF_K, action)

static void *call_half(void *unused)
{
    for (int i = 0; i < number / 2; i++)
        CHECK(ecall_empty(enclave));
    return unused;
}

static void run_shut_in(void (*shut_in)(void))
{
    pthread_t thread;
    create_and_call();
    meet_test();
    shut_in();
    call_half(NULL);
    EXPECT(pthread_create(&thread, NULL, call_half, NULL) == 0 && pthread_join(thread, NULL) == 0);
    meet_test();
}

static void filter(struct sock_filter *rules, size_t size_bytes)
{
    struct sock_fprog program = {(unsigned short)(size_bytes / sizeof *rules), rules};
    EXPECT(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void forbid_opening(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        REFUSE(SYS_open, SECCOMP_RET_ERRNO | EPERM),
        REFUSE(SYS_openat, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    filter(rules, sizeof rules);
}

SCENARIO(without_opening)
{
    run_shut_in(forbid_opening);
}

/* Linux before 5.14 knows no MADV_POPULATE_WRITE, and gVisor no remap_file_pages. */
static void lack_newer_calls(void)
{
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        REFUSE(SYS_madvise, SECCOMP_RET_ERRNO | EINVAL),
        REFUSE(SYS_remap_file_pages, SECCOMP_RET_ERRNO | ENOSYS),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    filter(rules, sizeof rules);
}

SCENARIO(on_another_kernel)
{
    run_shut_in(lack_newer_calls);
}

static void drop_root_and_folder(void)
{
    EXPECT(chroot("empty") == 0 && chdir("/") == 0);
    EXPECT(setgroups(0, NULL) == 0 && setgid(NOBODY) == 0 && setuid(NOBODY) == 0);
}

SCENARIO(as_nobody)
{
    run_shut_in(drop_root_and_folder);
}

static void allow_no_files(void)
{
    struct rlimit none = {0, 0};
    EXPECT(setrlimit(RLIMIT_NOFILE, &none) == 0 && setrlimit(RLIMIT_FSIZE, &none) == 0);
}

SCENARIO(without_files)
{
    run_shut_in(allow_no_files);
}

/* Its own file is of 1 MiB. */
SCENARIO(many_then_write)
{
    static char bytes[1 << 20];
    enclave = create_enclave();
    for (int i = 0; i < number; i++)
        CHECK(ecall_empty(enclave));
    int file = open("own", O_WRONLY | O_CREAT, 0600);
    EXPECT(write(file, bytes, sizeof bytes) == sizeof bytes);
}
