/* Usage: hog MIB THREADS. Fills that much memory as fast as it can, and counts the MiB in the file "filled". */
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MIB = 1 << 20, PAGE = 4096 };

static size_t share;
static atomic_long *filled;

static void *fill(void *unused)
{
    char *memory = mmap(NULL, share, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        abort();
    /* A kernel without huge pages only makes this slower. */
    (void)madvise(memory, share, MADV_HUGEPAGE);
    for (size_t at = 0; at < share; at += PAGE) {
        memory[at] = 1;
        *filled += at % MIB == 0;
    }
    pause();
    return unused;
}

int main(int argc, char **argv)
{
    size_t threads = argc == 3 ? strtoul(argv[2], NULL, 10) : 0;
    int file = open("filled", O_RDWR | O_CREAT | O_TRUNC, 0644);
    if (!threads || file < 0 || ftruncate(file, sizeof *filled) != 0)
        return 2;
    share = strtoul(argv[1], NULL, 10) * MIB / threads;
    filled = mmap(NULL, sizeof *filled, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    pthread_t thread;
    /* The meter looks least at a payload that has been asleep. */
    usleep(500000);
    while (filled != MAP_FAILED && threads--)
        if (pthread_create(&thread, NULL, fill, NULL) != 0)
            return 2;
    return pause();
}
