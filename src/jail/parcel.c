/* A large plan or command travels in a memfd, so that its size does not matter and sending never blocks. */
#include "base/fd.h"
#include "jail/inside.h"

#include <errno.h>
#include <sys/mman.h>
#include <unistd.h>

enum { MESSAGE_BYTES_MAX = 8192 };

/* If init is not there to take it, it has failed, and its report says why. */
static bool was_sent(bool succeeded, Error *error)
{
    return succeeded || errno == EPIPE || errno == ECONNRESET || fail_errno(error, "cannot reach the jail's init");
}

bool send_user(const Jail *jail, unsigned user, Error *error)
{
    return was_sent(send_with_fds(jail->control, (Text){(const char *)&user, sizeof user}, NULL, 0), error);
}

bool receive_user(const Inside *inside, unsigned *user, Error *error)
{
    return read_exactly(inside->control, user, sizeof *user) || fail_errno(error, "the jail's user did not come");
}

/* With a listener, the payload's start waits at the gate instead. */
bool jail_go_ahead(const Jail *jail, Error *error)
{
    return jail->handles[HANDLE_LISTENER] >= 0 || was_sent(send_with_fds(jail->control, text_of("!"), NULL, 0), error);
}

bool receive_go_ahead(const Inside *inside)
{
    return read_exactly(inside->control, &(char){0}, 1);
}

bool send_descriptor(const Jail *jail, int fd, Error *error)
{
    return was_sent(send_with_fds(jail->control, text_of("!"), &fd, 1), error);
}

int receive_descriptor(const Inside *inside)
{
    char nothing = 0;
    int fd = -1;
    return receive_with_fds(inside->control, &nothing, 1, &fd, 1) == 1 ? fd : -1;
}

static bool send_parcel(const Jail *jail, const Builder *parcel, Error *error)
{
    if (parcel->length <= MESSAGE_BYTES_MAX)
        return was_sent(send_with_fds(jail->control, builder_text(parcel), NULL, 0), error);
    SCOPED_FD file = memfd_create("parcel", MFD_CLOEXEC);
    if (file < 0 || !write_all(file, builder_text(parcel)) || lseek(file, 0, SEEK_SET) != 0)
        return fail_errno(error, "cannot write to the jail's init");
    return send_descriptor(jail, file, error);
}

static bool receive_parcel(const Inside *inside, Text *parcel)
{
    SCOPED_FD file = -1;
    char *message = arena_alloc_unset(inside->arena, MESSAGE_BYTES_MAX, 1);
    ssize_t length = receive_with_fds(inside->control, message, MESSAGE_BYTES_MAX, &file, 1);
    *parcel = (Text){message, (size_t)length};
    return length > 0 && (file < 0 || read_all(inside->arena, file, SIZE_MAX, parcel));
}

static void pack(Builder *parcel, const void *bytes, size_t size)
{
    builder_add(parcel, (Text){bytes, size});
}

static void unpack(Text *parcel, void *bytes, size_t size)
{
    memcpy(bytes, parcel->start, size);
    *parcel = text_after(*parcel, size);
}

/* A structure goes as it is, and then each string that it points to; NULL stays NULL. */
static void pack_string(Builder *parcel, const char *string)
{
    if (string)
        pack(parcel, string, strlen(string) + 1);
}

static void unpack_string(Text *parcel, const char **string)
{
    if (!*string)
        return;
    *string = parcel->start;
    *parcel = text_after(*parcel, strlen(*string) + 1);
}

bool send_plan(Arena *arena, const Jail *jail, const JailPlan *plan, Error *error)
{
    Builder parcel = {.arena = arena};
    pack(&parcel, plan, sizeof *plan);
    pack(&parcel, plan->mounts.items, plan->mounts.count * sizeof(Mount));
    pack_string(&parcel, plan->folder);
    pack_string(&parcel, plan->start);
    pack_string(&parcel, plan->scratch_folder);
    FOR_EACH (mount, plan->mounts) {
        pack_string(&parcel, mount->target);
        pack_string(&parcel, mount->source);
        builder_add(&parcel, mount->content);
    }
    return send_parcel(jail, &parcel, error);
}

bool receive_plan(Inside *inside, Error *error)
{
    Text parcel;
    if (!receive_parcel(inside, &parcel))
        return fail_errno(error, "the jail's plan did not come");
    JailPlan *plan = NEW(inside->arena, JailPlan);
    unpack(&parcel, plan, sizeof *plan);
    plan->mounts.items = arena_alloc(inside->arena, plan->mounts.count, sizeof(Mount));
    unpack(&parcel, plan->mounts.items, plan->mounts.count * sizeof(Mount));
    unpack_string(&parcel, &plan->folder);
    unpack_string(&parcel, &plan->start);
    unpack_string(&parcel, &plan->scratch_folder);
    FOR_EACH (mount, plan->mounts) {
        unpack_string(&parcel, &mount->target);
        unpack_string(&parcel, &mount->source);
        mount->content.start = parcel.start;
        parcel = text_after(parcel, mount->content.length);
    }
    inside->plan = plan;
    return true;
}

static void pack_list(Builder *parcel, StringList list)
{
    pack(parcel, &list.count, sizeof list.count);
    FOR_EACH (string, list)
        pack_string(parcel, *string);
}

static StringList unpack_list(Arena *arena, Text *parcel)
{
    StringList list = {0};
    unpack(parcel, &list.count, sizeof list.count);
    list.items = arena_alloc(arena, list.count + 1, sizeof *list.items);
    FOR_EACH (string, list) {
        *string = "";
        unpack_string(parcel, string);
    }
    return list;
}

bool send_command(Arena *arena, const Jail *jail, StringList argv, StringList environment, Error *error)
{
    Builder parcel = {.arena = arena};
    pack_list(&parcel, argv);
    pack_list(&parcel, environment);
    return send_parcel(jail, &parcel, error);
}

bool receive_command(const Inside *inside, StringList *argv, StringList *environment)
{
    Text parcel;
    if (!receive_parcel(inside, &parcel))
        return false;
    *argv = unpack_list(inside->arena, &parcel);
    *environment = unpack_list(inside->arena, &parcel);
    return true;
}
