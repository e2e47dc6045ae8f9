#include "store/mark.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

enum { LIFE_BYTE, TURN_BYTE };
enum { PAUSE_MILLISECONDS = 5 };

static const char *path_of(Arena *arena, const Sandbox *sandbox)
{
    return arena_format(arena, "%s/.%s.session", path_parent(arena, sandbox->path), sandbox->name);
}

static bool set_lock(const Sandbox *sandbox, short type, off_t byte)
{
    return fcntl(sandbox->mark, F_SETLK, &(struct flock){.l_type = type, .l_start = byte, .l_len = 1}) == 0;
}

bool mark_create(Sandbox *sandbox, const char *session, Error *error)
{
    const char *path = path_of(sandbox->arena, sandbox);
    sandbox->mark = open(path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    return (sandbox->mark >= 0 && write_all(sandbox->mark, text_of(session)) &&
            set_lock(sandbox, F_WRLCK, LIFE_BYTE)) ||
           fail_errno(error, "cannot write %s", path);
}

bool mark_open(Sandbox *sandbox)
{
    SCOPED_ARENA arena = {0};
    fd_close(&sandbox->mark);
    sandbox->mark = open(path_of(&arena, sandbox), O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    return sandbox->mark >= 0;
}

const char *mark_session(const Sandbox *sandbox)
{
    char name[SANDBOX_NAME_MAX];
    struct flock life = {.l_type = F_WRLCK, .l_start = LIFE_BYTE, .l_len = 1};
    ssize_t length = fcntl(sandbox->mark, F_GETLK, &life) == 0 && life.l_type != F_UNLCK
                         ? pread(sandbox->mark, name, sizeof name, 0)
                         : 0;
    return length > 0 ? arena_copy(sandbox->arena, name, (size_t)length) : NULL;
}

bool mark_take_turn(const Sandbox *sandbox, double patience, int cancellation)
{
    for (double start = monotonic_now(); !set_lock(sandbox, F_WRLCK, TURN_BYTE);) {
        if (errno != EAGAIN || monotonic_now() - start >= patience)
            return false;
        errno = ECANCELED;
        if (poll(&(struct pollfd){cancellation, POLLIN}, 1, PAUSE_MILLISECONDS) != 0)
            return false;
    }
    return true;
}

/* Giving up a lock that is held cannot fail. */
void mark_end_turn(const Sandbox *sandbox)
{
    (void)set_lock(sandbox, F_UNLCK, TURN_BYTE);
}

bool mark_remove(Sandbox *sandbox, double patience, int cancellation)
{
    bool is_removed = set_lock(sandbox, F_UNLCK, LIFE_BYTE) && mark_take_turn(sandbox, patience, cancellation) &&
                      unlink(path_of(sandbox->arena, sandbox)) == 0;
    fd_close(&sandbox->mark);
    return is_removed;
}
