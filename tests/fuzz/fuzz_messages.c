/*
 * The messages between our processes; fuzz_files.c has the jobs' results. The first byte chooses the coder, the second
 * how many descriptors come along, and the third whether the message is read from memory or from a channel.
 */
#include "fuzz.h"

#include "base/fd.h"
#include "base/path.h"
#include "check/process.h"
#include "jail/control.h"
#include "mcp/sharing.h"
#include "model/protocol.h"
#include "relay/request.h"
#include "store/files.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { LIMIT = 2048 };

typedef struct {
    Coder *coder;
    size_t size;
} Kind;

static const Kind KINDS[] = {
    {code_jail_order, sizeof(JailOrder)},
    {code_jail_event, sizeof(JailEvent)},
    {code_order, sizeof(Order)},
    {code_report, sizeof(Report)},
    {code_relay_request, sizeof(RelayRequest)},
    {code_check_order, sizeof(CheckOrder)},
    {code_check_report, sizeof(CheckReport)},
    {code_files_setup, sizeof(FilesSetup)},
    {code_files_order, sizeof(FilesOrder)},
    {code_descriptor, sizeof(int)},
    {code_reply, sizeof(Reply)},
    {code_complaints, sizeof(Complaints)},
    {code_socket_order, sizeof(SocketOrder)},
};

static bool is_same(Text one, Text other)
{
    return one.length == other.length && memcmp(one.start, other.start, one.length) == 0;
}

/* The descriptors are only numbers. */
static Codec reader(Arena *arena, Text bytes, size_t fd_count)
{
    Codec codec = {true, .written = {.arena = arena}, .unread = exact_copy(arena, bytes), .fd_count = fd_count};
    for (size_t index = 0; index < fd_count; index++)
        codec.fds[index] = (int)index;
    return codec;
}

static Text encode(Arena *arena, const Kind *kind, void *value, size_t fd_count)
{
    Codec codec = {.written = {.arena = arena}};
    kind->coder(&codec, value);
    REQUIRE(!codec.is_faulty && codec.fd_count == fd_count);
    for (size_t index = 0; index < fd_count; index++)
        REQUIRE(codec.fds[index] == (int)index);
    return builder_text(&codec.written);
}

static void require_plain_path(Arena *arena, const char *path)
{
    REQUIRE(!path || !*path || equal(path_resolve(arena, "/top", path), arena_format(arena, "/top/%s", path)));
}

/* What the front relies on without looking again. */
static void check_report(Arena *arena, const Report *report)
{
    require_plain_path(arena, report->touch.path);
    bool is_path = report->kind == REPORT_COPY_UP || report->kind == REPORT_MOVED;
    require_plain_path(arena, is_path ? report->text : NULL);
    FOR_EACH (path, report->unfinished)
        require_plain_path(arena, *path);
    REQUIRE(report->kind != REPORT_LIMIT || (report->reason > REASON_QUARANTINE && report->reason != REASON_TIMEOUT));
    REQUIRE(report->kind != REPORT_START || (report->start.argv.count && report->start.shown.count));
}

/* Whatever the coder leaves unread is cut off, so that most inputs are whole messages. */
static void read_from_memory(Arena *arena, const Kind *kind, Text input, size_t fd_count)
{
    void *value = arena_alloc(arena, 1, kind->size);
    Codec codec = reader(arena, input, fd_count);
    bool is_whole = codec_read(&codec, kind->coder, value);
    REQUIRE(is_whole == (!codec.is_faulty && !codec.unread.length && codec.fds_taken == fd_count));
    if (codec.is_faulty)
        return;
    if (kind->coder == code_report)
        check_report(arena, value);
    Text read = {input.start, input.length - codec.unread.length};
    Text written = encode(arena, kind, value, codec.fds_taken);
    /* A message has one spelling. Only an error's sentence may be cut. */
    REQUIRE(is_same(written, read) || (kind->coder == code_jail_event && read.length > sizeof((Error){0}.message)));

    void *again = arena_alloc(arena, 1, kind->size);
    Codec second = reader(arena, written, codec.fds_taken);
    REQUIRE(codec_read(&second, kind->coder, again));
    REQUIRE(is_same(encode(arena, kind, again, codec.fds_taken), written));
    Codec cut = reader(arena, (Text){written.start, written.length - 1}, codec.fds_taken);
    REQUIRE(!codec_read(&cut, kind->coder, arena_alloc(arena, 1, kind->size)));
}

static void send_with_copies(int socket, Text bytes, int fd, size_t count)
{
    int fds[MESSAGE_FDS_MAX];
    for (size_t index = 0; index < count; index++)
        fds[index] = fd;
    REQUIRE(!bytes.length || send_with_fds(socket, bytes, fds, count));
}

/* The reading end of a pipe says when no copy of the other is left. */
static void require_all_closed(int *ends)
{
    fd_close(&ends[1]);
    REQUIRE(read(ends[0], &(char){0}, 1) == 0);
    fd_close(&ends[0]);
}

/* The input has its own length in front, and is sent in two parts, of which both may bring descriptors. */
static void read_from_channel(Arena *arena, const Kind *kind, Text input, size_t fd_count)
{
    size_t first = take_choice(&input, input.length + !input.length);
    size_t later_fd_count = take_choice(&input, MESSAGE_FDS_MAX + 1);
    void *value = arena_alloc(arena, 1, kind->size);
    Channel channel = {-1, LIMIT, 1};
    int sender = -1;
    int ends[2];
    REQUIRE(channel_pair(&channel.socket, &sender) && pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0);
    Text rest = text_after(input, first);
    send_with_copies(sender, text_between(input.start, rest.start), ends[1], fd_count);
    send_with_copies(sender, rest, ends[1], later_fd_count);
    fd_close(&sender);
    if (channel_receive(&channel, arena, kind->coder, value)) {
        Codec codec = {.written = {.arena = arena}};
        kind->coder(&codec, value);
        REQUIRE(codec.written.length <= LIMIT);
        for (size_t index = 0; index < codec.fd_count; index++)
            REQUIRE(fcntl(codec.fds[index], F_GETFD) == FD_CLOEXEC && close(codec.fds[index]) == 0);
    }
    fd_close(&channel.socket);
    require_all_closed(ends);
}

/* The packets of a pool's worker, of two bytes each here: the packet, and its number of descriptors. */
static void serve_worker(Text input)
{
    SharedSandbox shared = UNSHARED_SANDBOX;
    SandboxUse use = USE_NONE;
    int sockets[2];
    int ends[2];
    REQUIRE(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0, sockets) == 0 &&
            pipe2(ends, O_CLOEXEC | O_NONBLOCK) == 0 && !sharing_enter(&shared, &use));
    for (int count = 0; input.length && count < 16; count++) {
        char packet = (char)take_choice(&input, 4);
        send_with_copies(sockets[1], (Text){&packet, 1}, ends[1], take_choice(&input, MESSAGE_FDS_MAX + 1));
        if (!sharing_serve(&shared, &use, sockets[0]))
            break;
    }
    sharing_exit(&shared, &use);
    REQUIRE(!shared.users && !shared.staying);
    fd_close(&sockets[0]);
    fd_close(&sockets[1]);
    require_all_closed(ends);
}

void fuzz(Arena *arena, Text input)
{
    size_t choice = take_choice(&input, COUNT_OF(KINDS) + 1);
    size_t fd_count = take_choice(&input, MESSAGE_FDS_MAX + 1);
    bool uses_channel = take_choice(&input, 2);
    if (choice == COUNT_OF(KINDS))
        serve_worker(input);
    else
        (uses_channel ? read_from_channel : read_from_memory)(arena, &KINDS[choice], input, fd_count);
}
