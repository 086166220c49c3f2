/* Runs the scenario that its argument names. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../print.h"
#include "enclave_u.h"

static sgx_enclave_id_t enclave;
static void (*during_ocall)(void);
static char *mapping;
static size_t mapping_size;

/* Notes the largest private anonymous read-write mapping, as a preloaded tracer would. */
void *mmap(void *address, size_t size, int protection, int flags, int file, off_t offset)
{
    void *result = (void *)syscall(SYS_mmap, address, size, protection, flags, file, offset);
    if (flags == (MAP_PRIVATE | MAP_ANONYMOUS) && protection == (PROT_READ | PROT_WRITE) &&
        size > mapping_size) {
        mapping = result;
        mapping_size = size;
    }
    return result;
}

void ocall_allowing_private(void)
{
    print("unlisted_public", ecall_count(enclave, NULL));
    print("listed_private", ecall_private(enclave, NULL));
    print("listed_private_again", ecall_private(enclave, NULL));
}

void ocall_allowing_none(void)
{
    if (during_ocall)
        during_ocall();
}

static int count(sgx_enclave_id_t id)
{
    int value = 0;
    CHECK(ecall_count(id, &value));
    return value;
}

static void try_private(void)
{
    print("unlisted_private", ecall_private(enclave, NULL));
}

static void access_rules(void)
{
    print("private_from_outside", ecall_private(enclave, NULL));
    during_ocall = try_private;
    CHECK(ecall_call_out(enclave, NULL, 1));
}

static void bad_calls(void)
{
    print("negative_index", sgx_ecall(enclave, -1, NULL, NULL));
    print("large_index", sgx_ecall(enclave, 99, NULL, NULL));
    print("missing_struct", sgx_ecall(enclave, 0, NULL, NULL));
    print("unknown_id", ecall_count(enclave + 9, NULL));
#ifdef SGX_CREATE_ENCLAVE_EX_SWITCHLESS
    print("switchless_without_workers", sgx_ecall_switchless(enclave, 0, NULL, &(int){0}));
#endif
    print("destroy", sgx_destroy_enclave(enclave));
    print("destroy_again", sgx_destroy_enclave(enclave));
    print("ecall_after_destroy", ecall_count(enclave, NULL));
}

static sgx_status_t refuse_ocall(void *ms)
{
    (void)ms;
    return SGX_ERROR_INVALID_STATE;
}

static void tables(void)
{
    static const struct {
        size_t count;
        sgx_status_t (*bridges[2])(void *);
    } refusing = {2, {refuse_ocall, refuse_ocall}};
    int ms[2] = {0, 0};
    CHECK(sgx_ecall(enclave, 1, NULL, ms));
    print("ocall_without_table", ms[0]);
    CHECK(sgx_ecall(enclave, 1, &refusing, ms));
    print("ocall_with_first_table", ms[0]);
    CHECK(ecall_call_out(enclave, &ms[0], 0));
    print("ocall_with_later_table", ms[0]);
}

static void instances(void)
{
    sgx_enclave_id_t second = create_enclave();
    count(enclave);
    print("first_count", count(enclave));
    print("second_count", count(second));
    print("id_holds_pid", (pid_t)(second >> 32) == getpid());
    print("id_step", (long long)(second - enclave));
}

static void forked(void)
{
    count(enclave);
    if (fork() == 0) {
        print("inherited", ecall_count(enclave, NULL));
        print("child_count", count(create_enclave()));
        print("destroy_inherited", sgx_destroy_enclave(enclave));
        _exit(0);
    }
    wait(NULL);
    print("parent_count", count(enclave));
}

static void destroy_now(void)
{
    print("destroy", sgx_destroy_enclave(enclave));
    print("new_ecall", ecall_count(enclave, NULL));
}

static void destroyed_in_ocall(void)
{
    during_ocall = destroy_now;
    print("open_ecall", ecall_call_out(enclave, NULL, 0));
}

static void creation(void)
{
#ifdef SGX_CREATE_ENCLAVE_EX_KSS /* from SDK 2.4, as is creation from a buffer */
    char path[PATH_MAX];
    sgx_enclave_id_t id = 0;
    int file = open(find_enclave(path), O_RDONLY);
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    uint8_t *buffer = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    CHECK(sgx_create_enclave_from_buffer_ex(buffer, size, 1, &id, NULL, 0, NULL));
    munmap(buffer, size);
    print("from_buffer", count(id));
    CHECK(sgx_create_enclave_ex(path, 1, NULL, NULL, &id, NULL, 0, NULL));
    print("ex", count(id));
    static uint8_t key[4096];
    print("not_encrypted", sgx_create_encrypted_enclave(path, 1, NULL, NULL, &id, NULL, key));
    print("bad_debug_flag", sgx_create_enclave(path, 2, NULL, NULL, &id, NULL));
    print("unknown_feature", sgx_create_enclave_ex(path, 1, NULL, NULL, &id, NULL, 1 << 9, NULL));
    print("missing_file", sgx_create_enclave("", 1, NULL, NULL, &id, NULL));
    memcpy(strrchr(path, '/'), "/enclave.so", sizeof "/enclave.so");
    print("unsigned", sgx_create_enclave(path, 1, NULL, NULL, &id, NULL));
    memcpy(strrchr(path, '/'), "/settings", sizeof "/settings");
    print("not_elf", sgx_create_enclave(path, 1, NULL, NULL, &id, NULL));
#endif
}

static void layout(void)
{
    uint64_t addresses[3];
    CHECK(ecall_addresses(enclave, addresses));
    print("mapping", (long long)mapping);
    print("mapping_size", (long long)mapping_size);
    print("starts_with_elf_header", memcmp(mapping, "\177ELF", 4) == 0);
    print("image", (long long)addresses[0]);
    print("heap", (long long)addresses[1]);
    print("stack", (long long)addresses[2]);
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int byte = 0; (byte = getc(maps)) != EOF;)
        putc(byte, stderr);
}

static void aborting(void)
{
    print("aborting_ecall", ecall_abort(enclave));
    print("next_ecall", ecall_count(enclave, NULL));
    print("destroy", sgx_destroy_enclave(enclave));
}

/* A lower bound holds however busy the machine is. */
static void transitions(void)
{
    double start = now_seconds();
    CHECK(ecall_call_out(enclave, NULL, 0));
    print("ecall_with_ocall_us", (long long)((now_seconds() - start) * 1e6));
}

int main(int argc, char **argv)
{
    enclave = create_enclave();
    SCENARIO(access_rules);
    SCENARIO(bad_calls);
    SCENARIO(tables);
    SCENARIO(instances);
    SCENARIO(forked);
    SCENARIO(destroyed_in_ocall);
    SCENARIO(creation);
    SCENARIO(layout);
    SCENARIO(aborting);
    SCENARIO(transitions);
    return 2;
}
