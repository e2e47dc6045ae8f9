#include "cli/hook_session.h"

#include "audit/record/seal.h"
#include "base/fd.h"
#include "base/path.h"
#include "cli/hook_claude.h"
#include "cli/hook_line.h"
#include "cli/hook_options.h"
#include "session/live/client.h"
#include "session/live/place.h"
#include "session/live/terms.h"
#include "store/sandbox.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#define HISTORIES "conversations"

const char *conversation_name(Arena *arena, const HookClient *client, const HookCall *call)
{
    return arena_format(arena, "%s-%.16s", client->name,
                        sha256_of(arena, text_of(call->conversation ? call->conversation : "")));
}

static bool is_claudes(const Options *options)
{
    return starts_with(options->conversation, "claude-code-");
}

/* A long command is in the same session as the others, and a session of another build could not be spoken to. */
static const char *session_name(Arena *arena, const char *conversation, StringList terms)
{
    Builder all = {.arena = arena};
    builder_add_string(&all, own_banner().text);
    FOR_EACH (term, terms)
        if (!equal(*term, "--timeout=" LONG_TIMEOUT))
            builder_format(&all, "\n%s", *term);
    return arena_format(arena, "%s-%.8s", conversation, sha256_of(arena, builder_text(&all)));
}

/* A command can only lower the session's timeout. So the session gets the long one, and this command asks for less. */
static void make_room_for_long_commands(Arena *arena, const Options *options, const Policy *policy, RunOptions *run)
{
    if (is_timeout_chosen(options, policy))
        return;
    run->sources.flags = (SettingList){0};
    FOR_EACH (flag, options->run.sources.flags)
        LIST_ADD(arena, &run->sources.flags, *flag);
    LIST_ADD(arena, &run->sources.flags, (Setting){field_of_flag("timeout"), LONG_TIMEOUT});
    LIST_ADD(arena, &run->session.terms, arena_format(arena, "--timeout=%.3f", policy->limits.timeout));
}

/* The file is empty until the conversation has had a session. Its lock makes commands that overlap take turns. */
static int lock_history(Arena *arena, const Options *options, Error *error)
{
    const char *state = state_folder(arena, options->run.state);
    if (!state) {
        error_set(error, "there is no state folder; set HOME, or name one with --state");
        return -1;
    }
    const char *folder = path_resolve(arena, state, HISTORIES);
    const char *path = path_resolve(arena, folder, options->conversation);
    SCOPED_FD file = make_private_folders(arena, folder) ? open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (file >= 0 && lock_or_cancel(file, -1))
        return fd_take(&file);
    error_set_errno(error, "cannot use %s", folder);
    return -1;
}

/* A session that the operator has named can fall behind the policy file, and the model could not stop it. */
static bool replace_session(Arena *arena, const RunOptions *run, const char *workspace, Error *error)
{
    const char *its = session_workspace(arena, run->state, run->session.name);
    return its && workspace && equal(its, workspace) && session_stop(run->state, run->session.name, 0, error) &&
           session_open(run, error);
}

static const char *workspace_of(Arena *arena, const Options *options)
{
    const char *workspace = ".";
    FOR_EACH (flag, options->run.sources.flags)
        workspace = flag->field == field_of_flag("workspace") ? flag->value : workspace;
    return path_real(arena, workspace);
}

static bool open_session(Arena *arena, const Options *options, RunOptions run, Error *error)
{
    struct stat status;
    SCOPED_FD history = lock_history(arena, options, error);
    if (history < 0)
        return false;
    bool is_new = !session_lives(&run);
    run.start = NULL;
    if (!session_open(&run, error)) {
        if (error->code != ERROR_MISMATCH || !replace_session(arena, &run, workspace_of(arena, options), error))
            return false;
        is_new = true;
    }
    if (is_new && fstat(history, &status) == 0 && status.st_size)
        warn_user("this is a new session, as the earlier one has ended or its policy has changed; the shell's "
                  "variables, /tmp and background processes of earlier commands are not here");
    /* If this fails, it costs only that warning. */
    (void)write_all(history, text_of("\n"));
    if (is_new)
        remove_old_files(arena, path_resolve(arena, state_folder(arena, run.state), HISTORIES));
    return true;
}

static bool choose_session(Arena *arena, const Options *options, RunOptions *run, Error *error)
{
    Policy policy;
    if (!sandbox_name_is_valid(options->conversation, error) ||
        !policy_load_for(arena, &run->sources, run->agent, &policy, error))
        return false;
    run->session.terms = terms_of_options(arena, options->given, options->given_values, &run->sources);
    if (!run->session.name) {
        run->session.name = session_name(arena, options->conversation, run->session.terms);
        run->session.owner = is_claudes(options) ? claude_process() : 0;
    }
    make_room_for_long_commands(arena, options, &policy, run);
    return true;
}

void join_conversation(Arena *arena, Options *options)
{
    Error error;
    RunOptions run = options->run;
    if (choose_session(arena, options, &run, &error) && open_session(arena, options, run, &error)) {
        options->run = run;
        return;
    }
    options->run.session = (SessionOptions){0};
    warn_user(
        "this command gets a jail of its own, so its cd, variables, /tmp and background processes do not last: %s",
        error.message);
}

void follow_cd(Arena *arena, const Options *options, const char *folder)
{
    const char *workspace = workspace_of(arena, options);
    const char *file = options->is_prefixed ? options->folder_file : read_parents_line(arena).folder_file;
    if (is_claudes(options) && has_relative_search_path())
        warn_user("cd does not last, as PATH has a relative entry; repeat it in each command");
    else if (is_claudes(options) && file && workspace)
        move_claude(arena, file, workspace, folder);
}

bool stop_conversation(Arena *arena, const char *state, const char *conversation, Error *error)
{
    StringList names = session_names(arena, state);
    bool are_stopped = true;
    Error problem;
    FOR_EACH (name, names) {
        if (starts_with(*name, arena_format(arena, "%s-", conversation)) && !session_stop(state, *name, 0, &problem) &&
            problem.code != ERROR_ABSENT) {
            are_stopped = false;
            *error = problem;
        }
    }
    return are_stopped;
}
