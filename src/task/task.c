#include "task/task.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/process.h"
#include "base/secrets.h"
#include "policy/task.h"
#include "task/keys.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct {
    Arena *arena;
    SettingList settings;
    Error *error;
} Setup;

static void set(Setup *setup, const char *flag, const char *value)
{
    LIST_ADD(setup->arena, &setup->settings, (Setting){field_of_flag(flag), value});
}

static void set_own(Setup *setup, const char *flag, const char *value)
{
    LIST_ADD(setup->arena, &setup->settings, (Setting){field_of_flag(flag), value, .is_own = true});
}

static const char *find_installed(Arena *arena, const char *name)
{
    StringList folders = callers_search_path(arena);
    if (strchr(name, '/'))
        return path_real(arena, name);
    FOR_EACH (folder, folders)
        if (access(path_resolve(arena, *folder, name), X_OK) == 0)
            return path_real(arena, path_resolve(arena, *folder, name));
    return NULL;
}

static const TaskAgent *choose_agent(Arena *arena, TaskAgents agents, const char *wanted, const char **program,
                                     Error *error)
{
    StringList names = {0};
    FOR_EACH (agent, agents) {
        LIST_ADD(arena, &names, agent->name);
        if (wanted && strcasecmp(wanted, agent->name) != 0)
            continue;
        if ((*program = find_installed(arena, agent->argv.items[0])))
            return agent;
        if (wanted) {
            error_set(error, "the agent %s is not installed: %s is not on the PATH", agent->name, agent->argv.items[0]);
            return NULL;
        }
    }
    if (wanted)
        error_set(error, "there is no agent '%.100s'; the agents are %s", wanted, list_join(arena, names, ", "));
    else
        error_set(error, "no agent is installed; install one of %s, or describe another in a policy's [task NAME]",
                  list_join(arena, names, ", "));
    return NULL;
}

/* A program from npm needs the packages beside it. */
static void show_program(Setup *setup, const char *program, const Policy *policy)
{
    static const char packages[] = "/node_modules/";
    const char *top = strstr(program, packages);
    if (policy->image || !path_within(program, "/usr"))
        set_own(setup, "ro",
                top ? text_copy(setup->arena, text_between(program, top + strlen(packages) - 1)) : program);
}

/* A level only takes away from what the operator's policy gives, but for the way to the model. */
static void set_level(Setup *setup, unsigned level, const Policy *ceiling)
{
    bool is_public = level >= LEVEL_FETCHES && ceiling->network == NETWORK_PUBLIC;
    set(setup, "network", NETWORK_MODE_NAMES[is_public ? NETWORK_PUBLIC : NETWORK_ALLOWLIST]);
    set(setup, "workspace-mode",
        WORKSPACE_MODE_NAMES[level == LEVEL_READS || ceiling->workspace_mode < WORKSPACE_COW ? WORKSPACE_RO
                                                                                             : WORKSPACE_COW]);
    if (level == LEVEL_READS) {
        set(setup, "rw", "");
        set(setup, "lend-socket", "");
    }
}

static bool put_files(Arena *arena, const Task *task, const Sandbox *sandbox, Error *error)
{
    FOR_EACH (given, task->files) {
        const char *path = inner_path(arena, given->path, error);
        if (!path)
            return false;
        SCOPED_FD file =
            create_beneath(arena, sandbox->host.root, given->is_folder ? arena_format(arena, "%s/", path) : path,
                           given->is_executable);
        if (file < 0 || !write_all(file, given->content))
            return errno == EEXIST ? fail(error, "two files have the path '%.200s'", path)
                                   : fail_errno(error, "cannot put '%.200s' in the sandbox", path);
    }
    return true;
}

static bool make_sandbox(Setup *setup, const Task *task, const char *state)
{
    SCOPED_CLIENT client = CLIENT_CLOSED;
    if (!state)
        return fail(setup->error, "there is no state folder; set HOME, or name one with --state");
    const char *workspace = sandbox_own_workspace(setup->arena, state, task->sandbox);
    set_own(setup, "workspace", workspace);
    return client_open(setup->arena, &(SandboxRequest){state, task->sandbox, workspace, .cancellation = -1},
                       (SandboxNeeds){0}, &client, setup->error) &&
           put_files(setup->arena, task, &client.sandbox, setup->error);
}

/* On stdin, a description can be of any length and start with a dash. */
static void make_request(Arena *arena, const Task *task, const TaskAgent *agent, const char *program, Request *request)
{
    request->is_program = true;
    request->justification = task->description;
    request->input_text = text_of(list_contains(agent->argv, TASK_PLACEHOLDER) ? "" : task->description);
    FOR_EACH (word, agent->argv)
        LIST_ADD(arena, &request->argv,
                 word == agent->argv.items        ? program
                 : equal(*word, TASK_PLACEHOLDER) ? task->description
                                                  : *word);
    if (task->timeout)
        LIST_ADD(arena, &request->settings, (Setting){field_of_flag("timeout"), task->timeout});
}

bool blank_task_keys(Arena *arena, const PolicySources *sources, Error *error)
{
    TaskAgents agents = {0};
    if (!task_agents(arena, sources, &agents, error))
        return false;
    FOR_EACH (agent, agents) {
        FOR_EACH (line, agent->keys) {
            const char *key = nonempty_variable(list_split(arena, *line, " \t").items[0]);
            if (key && strlen(key) >= SECRET_BYTES_MIN && strlen(key) <= SECRET_BYTES_MAX && !secrets_add(key))
                return fail(error, "there are too many secrets");
        }
    }
    return true;
}

bool task_prepare(Arena *arena, Task *task, RunOptions *options, Request *request, Error *error)
{
    TaskAgents agents = {0};
    Policy ceiling;
    const char *program = NULL;
    if (!text_trim(text_of(task->description)).length)
        return fail(error, "the task's description is empty");
    options->sources.profile = "task";
    if (!task_agents(arena, &options->sources, &agents, error))
        return false;
    const TaskAgent *agent = choose_agent(arena, agents, task->agent, &program, error);
    if (!agent)
        return false;
    options->sources.task = agent->name;
    Setup setup = {arena, {agent->settings.items, agent->settings.count, agent->settings.count}, error};
    FOR_EACH (flag, options->sources.flags)
        LIST_ADD(arena, &setup.settings, *flag);
    options->sources.flags = setup.settings;
    if (!policy_load_for(arena, &options->sources, options->agent, &ceiling, error))
        return false;
    show_program(&setup, program, &ceiling);
    set_level(&setup, task->level, &ceiling);
    if (!pass_keys(arena, agent, &ceiling, &setup.settings, error) ||
        !make_sandbox(&setup, task, state_folder(arena, options->state)))
        return false;
    task->agent = agent->name;
    options->sources.flags = setup.settings;
    options->sandbox = task->sandbox;
    options->applies = false;
    options->start = NULL;
    options->is_audit_only = options->is_audit_only || task->level == LEVEL_UNCHECKED;
    make_request(arena, task, agent, program, request);
    return true;
}
