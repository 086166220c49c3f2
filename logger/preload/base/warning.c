#include "warning.h"

#include "kernel.h"

#include <errno.h>
#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

/* A pipe that has any room takes this much at once. */
#define LONGEST_LINE_BYTES 2048
#define LONGEST_PART_BYTES 800
#define READER_PATIENCE_MS 100

static struct stat original_stderr;

void warning_remember_stderr(void)
{
    KERNEL(SYS_fstat, STDERR_FILENO, &original_stderr);
}

struct line {
    char bytes[LONGEST_LINE_BYTES];
    size_t length;
};

/* Room for the newline is always left. */
static void add_byte(struct line *line, char byte)
{
    if (line->length + 1 < sizeof line->bytes)
        line->bytes[line->length++] = byte;
}

static void add_escape(struct line *line, unsigned char control)
{
    static const char letters[] = {['\t'] = 't', ['\n'] = 'n', ['\r'] = 'r'};
    add_byte(line, '\\');
    if (control < sizeof letters && letters[control]) {
        add_byte(line, letters[control]);
        return;
    }
    add_byte(line, 'x');
    add_byte(line, "0123456789abcdef"[control >> 4]);
    add_byte(line, "0123456789abcdef"[control & 15]);
}

/* Paths and variables may hold anything, and a terminal would obey their control characters. Those
 * from 0x80 to 0x9f come alone, or in UTF-8 after 0xc2. */
static void add_part(struct line *line, const unsigned char *text)
{
    size_t limit = line->length + LONGEST_PART_BYTES;
    for (int bytes_to_follow = 0; *text && line->length < limit; text++) {
        if (text[0] == 0xc2 && text[1] >= 0x80 && text[1] < 0xa0) {
            bytes_to_follow = 0;
            continue;
        }
        bool continues_character = bytes_to_follow && *text >= 0x80 && *text < 0xc0;
        if (*text < ' ' || (*text >= 0x7f && *text < 0xa0 && !continues_character))
            add_escape(line, *text);
        else
            add_byte(line, (char)*text);
        bytes_to_follow = continues_character ? bytes_to_follow - 1
                                              : (*text >= 0xc2) + (*text >= 0xe0) + (*text >= 0xf0);
    }
    for (int dots = *text ? 3 : 0; dots; dots--)
        add_byte(line, '.');
}

static bool stderr_has_room(size_t size_bytes)
{
    /* A daemon may have reused descriptor 2 for its data. */
    struct stat now = {0};
    if (KERNEL(SYS_fstat, STDERR_FILENO, &now) != 0 || now.st_dev != original_stderr.st_dev ||
        now.st_ino != original_stderr.st_ino)
        return false;
    if (S_ISREG(now.st_mode)) {
        /* A line that is cut short would leave the program no room for its own. */
        struct rlimit file_size = {RLIM_INFINITY, RLIM_INFINITY};
        KERNEL(SYS_prlimit64, 0, RLIMIT_FSIZE, NULL, &file_size);
        return (uint64_t)now.st_size + size_bytes <= file_size.rlim_cur;
    }
    /* A reader that has kept us waiting in vain is not waited for again. */
    static _Atomic int patience_ms = READER_PATIENCE_MS;
    struct pollfd state = {.fd = STDERR_FILENO, .events = POLLOUT};
    if (KERNEL(SYS_poll, &state, 1, patience_ms) == 0)
        patience_ms = 0;
    return state.revents == POLLOUT;
}

/* With SIGTTOU blocked, a background job is not stopped for writing to its terminal. */
static void write_without_signals(const struct line *line)
{
    uint64_t raised = SIGNAL_BIT(SIGPIPE) | SIGNAL_BIT(SIGXFSZ);
    uint64_t blocked = raised | SIGNAL_BIT(SIGTTOU), signal_mask = 0;
    KERNEL(SYS_rt_sigprocmask, SIG_BLOCK, &blocked, &signal_mask, sizeof blocked);
    long result = KERNEL(SYS_write, STDERR_FILENO, line->bytes, line->length);
    if (result == -EPIPE || result == -EFBIG)
        KERNEL(SYS_rt_sigtimedwait, &raised, NULL, &(struct timespec){0}, sizeof raised);
    kernel_set_signal_mask(signal_mask);
}

void warning_print(const char *const *parts)
{
    struct line line = {.length = 0};
    add_part(&line, (const unsigned char *)"sgxperf: ");
    for (; *parts; parts++)
        add_part(&line, (const unsigned char *)*parts);
    line.bytes[line.length++] = '\n';
    if (stderr_has_room(line.length))
        write_without_signals(&line);
}

/* strerror may load translations, which a signal handler must not. */
const char *warning_reason(long negative_errno)
{
    switch (-negative_errno) {
    case ENOSPC:
    case EDQUOT:
        return "the disk is full";
    case EFBIG:
        return "the limit on file size is reached";
    case EACCES:
    case EPERM:
    case EROFS:
        return "permission denied";
    case ENOENT:
        return "it does not exist";
    case EMFILE:
    case ENFILE:
        return "too many open files";
    case ENOMEM:
    case EAGAIN:
        return "out of memory or processes";
    default:
        return "a system call failed";
    }
}
