#include "gate/changes.h"

#include "base/fd.h"
#include "base/units.h"
#include "model/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <unistd.h>

#define PAUSE_SECONDS 0.03
#define RETRY_SECONDS 0.1

/* A change that the server has not heard of would pass for the user's. */
static void send_mark(const Changes *changes, char mark)
{
    if (!write_all(changes->server, (Text){&mark, 1}) && errno != EPIPE)
        _exit(EXIT_JAILEXEC_FAILED);
}

void changes_begin(Changes *changes)
{
    if (changes->server >= 0 && !changes->has_begun)
        send_mark(changes, CHANGES_BEGIN);
    changes->has_begun = changes->server >= 0;
    changes->due = monotonic_now() + PAUSE_SECONDS;
}

/* Time proves nothing, as a payload can starve its own thread. One that sleeps or has gone has made its call. */
static bool may_be_in_call(pid_t thread)
{
    SCOPED_ARENA arena = {0};
    Text status;
    if (!read_file(&arena, AT_FDCWD, arena_format(&arena, "%s%d/stat", proc_folder(), thread), 4 * KIB, &status))
        return errno != ENOENT && errno != ESRCH;
    const char *name_end = strrchr(status.start, ')');
    return !name_end || starts_with(name_end, ") R") || starts_with(name_end, ") D");
}

static void drop_finished(Changes *changes)
{
    for (size_t index = changes->count; index--;)
        if (!may_be_in_call(changes->threads[index]))
            changes->threads[index] = changes->threads[--changes->count];
}

static bool can_change_files(const Caller *caller)
{
    CallKind kind = caller->call->kind;
    if (kind == CALL_OPEN)
        return caller_open_flags(caller) & (O_ACCMODE | O_CREAT | O_TRUNC);
    return kind == CALL_MAKE || kind == CALL_LINK || kind == CALL_RENAME || kind == CALL_UNLINK ||
           kind == CALL_REMOVE_FOLDER || kind == CALL_SET_MODE || kind == CALL_SET_LENGTH || kind == CALL_BIND;
}

void changes_note(Changes *changes, const Caller *caller)
{
    if (!changes || changes->server < 0 || !can_change_files(caller))
        return;
    changes_begin(changes);
    for (size_t index = 0; index < changes->count; index++)
        if (changes->threads[index] == caller->thread)
            return;
    if (changes->count == CHANGING_THREADS_MAX && !changes->has_lost_count)
        drop_finished(changes);
    if (changes->count == CHANGING_THREADS_MAX)
        changes->has_lost_count = true;
    else
        changes->threads[changes->count++] = caller->thread;
}

double changes_due(const Changes *changes)
{
    return changes && changes->has_begun && !changes->has_lost_count ? changes->due : INFINITY;
}

void changes_try_to_end(Changes *changes)
{
    if (!changes || monotonic_now() < changes_due(changes))
        return;
    drop_finished(changes);
    changes->due = monotonic_now() + RETRY_SECONDS;
    changes->has_begun = changes->count;
    if (!changes->has_begun)
        send_mark(changes, CHANGES_END);
}
