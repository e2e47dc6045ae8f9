#include "cli/jsonl_session.h"

#include "base/fd.h"
#include "base/loop.h"
#include "base/process.h"
#include "session/live/client.h"

#include <unistd.h>

bool attachment_open(Attachment *attachment, RunOptions *options, Error *error)
{
    options->session.owner = getpid();
    attachment->socket = session_attach(options, error);
    options->session.must_exist = true;
    return attachment->socket >= 0;
}

void attachment_serve(Attachment *attachment, Pool *pool, Sink *records)
{
    if (queue_read(&attachment->unfinished, attachment->socket) <= 0) {
        fd_close(&attachment->socket);
        return;
    }
    pool_drain(pool);
    Text content = queue_content(&attachment->unfinished);
    const char *newline = memrchr(content.start, '\n', content.length);
    Text whole = text_between(content.start, newline ? newline + 1 : content.start);
    sink_add(records, whole);
    queue_drop(&attachment->unfinished, whole.length);
    queue_shrink(&attachment->unfinished);
}

static bool stop_own_session(const RunOptions *options)
{
    Error error;
    if (session_stop(options->state, options->session.name, options->session.owner, &error) ||
        error.code == ERROR_ABSENT)
        return true;
    warn_user("%s", error.message);
    return false;
}

/* Until the socket `done` is readable, and no more records are there. */
static void take_last_records(Attachment *attachment, Sink *records, int done)
{
    SCOPED_LOOP loop = NEW_LOOP;
    for (short is_done = 0; attachment->socket >= 0;) {
        short has_records = 0;
        loop_watch(&loop, done, POLLIN, &is_done);
        loop_watch(&loop, attachment->socket, POLLIN, &has_records);
        if (!loop_wait(&loop) || !has_records)
            return;
        attachment_serve(attachment, &(Pool){0}, records);
        /* A session that lives on may never fall silent. */
        if (is_done && sink_is_full(records) && poll(&(struct pollfd){attachment->socket}, 1, 0) == 0)
            return;
    }
}

/* A child waits for the end, as the records of the jobs that it ends may be more than the socket holds. */
bool attachment_close(Attachment *attachment, Front *front)
{
    SCOPED_FD done = -1;
    bool is_ended = true;
    if (attachment->socket >= 0) {
        ledger_close(&front->ledger);
        pid_t child = fork_connected(&done);
        if (child == 0)
            _exit(stop_own_session(front->options) ? 0 : EXIT_JAILEXEC_FAILED);
        if (child > 0)
            take_last_records(attachment, &front->records, done);
        is_ended = child > 0 ? await_child(child) == 0 : stop_own_session(front->options);
    }
    fd_close(&attachment->socket);
    queue_free(&attachment->unfinished);
    return is_ended;
}
