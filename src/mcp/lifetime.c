#include "mcp/lifetime.h"

#include "base/fd.h"
#include "session/live/client.h"
#include "task/task.h"

static const char *where_changes_are(Arena *arena, const char *name)
{
    return arena_format(arena,
                        "changes to the workspace are kept in this session's own sandbox, which calls without its "
                        "session_id do not share; they reach the real folder when the user runs 'jailexec sandbox "
                        "apply %s'",
                        name);
}

json_t *start_session(Arena *arena, const Front *front, int control, Error *error)
{
    SCOPED_FD attachment = session_attach(front->options, error);
    if (attachment < 0)
        return NULL;
    if (!send_with_fds(control, text_of("."), &attachment, 1) || !read_exactly(control, &(char){0}, 1)) {
        error_set(error, "cannot hand the session to the server");
        return NULL;
    }
    bool has_layer = front->own->policy.workspace_mode == WORKSPACE_COW;
    return pack("{ss ss*}", "status", "ok", "hint",
                has_layer ? where_changes_are(arena, front->options->session.name) : NULL);
}

bool end_session(const Front *front, Error *error)
{
    const SessionOptions *session = &front->options->session;
    return session_stop(front->own->state, session->name, session->owner, error) || error->code == ERROR_ABSENT;
}

json_t *stop_session(Arena *arena, const Front *front, Error *error)
{
    const char *name = front->options->session.name;
    if (!end_session(front, error))
        return NULL;
    bool is_removed = drop_if_unchanged(front->own->state, name);
    return pack("{sb ss*}", "removed", is_removed, "hint", is_removed ? NULL : where_changes_are(arena, name));
}
