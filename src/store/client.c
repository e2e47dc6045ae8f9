#include "store/client.h"

#include "policy/found.h"
#include "store/commands.h"
#include "store/facts.h"
#include "store/run.h"

#include <assert.h>
#include <fcntl.h>
#include <unistd.h>

typedef struct {
    SandboxEntry entry;
    const char *trouble;
} Opening;

static Sandbox served = {.own = {.root = -1}, .host = {.root = -1}, .mark = -1};
static const char *served_state;

Sandbox *served_sandbox(void)
{
    assert(served.own.root >= 0);
    return &served;
}

Map *served_ignored(void)
{
    static Map ignored;
    return &ignored;
}

static void code_entry(Codec *codec, void *call)
{
    SandboxEntry *entry = &((Opening *)call)->entry;
    code_string(codec, &entry->state);
    code_string(codec, &entry->name);
    code_string(codec, &entry->workspace);
    code_bool(codec, &entry->is_new);
    code_bool(codec, &entry->has_moved);
    code_bool(codec, &entry->mends);
    code_bool(codec, &entry->has_session);
}

static void code_trouble(Codec *codec, void *call)
{
    code_optional_string(codec, &((Opening *)call)->trouble);
}

static bool serve_open(Arena *arena, void *call, Error *error)
{
    Opening *opening = call;
    bool is_open = sandbox_enter(arena, &opening->entry, &served, error);
    served_state = opening->entry.state;
    opening->trouble = served.trouble;
    return is_open;
}
FILES_JOB(OPEN, Opening, serve_open, code_entry, code_trouble);

static bool serve_close(Arena *arena, void *call, Error *error)
{
    (void)arena, (void)call, (void)error;
    sandbox_close(&served);
    return true;
}
FILES_JOB(CLOSE, char, serve_close, code_nothing, code_nothing);

static void code_command(Codec *codec, void *call)
{
    SandboxCommand *command = call;
    CODE_ENUM(codec, command->action, SANDBOX_FORK);
    code_strings(codec, &command->selection.paths);
    code_strings(codec, &command->selection.policies);
    code_bool(codec, &command->selection.includes_hooks);
    code_bool(codec, &command->selection.is_forced);
    code_bool(codec, &command->only_counts);
    code_optional_string(codec, &command->fork);
}

static void code_command_results(Codec *codec, void *call)
{
    SandboxCommand *command = call;
    code_file_changes(codec, &command->done.changes);
    code_strings(codec, &command->done.warnings);
    code_strings(codec, &command->done.conflicts);
    code_file_changes(codec, &command->contents.pending);
    CODE_INTEGER(codec, command->contents.applies);
    CODE_INTEGER(codec, command->contents.replaced);
    code_bool(codec, &command->contents.has_kept);
    code_bool(codec, &command->contents.has_system);
    CODE_INTEGER(codec, command->bytes);
    code_bool(codec, &command->is_emptied);
}

static bool serve_command(Arena *arena, void *call, Error *error)
{
    SandboxCommand *command = call;
    (void)arena;
    command->selection.ignored = *served_ignored();
    return carry_out_command(served_sandbox(), served_state, command, error);
}
FILES_JOB(COMMAND, SandboxCommand, serve_command, code_command, code_command_results);

/*
 * Mending an interrupted apply writes to the workspace. The role must not be able to ask for that right, so this mark
 * lies beside the sandbox, out of its reach. It is there from before an apply or an undo until that is known whole.
 */
static const char *applying_mark(const SandboxClient *client)
{
    return arena_format(client->sandbox.arena, "%s/sandboxes/.%s.applying", client->state, client->sandbox.name);
}

/* The role can write to `about`, and so could choose the workspace that a later role is given. */
static void check_about(const SandboxClient *client, const Sandbox *expected)
{
    Sandbox found = *expected;
    Error error;
    if (client->only_reads || !sandbox_read_about(&found, &error) ||
        (found.layout >= client->recorded.layout &&
         (equal(found.workspace, expected->workspace) || equal(found.workspace, client->recorded.workspace))))
        return;
    warn_user("the process that works on files has tampered with %s/about", expected->path);
    if (!sandbox_write_about(expected, &error) && unlinkat(expected->own.root, "about", 0) != 0)
        warn_user("%s; drop that sandbox", error.message);
}

static void stop(SandboxClient *client)
{
    Error error;
    if (client->files.is_running && !client_call(client, CLOSE, &(char){0}, &error))
        warn_user("%s", error.message);
    files_stop(&client->files);
    if (client->state)
        check_about(client, &client->sandbox);
}

bool client_restart(SandboxClient *client, SandboxNeeds needs, Error *error)
{
    Sandbox *sandbox = &client->sandbox;
    Arena *arena = sandbox->arena;
    bool mends = !client->has_joined;
    bool may_be_interrupted = mends && (sandbox->layout < SANDBOX_LAYOUT || access(applying_mark(client), F_OK) == 0);
    client->changes_workspace = needs.changes_workspace || may_be_interrupted;
    FilesStart start = {{.writable = list_from(needs.writable, 0),
                         .sees_names = needs.follows_guards,
                         .moves_across = client->changes_workspace || needs.writable.count,
                         .ignores_modes = !client->changes_workspace},
                        sandbox->workspace,
                        .keeps_all_groups = client->changes_workspace};
    LIST_ADD(arena, client->only_reads ? &start.reach.readable : &start.reach.writable, sandbox->path);
    if (*sandbox->workspace)
        LIST_ADD(arena, client->changes_workspace ? &start.reach.writable : &start.reach.readable, sandbox->workspace);
    if (client->files.is_running)
        stop(client);
    /* On a full disk there may be no room for the mark. Then only an apply or an undo mends an interrupted one. */
    if (client->changes_workspace && !client->is_new)
        (void)mknod(applying_mark(client), S_IFREG | 0600, 0);
    Opening opening = {
        {client->state, sandbox->name, sandbox->workspace, client->is_new, client->has_moved, mends, sandbox->session}};
    if (!files_start(&client->files, start, error) || !client_call(client, OPEN, &opening, error))
        return false;
    client->is_new = client->has_moved = false;
    sandbox->trouble = opening.trouble;
    sandbox_open_workspace(sandbox);
    client_refresh(client);
    /* A payload's files are not to be read by a role with more rights than the job needs. */
    if (may_be_interrupted && !needs.changes_workspace && !sandbox->trouble && unlink(applying_mark(client)) == 0 &&
        sandbox->layout == SANDBOX_LAYOUT)
        return client_restart(client, needs, error);
    return true;
}

bool client_open(Arena *arena, const SandboxRequest *request, SandboxNeeds needs, SandboxClient *client, Error *error)
{
    Sandbox *sandbox = &client->sandbox;
    assert(!client->files.is_running);
    *client = (SandboxClient){0};
    if (!sandbox_lock(arena, request, sandbox, error))
        return false;
    if (!sandbox_read_about(sandbox, error)) {
        if (error->code != ERROR_ABSENT || !request->workspace)
            return false;
        client->is_new = true;
        sandbox->workspace = request->workspace;
        sandbox->layout = SANDBOX_LAYOUT;
    }
    client->recorded = *sandbox;
    facts_load(sandbox);
    if (!client->is_new && !sandbox->session && !sandbox_follow_workspace(sandbox, request, &client->has_moved, error))
        return false;
    client->state = request->state;
    return client_restart(client, needs, error);
}

bool client_join(Arena *arena, const char *state, const char *name, int lent, SandboxClient *client, Error *error)
{
    Sandbox *sandbox = &client->sandbox;
    *client = (SandboxClient){.has_joined = true, .only_reads = lent < 0};
    if (!sandbox_join(arena, state, name, lent, sandbox, error))
        return false;
    client->state = state;
    client->recorded = *sandbox;
    return true;
}

void client_refresh(SandboxClient *client)
{
    Sandbox *sandbox = &client->sandbox;
    Sandbox now = *sandbox;
    Error absent;
    if (!sandbox_read_about(&now, &absent))
        return;
    sandbox->is_copy = now.is_copy;
    sandbox->layout = now.layout > sandbox->layout ? now.layout : sandbox->layout;
    facts_load(sandbox);
    (void)find_run(sandbox);
}

bool client_call(SandboxClient *client, const FilesJob *job, void *call, Error *error)
{
    return files_call(&client->files, job, client->sandbox.arena, call, error);
}

void client_close(SandboxClient *client)
{
    stop(client);
    sandbox_close(&client->sandbox);
    client->state = NULL;
}

static StringList policy_routes(Arena *arena)
{
    StringList paths = {0};
    PolicyPlaces places = policy_places(arena);
    FOR_EACH (place, places) {
        list_extend(arena, &paths, place->links);
        LIST_ADD(arena, &paths, place->target);
    }
    return paths;
}

bool client_command(SandboxClient *client, SandboxCommand *command, Error *error)
{
    bool changes_workspace = command->action == SANDBOX_APPLY || command->action == SANDBOX_UNDO;
    assert(client->changes_workspace || !changes_workspace);
    command->selection.policies = policy_routes(client->sandbox.arena);
    if (!client_call(client, COMMAND, command, error))
        return false;
    /* A mark that stays only costs the next command a second start of the role. */
    if (changes_workspace || command->is_emptied)
        (void)unlink(applying_mark(client));
    return !command->is_emptied || rmdir(client->sandbox.path) == 0 ||
           fail_errno(error, "cannot remove %s", client->sandbox.path);
}

bool client_do(SandboxClient *client, SandboxAction action, Error *error)
{
    return client_command(client, &(SandboxCommand){action}, error);
}

bool client_fork(SandboxClient *client, const char *name, Error *error)
{
    SCOPED_SANDBOX fork = SANDBOX_CLOSED;
    Sandbox *sandbox = &client->sandbox;
    SandboxRequest request = {client->state, name, sandbox->workspace, .cancellation = -1};
    if (!sandbox_is_sound(sandbox, error))
        return false;
    bool is_locked = sandbox_lock(sandbox->arena, &request, &fork, error);
    if (fork.own.root >= 0 && faccessat(fork.own.root, "about", F_OK, 0) == 0)
        return fail(error, "there is a sandbox '%s' already; choose another name, or drop that one", name);
    if (!is_locked)
        return false;
    bool is_filled = client_restart(client, (SandboxNeeds){.writable = {&fork.path, 1}}, error) &&
                     client_command(client, &(SandboxCommand){SANDBOX_FORK, .fork = name}, error);
    stop(client);
    fork.workspace = workspace_of_fork(sandbox, client->state, name);
    fork.is_copy = sandbox->is_copy;
    check_about(client, &fork);
    /* The role has emptied it, if it could. */
    if (!is_filled)
        (void)rmdir(fork.path);
    return is_filled;
}

bool client_drop(Arena *arena, const SandboxRequest *request, SandboxCommand *command, SandboxClient *client,
                 Error *error)
{
    if (client_open(arena, request, (SandboxNeeds){0}, client, error))
        return client_command(client, command, error);
    if (error->code != ERROR_ABSENT || client->sandbox.own.root < 0 || client->state)
        return false;
    /* A folder without `about` is what an interrupted drop left. Making it a new sandbox empties it. */
    client->state = request->state;
    client->is_new = true;
    client->sandbox.layout = SANDBOX_LAYOUT;
    client->recorded = client->sandbox;
    return client_restart(client, (SandboxNeeds){0}, error) && client_do(client, SANDBOX_REMOVE, error);
}
