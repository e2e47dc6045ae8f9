/*
 * System calls as the gate gets them, with and without namespaces. The jail's root and its /proc are made up in a
 * temporary folder, and the caller's memory is made from the input. The front, the relay, the meter and the listener
 * are pretended. So is each call that would change a file or connect: it only checks what it was aimed at.
 *
 * After two bytes of settings come the calls: a name, a byte for the ABI, and six arguments; see take_argument.
 */
#include "fuzz.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"
#include "fallback/jail.h"
#include "gate/dispatch.h"
#include "gate/namespaces.h"
#include "jail/landlock.h"
#include "relay/request.h"
#include "store/entry.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <linux/openat2.h>
#include <seccomp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

enum { INIT = 2, CALLER = 3, OWN_PORT = 8080, CALLS_MAX = 16, ARGUMENT_COUNT = 6, PAGE = 4096, ERRNO_MAX = 4095 };
enum { NUMBER, WIDE_NUMBER, BYTES, LONG_BYTES, ARGV, ARGUMENT_KIND_COUNT };
enum {
    HAS_NAMESPACES = 1 << 0,
    IS_OLD_KERNEL = 1 << 1,
    HAS_RELAY = 1 << 2,
    IS_AUDIT_ONLY = 1 << 3,
    HAS_CGROUP = 1 << 4,
    IS_FIRST_START = 1 << 5,
    SAYS_NO = 1 << 6,   /* the front, the relay and the meter do */
    IS_CLOSED = 1 << 7, /* the caller's descriptors cannot be copied, nor its memory read from the second page on */
};

/* A path, and a file's content. A folder ends with '/', a FIFO with '|' and a link with '@'. */
/* clang-format off */
static const char *const TREE[][2] = {
    {"work/"}, {"work/a", "large"}, {"work/.env", ""}, {"work/d/"}, {"work/d/objects/"}, {"work/d/objects/a", ""},
    {"work/.git/"}, {"work/.git/hooks/"}, {"work/up@", "../../../etc"}, {"work/loop@", "loop"}, {"work/pipe|"},
    {"host/"}, {"host/a", ""}, {"host/pinned", ""}, {"usr/"}, {"usr/git", ""}, {"usr/pipe|"}, {"tmp/"}, {"tmp/a", ""},
    {"etc/"}, {"etc/hosts", ""}, {"etc/other", ""}, {"dev/"}, {"dev/shm/"}, {"dev/pts/"}, {"dev/pts/0", ""},
    {"scratch/"}, {"scratch/tmp/"}, {"scratch/tmp/a", ""}, {"scratch/shm/"}, {"scratch/shm/a", ""},
    {"scratch/layer/"}, {"scratch/layer/d/"}, {"scratch/layer/b", ""},
    {"proc/"}, {"proc/self@", "/proc/self"}, {"proc/net/"},
    {"proc/net/tcp", "0: 0100007F:1F90 00000000:0000 0A 0 0 0 0 0 7\n1: 0100007F:0050 00000000:0000 0A 0 0 0 0 0 8\n"},
    {"proc/net/unix", "0: 2 0 00010000 1 1 7 @own\n0: 2 0 00010000 1 1 8 @hosts\n"},
    {"proc/2/"}, {"proc/2/task/"}, {"proc/2/task/2/"}, {"proc/2/task/2/children", "3 "},
    {"proc/3/"}, {"proc/3/status", "\nTgid:\t3\nPPid:\t2\n"}, {"proc/3/net@", "../net"},
    {"proc/3/cwd@", "../../work"}, {"proc/3/exe@", "../../usr/git"}, {"proc/3/fd/"},
    {"proc/3/fd/0@", "socket:[7]"}, {"proc/3/fd/1@", "../../../work/a"}, {"proc/3/fd/2@", "../../../host"},
    {"proc/3/fd/3@", "../../../etc/other"}, {"proc/3/fd/4@", "../../../scratch/layer"},
    {"proc/3/fdinfo/"}, {"proc/3/fdinfo/0", "\nflags:\t02004002\n"}, {"proc/3/fdinfo/1", "\ntty-index:\t0\n"},
};
/* clang-format on */

static Mount mounts[] = {
    {MOUNT_OVERLAY, "/work", .writable = true},
    {MOUNT_MASK, "/work/.env", .is_secret = true},
    {MOUNT_PIN, "/work/.git/hooks", .is_run_by_host = true},
    {MOUNT_HOST, "/host", .writable = true},
    {MOUNT_PIN, "/host/pinned"},
    {MOUNT_SYSTEM, "/usr"},
    {MOUNT_FILE, "/etc/hosts", .content = {"made up", 7}},
    {MOUNT_SCRATCH, "/tmp", "tmp", .writable = true},
    {MOUNT_SCRATCH, "/dev/shm", "shm", .writable = true},
};

static char top[PATH_MAX];
static int root = -1;
static int scratch = -1;

/* The call that is being answered. */
static struct {
    Arena *arena;
    size_t settings;
    Builder memory; /* lies at the address PAGE */
    bool is_answered;
    bool has_acted;
} current;

static int failure(int cause)
{
    errno = cause;
    return -1;
}

/* The path in the jail of one of our descriptors. */
static const char *path_of(int fd)
{
    char target[PATH_MAX + 1] = "";
    REQUIRE(readlink(arena_format(current.arena, "/proc/self/fd/%d", fd), target, PATH_MAX) > 0);
    if (*target != '/' || starts_with(target, "/memfd:"))
        return arena_string(current.arena, target);
    REQUIRE(path_within(target, top));
    return arena_format(current.arena, "/%s", path_below(target, top));
}

/* With namespaces it is the mounts that refuse a change. Without, the gate must. */
static int change(int folder, const char *path)
{
    SCOPED_FD file = (int)syscall(SYS_openat, folder, path, O_PATH | O_CLOEXEC | (folder == AT_FDCWD ? 0 : O_NOFOLLOW));
    const char *changed = path_of(file);
    REQUIRE(current.settings & HAS_NAMESPACES || path_within(changed, "/scratch") ||
            (path_within(changed, "/host") && !equal(changed, "/host/pinned")));
    current.has_acted = true;
    return 0;
}

static int change_shared_memory_file(int folder, const char *name)
{
    REQUIRE(folder == scratch && equal(path_parent(current.arena, name), "shm") && !equal(name, "shm/.."));
    current.has_acted = true;
    return 0;
}

/* The linker puts each of these in place of the function that it is named for. */
#pragma GCC diagnostic ignored "-Wmissing-prototypes"

ssize_t pretend_process_vm_readv(pid_t thread, const struct iovec *ours, size_t count, const struct iovec *theirs)
{
    size_t offset = (uintptr_t)theirs->iov_base - PAGE;
    size_t mapped = current.settings & IS_CLOSED ? MIN(PAGE, current.memory.length) : current.memory.length;
    REQUIRE(thread == CALLER && count == 1 && ours->iov_len == theirs->iov_len);
    if (ours->iov_len && offset >= mapped)
        return failure(offset < current.memory.length ? EPERM : EFAULT);
    size_t length = MIN(ours->iov_len, mapped - offset);
    if (length)
        memcpy(ours->iov_base, current.memory.bytes + offset, length);
    return (ssize_t)length;
}

int pretend_ioctl(int fd, unsigned long request, const struct seccomp_notif_addfd *given)
{
    REQUIRE(fd == -1 && (request == SECCOMP_IOCTL_NOTIF_ID_VALID || request == SECCOMP_IOCTL_NOTIF_ADDFD));
    if (request == SECCOMP_IOCTL_NOTIF_ID_VALID)
        return 0;
    const char *path = path_of((int)given->srcfd);
    REQUIRE(!current.is_answered);
    REQUIRE(*path != '/' || starts_with(path, "/memfd:") || path_within(path, "/scratch/shm") ||
            is_word_in(path, "/dev/pts/0 /proc") || path_within(path, "/proc/3"));
    current.is_answered = given->flags & SECCOMP_ADDFD_FLAG_SEND;
    return 0;
}

int pretend_pidfd_open(pid_t process)
{
    REQUIRE(process == CALLER);
    return dup(root);
}

int pretend_pidfd_getfd(int process, int fd)
{
    (void)process;
    return current.settings & IS_CLOSED ? failure(EPERM)
           : fd == 1                    ? open_beneath(root, "work/a", O_RDONLY)
           : fd == 0 || fd == 2         ? socket(fd ? AF_UNIX : AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)
                                        : failure(EBADF);
}

ssize_t pretend_getxattr(const char *path, const char *name, char *value, size_t size)
{
    (void)name;
    return snprintf(value, size, "%s", ends_with(path, "/0") ? "TCP" : "UNIX");
}

pid_t pretend_getpgid(pid_t process)
{
    return process;
}

/* The links of /proc show paths as the jail has them. */
ssize_t pretend_readlinkat(int folder, const char *path, char *target, size_t size)
{
    SCOPED_FD file = (int)syscall(SYS_openat, folder, path, O_PATH | O_CLOEXEC);
    if (file < 0)
        return syscall(SYS_readlinkat, folder, path, target, size);
    const char *shown = path_of(file);
    return (char *)mempcpy(target, shown, MIN(size, strlen(shown))) - target;
}

int pretend_open(const char *path, int flags)
{
    REQUIRE(!(flags & (O_CREAT | O_TRUNC)));
    if (*path == '/')
        return open_resolving(root, path, flags, RESOLVE_IN_ROOT);
    REQUIRE((flags & O_ACCMODE) == O_RDONLY);
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags);
}

int pretend_openat(int folder, const char *path, int flags, mode_t mode)
{
    if (flags & (O_ACCMODE | O_CREAT | O_TRUNC)) {
        REQUIRE(change_shared_memory_file(folder, path) == 0 && flags & O_NOFOLLOW && !(mode & (mode_t)~DEFFILEMODE));
        flags &= ~(O_CREAT | O_TRUNC);
    }
    return (int)syscall(SYS_openat, folder, path, flags);
}

int pretend_chmod(const char *path, mode_t mode)
{
    struct stat status;
    REQUIRE(stat(path, &status) == 0 && (S_ISDIR(status.st_mode) || !(mode & (S_ISUID | S_ISGID))));
    return change(AT_FDCWD, path);
}

int pretend_truncate(const char *path, off_t length)
{
    REQUIRE(length >= 0 && length <= (off_t)KIB);
    return change(AT_FDCWD, path);
}

int pretend_utimensat(int folder, const char *path)
{
    return change(folder, path);
}

int pretend_unlinkat(int folder, const char *name)
{
    return current.settings & HAS_NAMESPACES ? change(folder, name) : change_shared_memory_file(folder, name);
}

int pretend_linkat(int from, const char *source, int to, const char *name)
{
    return change_shared_memory_file(from, source) | change_shared_memory_file(to, name);
}

int pretend_renameat(int from, const char *source, int to, const char *name)
{
    REQUIRE(path_within(path_of(from), "/work") && path_within(path_of(to), "/work"));
    REQUIRE(!strchr(source, '/') && !strchr(name, '/'));
    return current.settings & IS_CLOSED ? failure(EXDEV) : 0;
}

bool pretend_entry_copy(Spot from, Spot to)
{
    return pretend_renameat(from.folder, from.name, to.folder, to.name) == 0;
}

/* A path is never passed on as it was given. Without namespaces, only the jail's own two servers may be reached. */
int pretend_connect(int socket, const SocketAddress *address, socklen_t length)
{
    Text name = text_after((Text){(const char *)address, length}, offsetof(struct sockaddr_un, sun_path));
    bool is_unix = address->any.sa_family == AF_UNIX;
    (void)socket;
    if (is_unix && name.length && *name.start)
        REQUIRE(starts_with(name.start, "self/fd/") && change(AT_FDCWD, name.start) == 0);
    else if (!(current.settings & HAS_NAMESPACES))
        REQUIRE(is_unix ? text_is(text_after(name, 1), "own")
                        : address->v4.sin_family == AF_INET && address->v4.sin_port == htons(OWN_PORT) &&
                              address->v4.sin_addr.s_addr == htonl(INADDR_LOOPBACK));
    current.has_acted = true;
    return 0;
}

/* Whatever the payload does, the gate must say nothing that its reader takes for nonsense. */
bool pretend_channel_send(const Channel *channel, Coder *coder, void *value)
{
    Codec codec = {.written = {.arena = current.arena}};
    coder(&codec, value);
    codec.is_reading = true;
    codec.unread = builder_text(&codec.written);
    REQUIRE(codec.unread.length <= channel->limit);
    REQUIRE(codec_read(&codec, coder, arena_alloc(current.arena, 1, MAX(sizeof(Report), sizeof(RelayRequest)))));
    return true;
}

bool pretend_channel_receive(const Channel *channel, Arena *arena, Coder *coder, void *value)
{
    (void)channel, (void)arena;
    current.has_acted = current.has_acted || coder == code_relay_request;
    if (coder == code_order)
        *(Order *)value = (Order){ORDER_ANSWER, .is_yes = !(current.settings & SAYS_NO)};
    else
        *(RelayRequest *)value = (RelayRequest){.socket = -1, .result = current.settings & SAYS_NO ? EPERM : 0};
    return true;
}

static int ask_meter(void)
{
    return current.settings & SAYS_NO ? ENOMEM : 0;
}

int pretend_meter_add_memfd(void) __attribute__((alias("ask_meter")));
int pretend_meter_expect_ipc(void) __attribute__((alias("ask_meter")));
int pretend_meter_expect_disk(void) __attribute__((alias("ask_meter")));

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_tree(void)
{
    REQUIRE(nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static void make_entry(Arena *arena, const char *name, const char *content)
{
    char *path = text_copy(arena, text_of(arena_format(arena, "%s/%s", top, name)));
    char *last = path + strlen(path) - 1;
    char kind = *last;
    if (is_one_of(kind, "/|@")) {
        *last = '\0';
        REQUIRE((kind == '/' ? mkdir(path, 0700) : kind == '|' ? mkfifo(path, 0600) : symlink(content, path)) == 0);
        return;
    }
    SCOPED_FD file = creat(path, 0600);
    REQUIRE(write_all(file, text_of(content)) && (!equal(content, "large") || ftruncate(file, KIB) == 0));
}

static void make_tree(Arena *arena)
{
    const char *made = mkdtemp(arena_string(arena, "/tmp/jailexec-fuzz-XXXXXX"));
    REQUIRE(made && realpath(made, top) && atexit(remove_tree) == 0);
    for (size_t index = 0; index < COUNT_OF(TREE); index++)
        make_entry(arena, TREE[index][0], TREE[index][1] ? TREE[index][1] : "");
    root = open_deep(AT_FDCWD, top, O_PATH);
    scratch = open_beneath(root, "scratch", O_PATH);
}

static uint64_t take_number(Text *input, size_t width)
{
    uint64_t number = 0;
    for (size_t index = 0; index < width; index++)
        number |= (uint64_t)take_choice(input, 256) << 8 * index;
    return number;
}

static Text take_field(Text *input)
{
    const char *end = memchr(input->start, '|', input->length);
    Text field = text_between(input->start, end ? end : text_end(*input));
    *input = text_after(*input, field.length + 1);
    return field;
}

static uint64_t place(Text bytes, int times)
{
    uint64_t address = PAGE + current.memory.length;
    while (times--)
        builder_add(&current.memory, bytes);
    builder_add_char(&current.memory, '\0');
    return address;
}

static uint64_t place_argv(Text words)
{
    LIST_OF(uint64_t) pointers = {0};
    for (uint64_t address = place(words, 1); words.length;) {
        size_t length = strnlen(words.start, words.length) + 1;
        LIST_ADD(current.arena, &pointers, address);
        address += length;
        words = text_after(words, length);
    }
    LIST_ADD(current.arena, &pointers, 0);
    return place((Text){(const char *)pointers.items, pointers.count * sizeof *pointers.items}, 1);
}

/* A byte for the kind, and then a number, or up to a '|' what the argument points to. */
static uint64_t take_argument(Text *input)
{
    size_t kind = take_choice(input, ARGUMENT_KIND_COUNT);
    if (kind == NUMBER || kind == WIDE_NUMBER)
        return kind == NUMBER ? (uint64_t)(int16_t)take_number(input, 2) : take_number(input, 8);
    return kind == ARGV ? place_argv(take_field(input)) : place(take_field(input), kind == LONG_BYTES ? 256 : 1);
}

/* A name that libseccomp does not know is taken for a number. */
static struct seccomp_data take_call(Text *input, size_t offset)
{
    const char *name = text_copy(current.arena, take_field(input));
    int number = seccomp_syscall_resolve_name(name);
    size_t abi = take_choice(input, 256);
    struct seccomp_data data = {number == __NR_SCMP_ERROR ? (int)strtol(name, NULL, 0) : number,
                                abi == 1   ? SCMP_ARCH_X86
                                : abi == 2 ? SCMP_ARCH_ARM
                                           : seccomp_arch_native()};
    current.memory = (Builder){.arena = current.arena};
    builder_add(&current.memory, (Text){arena_alloc(current.arena, PAGE, 1), offset});
    for (size_t index = 0; index < ARGUMENT_COUNT; index++)
        data.args[index] = take_argument(input);
    builder_add(&current.memory, (Text){arena_alloc(current.arena, PAGE, 1), -current.memory.length % PAGE});
    return data;
}

static void answer(Gate *gate, const struct seccomp_data *data)
{
    Caller caller = {current.arena, CALLER, root, data->args, -1};
    current.is_answered = current.has_acted = false;
    errno = 0;
    int result = gate_answer(gate, &caller, data);
    CallKind kind = caller.call ? caller.call->kind : CALL_PLAIN;
    REQUIRE(result == GO_ON || result == ANSWERED || (result >= 0 && result <= ERRNO_MAX));
    REQUIRE((result == ANSWERED) == current.is_answered);
    REQUIRE(kind != CALL_PLAIN || result > 0);
    REQUIRE(result != GO_ON || !asks_for_setuid(&caller));
    /* No success is made up, but for these two, which are meant to do nothing. */
    REQUIRE(result || current.has_acted || kind == CALL_SET_OWNER || kind == CALL_SET_OPTION);
    REQUIRE(kind != CALL_EXEC || !(current.settings & SAYS_NO) || current.settings & IS_AUDIT_ONLY || result > 0);
}

static void serve(Arena *arena, Text input)
{
    size_t settings = current.settings = take_choice(&input, 256);
    size_t offset = take_choice(&input, 256);
    bool has_namespaces = settings & HAS_NAMESPACES;
    const GateOperations *operations = has_namespaces ? &NAMESPACE_GATE : &LANDLOCK_GATE;
    mounts[0].kind = has_namespaces ? MOUNT_OVERLAY : MOUNT_COPY;
    JailPlan plan = {has_namespaces ? ISOLATION_NAMESPACES : ISOLATION_LANDLOCK,
                     {.items = mounts, .count = COUNT_OF(mounts)},
                     "/work",
                     "/work",
                     .scratch_folder = "/scratch",
                     .has_extra_calls = offset / (NETWORK_PUBLIC + 1) % 2 == 0,
                     .network = (NetworkMode)(offset % (NETWORK_PUBLIC + 1))};
    SCOPED_FD ready = open_beneath(root, "work/a", O_RDONLY); /* a file always polls as readable */
    GateSetup setup = {.limits = {.disk = KIB, .ports = 2},
                       .argv = list_split(arena, "./a b", " "),
                       .folder = plan.start,
                       .is_audit_only = settings & IS_AUDIT_ONLY,
                       .wants_bases = true,
                       .terminal_number = -1,
                       .has_cgroup = settings & HAS_CGROUP,
                       .landlock_version = LANDLOCK_GUARDS_SOCKETS - (settings & IS_OLD_KERNEL ? 1 : 0),
                       .root = root,
                       .scratch = scratch,
                       .relay = settings & HAS_RELAY ? ready : -1};
    Reporter front = NEW_REPORTER(&((Channel){-1, REPORT_BYTES_MAX}));
    Gate gate = {arena, operations, &plan, &setup, {INIT, operations->list_members, has_namespaces}, &front};
    Common common = {PTHREAD_MUTEX_INITIALIZER};
    gate.common = &common;
    gate.has_started = !(settings & IS_FIRST_START);
    gate.network.access =
        access_of(arena, plan.network, list_split(arena, "192.0.2.1:80", " "), (StringList){0}, (StringList){0});
    for (int count = 0; input.length && count < CALLS_MAX; count++) {
        SCOPED_ARENA call_arena = {0};
        current.arena = &call_arena;
        struct seccomp_data data = take_call(&input, offset ? PAGE - offset : 0);
        answer(&gate, &data);
    }
    arena_free(&common.arena);
}

/* The gate keeps a bounded number of inotify instances on purpose. */
static int count_own_descriptors(Arena *arena)
{
    int count = 0;
    StringList names = folder_names(arena, "/proc/self/fd");
    FOR_EACH (name, names) {
        char link[32] = "";
        count += readlink(arena_format(arena, "/proc/self/fd/%s", *name), link, sizeof link - 1) > 0 &&
                 !equal(link, "anon_inode:inotify");
    }
    return count;
}

void fuzz(Arena *arena, Text input)
{
    if (root < 0)
        make_tree(arena);
    SCOPED_FD before = open_deep(AT_FDCWD, ".", O_PATH);
    SCOPED_FD proc = open_beneath(root, "proc", O_PATH);
    int descriptors = count_own_descriptors(arena);
    REQUIRE(work_in_proc(proc));
    serve(arena, input);
    REQUIRE(fchdir(before) == 0 && count_own_descriptors(arena) == descriptors);
}
