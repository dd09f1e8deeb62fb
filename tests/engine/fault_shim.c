/* Preloaded into a server, this makes chosen system calls fail. engine_faults.py writes the rule. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

#define NEXT(name) ((__typeof__(&name)) dlsym(RTLD_NEXT, #name))
#define SHORT_WRITE (-1)

/* Shared by all of the server's processes, and by the test. */
static struct {
    int left;
    int fault; /* An errno, SHORT_WRITE, or 0 for a delay. */
    int delay_ms;
    char call[32];
    char path[128];
} *rule;

__attribute__((constructor)) static void map_rule(void)
{
    int fd = NEXT(open)(getenv("FAULT_RULE"), O_RDWR);

    rule = mmap(NULL, sizeof *rule, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    NEXT(close)(fd);
}

static int applies(const char *call)
{
    return rule && __atomic_load_n(&rule->left, __ATOMIC_SEQ_CST) > 0 && strcmp(call, rule->call) == 0;
}

static int fault_on_path(const char *call, const char *path)
{
    if (!applies(call) || !strstr(path, rule->path) || __atomic_fetch_sub(&rule->left, 1, __ATOMIC_SEQ_CST) <= 0)
        return 0;
    /* In slices, because a signal cuts a sleep short and would not do so to a slow disk. */
    for (int slept = 0; slept < rule->delay_ms; slept += 10)
        usleep(10000);
    if (rule->fault > 0)
        errno = rule->fault;
    return rule->fault;
}

static int fault_on(const char *call, int fd)
{
    char link[32], path[4096] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    return applies(call) && readlink(link, path, sizeof path - 1) > 0 ? fault_on_path(call, path) : 0;
}

ssize_t pwrite(int fd, const void *bytes, size_t count, off_t offset)
{
    int fault = fault_on("write", fd);

    return fault > 0 ? -1 : NEXT(pwrite)(fd, bytes, fault == SHORT_WRITE ? count / 2 + 1 : count, offset);
}

ssize_t pwritev(int fd, const struct iovec *parts, int count, off_t offset)
{
    int fault = fault_on("write", fd);

    if (fault == SHORT_WRITE)
        return NEXT(pwrite)(fd, parts->iov_base, parts->iov_len / 2 + 1, offset);
    return fault > 0 ? -1 : NEXT(pwritev)(fd, parts, count, offset);
}

int fsync(int fd)
{
    return fault_on("fsync", fd) > 0 ? -1 : NEXT(fsync)(fd);
}

int fdatasync(int fd)
{
    return fault_on("fdatasync", fd) > 0 ? -1 : NEXT(fdatasync)(fd);
}

int sync_file_range(int fd, off64_t offset, off64_t count, unsigned flags)
{
    const char *call = flags & SYNC_FILE_RANGE_WRITE ? "start writeback" : "await writeback";

    return fault_on(call, fd) > 0 ? -1 : NEXT(sync_file_range)(fd, offset, count, flags);
}

int statx(int fd, const char *path, int flags, unsigned mask, struct statx *found)
{
    return fault_on("statx", fd) > 0 ? -1 : NEXT(statx)(fd, path, flags, mask, found);
}

/* Files that the server keeps open have O_CLOEXEC, and those that it opens for a moment do not. */
int open(const char *path, int flags, ...)
{
    va_list rest;
    int mode;

    va_start(rest, flags);
    mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    if (flags & O_RDWR && fault_on_path(flags & O_CLOEXEC ? "open" : "open briefly", path) > 0)
        return -1;
    return NEXT(open)(path, flags, mode);
}

/* Linux releases the descriptor even when it reports an error. */
int close(int fd)
{
    int fault = fault_on("close", fd), result = NEXT(close)(fd);

    if (fault > 0)
        errno = fault;
    return fault > 0 ? -1 : result;
}
