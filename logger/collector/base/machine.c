#include "base/machine.h"

#include "base/memory.h"

#include <cpuid.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define CPUID_POWER_MANAGEMENT 0x80000007
#define INVARIANT_TSC_BIT (1U << 8)
#define CPUID_FEATURES 7
#define CPUID_SGX 0x12
#define FIRST_EPC_SUBLEAF 2
#define MOST_EPC_SECTIONS 64
#define SGX2_BIT (1U << 1)
#define FIRST_KERNEL_WITH_EDMM 6
#define RESTRICT_PERMISSIONS _IOWR(0xA4, 0x05, uint64_t[5]) /* came with EDMM */
#define CLOCK_READING_TRIES 32
#define CLOCK_COST_TRIES 8
#define CLOCK_COST_READS 128
/* Readings are good to about 10 ns, so this gives the rate to about 10 ppm. */
#define CALIBRATION_NS 1000000

static char *first_line_starting_with(const char *path, const char *start)
{
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char *line = NULL;
    size_t capacity = 0;
    bool is_found = false;
    while (!is_found && getline(&line, &capacity, file) > 0)
        is_found = strncmp(line, start, strlen(start)) == 0;
    (void)fclose(file);
    if (!is_found) {
        free(line);
        return NULL;
    }
    line[strcspn(line, "\n")] = '\0';
    return line;
}

char *machine_first_line(const char *path)
{
    return first_line_starting_with(path, "");
}

char *machine_cpu_fact(const char *key)
{
    SCOPED char *line = first_line_starting_with("/proc/cpuinfo", key);
    const char *value = line ? strstr(line, ": ") : NULL;
    return value ? checked(strdup(value + 2)) : NULL;
}

char *machine_boot_id(void)
{
    return machine_first_line("/proc/sys/kernel/random/boot_id");
}

int64_t machine_load(void)
{
    /* For example "9.21 8.97 8.10 7/412 31337": three means, then runnable and all tasks. */
    SCOPED char *line = machine_first_line("/proc/loadavg");
    const char *slash = line ? strchr(line, '/') : NULL;
    const char *runnable = slash ? memrchr(line, ' ', (size_t)(slash - line)) : NULL;
    if (!runnable)
        return -1;
    int64_t mean = strtol(line, NULL, 10);
    int64_t others = strtol(runnable, NULL, 10) - 1;
    return others < mean ? others : mean;
}

bool machine_has_edmm(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (!__get_cpuid_count(CPUID_SGX, 0, &eax, &ebx, &ecx, &edx) || !(eax & SGX2_BIT))
        return false;
    /* Ask the driver as the runtime does, since distributions give EDMM to older kernels too. */
    int device = open("/dev/sgx_enclave", O_RDWR | O_CLOEXEC);
    if (device >= 0) {
        uint64_t nothing[5] = {0};
        bool is_known = ioctl(device, RESTRICT_PERMISSIONS, nothing) == 0 || errno != ENOTTY;
        close(device);
        return is_known;
    }
    SCOPED char *release = machine_first_line("/proc/sys/kernel/osrelease");
    return access("/dev/isgx", F_OK) == 0 ||
           (release && strtol(release, NULL, 10) >= FIRST_KERNEL_WITH_EDMM);
}

static uint64_t epc_bytes_by_kernel(void)
{
    glob_t nodes;
    if (glob("/sys/devices/system/node/node*/x86/sgx_total_bytes", 0, NULL, &nodes) != 0)
        return 0;
    uint64_t total_bytes = 0;
    for (size_t i = 0; i < nodes.gl_pathc; i++) {
        SCOPED char *size = machine_first_line(nodes.gl_pathv[i]);
        total_bytes += size ? strtoull(size, NULL, 10) : 0;
    }
    globfree(&nodes);
    return total_bytes;
}

static uint64_t epc_bytes_by_processor(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (!__get_cpuid_count(CPUID_FEATURES, 0, &eax, &ebx, &ecx, &edx) || !(ebx & bit_SGX))
        return 0;
    uint64_t total_bytes = 0;
    for (unsigned section = 0; section < MOST_EPC_SECTIONS; section++) {
        if (!__get_cpuid_count(CPUID_SGX, FIRST_EPC_SUBLEAF + section, &eax, &ebx, &ecx, &edx) ||
            (eax & 0xf) != 1)
            break;
        total_bytes += (uint64_t)(edx & 0xfffff) << 32 | (ecx & 0xfffff000);
    }
    return total_bytes;
}

uint64_t machine_epc_bytes(void)
{
    /* Older kernels do not list it, nor do Intel's own drivers. */
    uint64_t size_bytes = epc_bytes_by_kernel();
    return size_bytes ? size_bytes : epc_bytes_by_processor();
}

int64_t machine_pid_namespace(void)
{
    struct stat namespace;
    return stat("/proc/self/ns/pid", &namespace) == 0 ? (int64_t) namespace.st_ino : 0;
}

bool machine_proc_has_our_pids(void)
{
    SCOPED char *self = realpath("/proc/self", NULL);
    return self && strtol(basename(self), NULL, 10) == getpid();
}

int64_t machine_process_stat(uint32_t pid, enum stat_field number)
{
    SCOPED char *path = formatted("/proc/%u/stat", pid);
    SCOPED char *line = machine_first_line(path);
    /* The second field is the command, in brackets, and may hold spaces. */
    const char *field = line ? strrchr(line, ')') : NULL;
    for (unsigned i = STAT_STATE; field && i <= number; i++)
        field = strchr(field + 1, ' ');
    if (!field)
        return -1;
    return number == STAT_STATE ? field[1] : strtoll(field, NULL, 10);
}

char *machine_path_beside_self(const char *name)
{
    SCOPED char *self = realpath("/proc/self/exe", NULL);
    return formatted("%.*s%s", self ? (int)(basename(self) - self) : 0, self ? self : "", name);
}

uint64_t monotonic_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

int64_t machine_clock_read_ns(bool is_tsc)
{
    uint64_t least_ns = UINT64_MAX;
    for (int i = 0; i < CLOCK_COST_TRIES; i++) {
        uint64_t start_ns = monotonic_ns();
        for (int read = 0; read < CLOCK_COST_READS; read++)
            (void)(is_tsc ? __builtin_ia32_rdtsc() : monotonic_ns());
        uint64_t time_ns = monotonic_ns() - start_ns;
        least_ns = time_ns < least_ns ? time_ns : least_ns;
    }
    return (int64_t)(least_ns / CLOCK_COST_READS);
}

struct clock_reading machine_read_clocks(void)
{
    struct clock_reading best = {0};
    uint64_t fewest_ticks = UINT64_MAX;
    for (int i = 0; i < CLOCK_READING_TRIES; i++) {
        uint64_t before_tick = __builtin_ia32_rdtsc();
        uint64_t time_ns = monotonic_ns();
        uint64_t ticks = __builtin_ia32_rdtsc() - before_tick;
        if (ticks < fewest_ticks) {
            fewest_ticks = ticks;
            best = (struct clock_reading){before_tick + ticks / 2, time_ns};
        }
    }
    return best;
}

/* The kernel keeps the TSC as its clock source only while all CPUs agree on it. */
static bool tsc_is_trusted(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    SCOPED char *source =
        machine_first_line("/sys/devices/system/clocksource/clocksource0/current_clocksource");
    return source && strcmp(source, "tsc") == 0 &&
           __get_cpuid(CPUID_POWER_MANAGEMENT, &eax, &ebx, &ecx, &edx) && (edx & INVARIANT_TSC_BIT);
}

uint64_t machine_ns_per_tick_q32(struct clock_reading first)
{
    if (!tsc_is_trusted())
        return 0;
    while (monotonic_ns() - first.time_ns < CALIBRATION_NS)
        usleep(CALIBRATION_NS / 4000);
    struct clock_reading last = machine_read_clocks();
    if (last.tick <= first.tick)
        return 0;
    return (uint64_t)(((unsigned __int128)(last.time_ns - first.time_ns) << 32) /
                      (last.tick - first.tick));
}
