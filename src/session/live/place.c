#include "session/live/place.h"

#include "audit/record/seal.h"
#include "base/fd.h"
#include "base/path.h"
#include "store/sandbox.h"

#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#define SESSIONS "sessions"
#define LOCK_ENDING ".lock"
#define SOCKET_ENDING ".socket"

enum { SOCKET_DIGITS = 32 };

bool place_open(Arena *arena, const char *state, const char *name, bool may_create, SessionPlace *place, Error *error)
{
    struct stat status;
    /* A socket's path is short, and a name may be long. */
    *place = (SessionPlace){-1, name, arena_format(arena, "%s" LOCK_ENDING, name),
                            arena_format(arena, "%.*s" SOCKET_ENDING, SOCKET_DIGITS, sha256_of(arena, text_of(name)))};
    if (!sandbox_name_is_valid(name, error))
        return fail(error,
                    "'%.120s' cannot name a session; use up to 100 letters, digits, '_', '.' and '-', with a "
                    "letter or digit first",
                    name);
    if (!state)
        return fail(error, "there is no state folder; set HOME, or name one with --state");
    const char *path = arena_format(arena, "%s/" SESSIONS, state);
    place->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (place->folder < 0 && errno == ENOENT && !may_create)
        return fail_as(error, ERROR_ABSENT, "there is no session '%s'; 'jailexec session list' has those that live",
                       name);
    if (place->folder < 0 && errno == ENOENT && make_private_folders(arena, path))
        place->folder = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (place->folder < 0 || fstat(place->folder, &status) != 0)
        return fail_errno(error, "cannot use %s", path);
    return (status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH))) ||
           fail(error, "%s must be yours alone; use chmod 700, or another --state", path);
}

bool is_session_socket(Arena *arena, const char *path)
{
    const char *name = path_name(path);
    return strspn(name, "0123456789abcdef") == SOCKET_DIGITS && equal(name + SOCKET_DIGITS, SOCKET_ENDING) &&
           equal(path_name(path_parent(arena, path)), SESSIONS);
}

void place_close(SessionPlace *place)
{
    fd_close(&place->folder);
}

StringList place_names(Arena *arena, const char *state)
{
    StringList files = folder_names(arena, arena_format(arena, "%s/" SESSIONS, state));
    StringList names = {0};
    FOR_EACH (file, files) {
        if (!ends_with(*file, LOCK_ENDING))
            continue;
        const char *name = arena_copy(arena, *file, strlen(*file) - strlen(LOCK_ENDING));
        size_t index = LIST_ADD(arena, &names, name);
        for (; index && strcmp(names.items[index - 1], name) > 0; index--)
            names.items[index] = names.items[index - 1];
        names.items[index] = name;
    }
    return names;
}

/* A server removes its lock before it lets go of it, so a lock on a file that has no name is worth nothing. */
int place_lock(const SessionPlace *place)
{
    struct stat status;
    SCOPED_FD lock = openat(place->folder, place->lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (lock < 0 || fcntl(lock, F_SETLK, &(struct flock){.l_type = F_WRLCK}) != 0 || fstat(lock, &status) != 0)
        return -1;
    errno = EAGAIN;
    return status.st_nlink ? fd_take(&lock) : -1;
}

static struct sockaddr_un address_of(const SessionPlace *place)
{
    struct sockaddr_un address = {AF_UNIX};
    (void)snprintf(address.sun_path, sizeof address.sun_path, "%s/%s", fd_path(place->folder).path, place->socket);
    return address;
}

int place_listen(const SessionPlace *place)
{
    struct sockaddr_un address = address_of(place);
    SCOPED_FD listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    return listener >= 0 && (unlinkat(place->folder, place->socket, 0) == 0 || errno == ENOENT) &&
                   bind(listener, (struct sockaddr *)&address, sizeof address) == 0 &&
                   fchmodat(place->folder, place->socket, 0600, 0) == 0 && listen(listener, SOMAXCONN) == 0
               ? fd_take(&listener)
               : -1;
}

int place_connect(const SessionPlace *place)
{
    struct sockaddr_un address = address_of(place);
    SCOPED_FD server = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (server < 0 || connect(server, (struct sockaddr *)&address, sizeof address) != 0)
        return -1;
    errno = EPERM;
    return is_own_user(server) ? fd_take(&server) : -1;
}

pid_t place_holder(const SessionPlace *place)
{
    struct flock holder = {.l_type = F_WRLCK};
    SCOPED_FD lock = openat(place->folder, place->lock, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (lock < 0 || fcntl(lock, F_GETLK, &holder) != 0)
        return errno == ENOENT ? 0 : -1;
    return holder.l_type == F_UNLCK ? 0 : holder.l_pid > 0 ? holder.l_pid : -1;
}

/* What stays is harmless, and the next server of that name replaces it. */
void place_remove(const SessionPlace *place)
{
    (void)unlinkat(place->folder, place->socket, 0);
    (void)unlinkat(place->folder, place->lock, 0);
}

bool is_own_user(int socket)
{
    struct ucred peer;
    socklen_t size = sizeof peer;
    return getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
}

/* The first object is the program, to which the linker has added a hash of all of it. */
static int find_build_id(struct dl_phdr_info *program, size_t size, void *id)
{
    (void)size;
    for (const ElfW(Phdr) *segment = program->dlpi_phdr; segment < program->dlpi_phdr + program->dlpi_phnum;
         segment++) {
        const char *notes = (const char *)(program->dlpi_addr + segment->p_vaddr); // NOLINT(performance-no-int-to-ptr)
        for (size_t at = 0; segment->p_type == PT_NOTE && at < segment->p_memsz;) {
            const ElfW(Nhdr) *note = (const void *)(notes + at);
            size_t content = at + sizeof *note + (note->n_namesz + 3UL) / 4 * 4;
            if (note->n_type == NT_GNU_BUILD_ID && note->n_descsz >= sizeof(uint64_t))
                memcpy(id, notes + content, sizeof(uint64_t));
            at = content + (note->n_descsz + 3UL) / 4 * 4;
        }
    }
    return 1;
}

Banner own_banner(void)
{
    Banner banner = {{0}};
    uint64_t id = 0;
    (void)dl_iterate_phdr(find_build_id, &id);
    (void)snprintf(banner.text, sizeof banner.text, JAILEXEC_VERSION " (build %016llx)", (unsigned long long)id);
    return banner;
}
