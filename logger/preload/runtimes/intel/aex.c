/* The runtime loads its AEP with a RIP-relative lea in two places: before EENTER, and in the
 * function by which its signal handler recognises faults. Both are pointed at our trampoline, which
 * ends by jumping to the original ERESUME.
 *
 * From SDK 2.16 the runtime prefers the kernel's vDSO, whose AEP is out of reach. It finds the vDSO
 * through getauxval while it is loaded, so that is where we patch it and then hide the vDSO. */
#include "aex.h"

#include "base/kernel.h"
#include "base/options.h"
#include "base/warning.h"
#include "record/call_stream.h"

#include <cpuid.h>
#include <string.h>

#define ENCLU "\x0f\x01\xd7"
#define ENCLU_BYTES 3
#define LEA_TO_RCX "\x48\x8d\x0d"
#define LEA_TO_RAX "\x48\x8d\x05"
#define LEA_OPCODE_BYTES 3
#define LEA_BYTES 7
#define RETURN_OPCODE 0xc3
#define MOST_BYTES_FROM_LEA_TO_EENTER 16
#define ERESUME 3
#define RELAY_SEARCH_STEP_BYTES ((uintptr_t)1 << 20)
#define RELAY_SEARCH_STEPS 1024

uint32_t aex_unmeasured_bits = AEX_NOT_MEASURED;
PER_THREAD uint32_t aex_count_of_thread;

/* These are shared with aex.S. */
void aex_counting_trampoline(void);
void aex_tracing_trampoline(void);
void aex_note(void);
uintptr_t aex_original_aep;
uint64_t aex_xsave_bytes;

static uintptr_t hooked_aep;
static bool was_tried;

void aex_note(void)
{
    call_note(RECORD_AEX, 0, 0);
}

/* A fault on ERESUME must seem to come from the AEP, or the runtime takes it for the program's. */
static void present_fault(int signal_number, ucontext_t *context)
{
    greg_t *registers = context->uc_mcontext.gregs;
    bool is_fault = signal_number == SIGSEGV || signal_number == SIGBUS;
    if (is_fault && (uintptr_t)registers[REG_RIP] == aex_original_aep &&
        registers[REG_RAX] == ERESUME)
        registers[REG_RIP] = (greg_t)hooked_aep;
}

static uintptr_t target_of_lea(const unsigned char *lea)
{
    int32_t displacement;
    memcpy(&displacement, lea + LEA_OPCODE_BYTES, sizeof displacement);
    return (uintptr_t)lea + LEA_BYTES + (uintptr_t)(intptr_t)displacement;
}

static bool is_followed_by_eenter(const unsigned char *after)
{
    return memmem(after, MOST_BYTES_FROM_LEA_TO_EENTER, ENCLU, ENCLU_BYTES);
}

static bool is_followed_by_return(const unsigned char *after)
{
    return *after == RETURN_OPCODE;
}

/* Finds a lea that points at an ENCLU, and at `aep` if given. It fails unless there is just one. */
static const unsigned char *find_only_lea(const struct mapping *code, const char *opcode,
                                          bool (*fits)(const unsigned char *after), uintptr_t aep)
{
    const unsigned char *found = NULL;
    const unsigned char *end =
        (const unsigned char *)code->end - LEA_BYTES - MOST_BYTES_FROM_LEA_TO_EENTER;
    for (const unsigned char *lea = (const unsigned char *)code->start;
         (lea = memmem(lea, (size_t)(end - lea), opcode, LEA_OPCODE_BYTES)); lea++) {
        uintptr_t target = target_of_lea(lea);
        if (target < code->start || target > code->end - ENCLU_BYTES || (aep && target != aep) ||
            memcmp((const void *)target, ENCLU, ENCLU_BYTES) != 0 || !fits(lea + LEA_BYTES))
            continue;
        if (found)
            return NULL;
        found = lea;
    }
    return found;
}

static bool is_in_reach(const unsigned char *lea, uintptr_t target)
{
    intptr_t displacement = (intptr_t)(target - (uintptr_t)lea - LEA_BYTES);
    return displacement == (int32_t)displacement;
}

static bool retarget(const unsigned char *lea, uintptr_t target)
{
    uint32_t displacement = (uint32_t)(target - (uintptr_t)lea - LEA_BYTES);
    return memory_write((uintptr_t)lea + LEA_OPCODE_BYTES, &displacement, sizeof displacement);
}

/* A lea reaches 2 GiB and the logger may lie further off, so it points at a jump placed nearby. */
static uintptr_t make_relay(const struct mapping *code, void (*trampoline)(void))
{
    for (uintptr_t step = 1; step <= RELAY_SEARCH_STEPS; step++) {
        long page = KERNEL(SYS_mmap, code->start - step * RELAY_SEARCH_STEP_BYTES, PAGE_BYTES,
                           PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (page < 0)
            return 0;
        if (is_in_reach((const unsigned char *)code->start, (uintptr_t)page) &&
            is_in_reach((const unsigned char *)code->end, (uintptr_t)page)) {
            static const unsigned char jump_through_next_word[] = {0xff, 0x25, 0, 0, 0, 0};
            memcpy((void *)page, jump_through_next_word, sizeof jump_through_next_word);
            memcpy((char *)page + sizeof jump_through_next_word, (void *)&trampoline,
                   sizeof trampoline);
            if (KERNEL(SYS_mprotect, page, PAGE_BYTES, PROT_READ | PROT_EXEC) == 0)
                return (uintptr_t)page;
        }
        KERNEL(SYS_munmap, page, PAGE_BYTES);
    }
    return 0;
}

static bool measure_xsave_area(void)
{
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) || !(ecx & bit_OSXSAVE))
        return false;
    __cpuid_count(0xd, 0, eax, ebx, ecx, edx);
    aex_xsave_bytes = ebx;
    return true;
}

/* Returns NULL on success, and otherwise the reason. */
static const char *hook(const struct mapping *code, enum aex_mode wanted, bool is_loading)
{
    if (!code->end)
        return "the runtime's code cannot be found without /proc";
    if (!is_loading && !runtime.is_hardware)
        return "this runtime does not use SGX hardware, so interrupts cause no exits";
    const unsigned char *entry = find_only_lea(code, LEA_TO_RCX, is_followed_by_eenter, 0);
    const unsigned char *getter =
        entry ? find_only_lea(code, LEA_TO_RAX, is_followed_by_return, target_of_lea(entry)) : NULL;
    if (!getter)
        return "the runtime's entry code is not of a known shape";
    if (!is_loading && file_holds(code->path, "__vdso_sgx_enter_enclave"))
        return "the runtime has already chosen to enter through the vDSO";
    if (file_holds(code->path, "ENCLU == ("))
        return "this debug build of the runtime asserts that its AEP is unchanged";
    if (wanted == AEX_TRACE && !measure_xsave_area())
        return "the processor cannot save its registers with XSAVE";

    aex_original_aep = target_of_lea(entry);
    uintptr_t relay =
        make_relay(code, wanted == AEX_TRACE ? aex_tracing_trampoline : aex_counting_trampoline);
    if (!relay)
        return "no executable page can be placed near the runtime";
    if (!retarget(getter, relay) || !retarget(entry, relay)) {
        retarget(getter, aex_original_aep);
        KERNEL(SYS_munmap, relay, PAGE_BYTES);
        return "the runtime's code cannot be patched through /proc/self/mem";
    }
    hooked_aep = relay;
    aex_unmeasured_bits = 0;
    runtime.adjust_signal_context = present_fault;
    runtime.aex_mode = wanted;
    return NULL;
}

bool aex_is_still_to_hook(void)
{
    return !was_tried && options_get()->aex != AEX_OFF;
}

bool aex_hook_while_loading(const struct mapping *code)
{
    was_tried = true;
    runtime.aex_reason_off = hook(code, options_get()->aex, true);
    return !runtime.aex_reason_off;
}

void aex_start(void)
{
    if (aex_is_still_to_hook())
        runtime.aex_reason_off = hook(&runtime.code, options_get()->aex, false);
    was_tried = true;
    if (options_get()->aex != runtime.aex_mode)
        WARN("AEXs are not measured: ", runtime.aex_reason_off);
}
