/* busy: after a line of input, does known amounts of what the system metrics count. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CALLS_PER_THREAD = 10000, SLEEPS = 100, PAGES = 1000, FILES = 50, PAGE_BYTES = 4096 };

static void *call(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    for (int i = 0; i < CALLS_PER_THREAD; i++)
        syscall(SYS_getppid);
    return unused;
}

int main(void)
{
    if (getchar() == EOF)
        return 1;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, call, NULL);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
    syscall(100000);
    for (int i = 0; i < SLEEPS; i++)
        usleep(1000);
    char *pages =
        mmap(NULL, PAGES * PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(pages, PAGES * PAGE_BYTES, MADV_NOHUGEPAGE);
    for (int i = 0; i < PAGES; i++)
        pages[i * PAGE_BYTES] = 1;
    for (int i = 0; i < FILES; i++) {
        int file = open("scratch", O_WRONLY | O_CREAT, 0600);
        if (write(file, pages, PAGE_BYTES) != PAGE_BYTES || close(file) || unlink("scratch"))
            return 1;
    }
    return 0;
}
