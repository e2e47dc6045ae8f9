#include "session/front.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/secrets.h"
#include "plan/found_policies.h"
#include "plan/image.h"
#include "plan/layout.h"
#include "plan/plan.h"
#include "policy/lock.h"
#include "session/credentials.h"
#include "session/image.h"
#include "session/lending.h"
#include "session/storage.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *callers_home(Arena *arena)
{
    const char *home = getenv("HOME");
    if (!home || *home != '/')
        return JAIL_HOME;
    const char *real = path_real(arena, home);
    home = real ? real : path_resolve(arena, "/", home);
    return equal(home, "/") ? JAIL_HOME : home;
}

/* Links are followed in as much of the path as exists. */
static const char *real_as_far_as_possible(Arena *arena, const char *path)
{
    const char *real = path_real(arena, path);
    return real || equal(path, "/")
               ? real
               : path_resolve(arena, real_as_far_as_possible(arena, path_parent(arena, path)), path_name(path));
}

const char *state_folder(Arena *arena, const char *given)
{
    const char *named = given ? given : getenv("JAILEXEC_STATE");
    const char *base = getenv("XDG_STATE_HOME");
    const char *home = getenv("HOME");
    const char *folder = named && *named && *named != '/' ? path_real(arena, ".") : "/";
    if (!named || !*named)
        named = base && *base == '/'   ? arena_format(arena, "%s/jailexec", base)
                : home && *home == '/' ? arena_format(arena, "%s/.local/state/jailexec", home)
                                       : NULL;
    return named && folder ? real_as_far_as_possible(arena, path_resolve(arena, folder, named)) : NULL;
}

static const char *with_home(Arena *arena, const char *home, const char *given)
{
    return given[0] == '~' && (!given[1] || given[1] == '/') ? arena_format(arena, "%s%s", home, given + 1) : given;
}

static bool resolve_given(Arena *arena, const char *home, const char *given, const char *what, PathAlias *path,
                          Error *error)
{
    given = with_home(arena, home, given);
    const char *folder = path_real(arena, ".");
    path->target = path_real(arena, given);
    path->name = folder ? path_resolve(arena, folder, given) : path->target;
    return path->target || fail_errno(error, "%s %s", what, given);
}

static bool resolve_workspace(Arena *arena, Prepared *prepared, Error *error)
{
    CheckContext *context = &prepared->context;
    context->workspace = JAIL_WORKSPACE;
    if (prepared->policy.workspace_mode == WORKSPACE_NONE)
        return true;
    PathAlias path;
    struct stat status;
    if (!resolve_given(arena, context->home, prepared->policy.workspace, "cannot use the workspace", &path, error))
        return false;
    if (stat(path.target, &status) != 0 || !S_ISDIR(status.st_mode))
        return fail(error, "the workspace %s is not a folder", path.target);
    context->workspace = prepared->workspace = path.target;
    if (!path_within(path.target, JAIL_WORKSPACE) && !image_find(arena, &prepared->image, JAIL_WORKSPACE))
        LIST_ADD(arena, &context->aliases, (PathAlias){JAIL_WORKSPACE, path.target});
    return true;
}

static bool resolve_paths(Arena *arena, Prepared *prepared, Error *error)
{
    CheckContext *context = &prepared->context;
    PathAlias path;
    FOR_EACH (given, prepared->policy.readable) {
        if (!resolve_given(arena, context->home, *given, "cannot use --ro", &path, error))
            return false;
        LIST_ADD(arena, &prepared->readable, path);
        LIST_ADD(arena, &context->readable, path.name);
        LIST_ADD(arena, &context->readable, path.target);
    }
    FOR_EACH (given, prepared->policy.writable) {
        if (!resolve_given(arena, context->home, *given, "cannot use --rw", &path, error))
            return false;
        LIST_ADD(arena, &prepared->writable, path);
        LIST_ADD(arena, &context->writable, path.name);
        LIST_ADD(arena, &context->writable, path.target);
    }
    FOR_EACH (given, prepared->policy.masked)
        LIST_ADD(arena, &prepared->masked, with_home(arena, context->home, *given));
    const char *here = prepared->policy.guarded.count ? path_real(arena, ".") : "/";
    if (!here)
        return fail_errno(error, "cannot tell the current folder");
    FOR_EACH (given, prepared->policy.guarded)
        LIST_ADD(arena, &prepared->guarded, path_resolve(arena, here, with_home(arena, context->home, *given)));
    /* A policy that came through a pipe has no path to hide. */
    Error ignored;
    FOR_EACH (file, prepared->policy.files)
        if (resolve_given(arena, context->home, *file, "", &path, &ignored))
            LIST_ADD(arena, &prepared->policy_files, path);
    return true;
}

static bool resolve_start(Arena *arena, const char *given, Prepared *prepared, Error *error)
{
    PathAlias path = {.target = prepared->context.workspace};
    if (!given && !prepared->workspace && prepared->image.working_folder) {
        prepared->start = path_resolve(arena, "/", prepared->image.working_folder);
        return true;
    }
    if (given && !resolve_given(arena, prepared->context.home, given, "cannot use --start-in", &path, error))
        return false;
    prepared->start = path.target;
    return path_within(path.target, prepared->context.workspace) ||
           fail(error, "cannot start in %s, which is outside the workspace %s", path.target,
                prepared->context.workspace);
}

static bool take_secrets(const Policy *policy, Error *error)
{
    FOR_EACH (name, policy->secrets) {
        if (strchr(*name, '='))
            return fail(
                error,
                "--secret takes a name alone, as a value on the command line is visible to others; export it first");
        const char *value = getenv(*name);
        if (!value || strlen(value) < SECRET_BYTES_MIN || strlen(value) > SECRET_BYTES_MAX)
            return fail(error, "--secret %s: the variable must be set, to between 4 and 16,384 bytes", *name);
        if (!secrets_add(value))
            return fail(error, "there are too many secrets");
    }
    return true;
}

static bool can_deny(const Policy *policy, Error *error)
{
    return !policy->denied_hosts.count || policy->isolation != ISOLATION_NONE ||
           fail(error, "--deny-host cannot hold with the isolation none, which gives the payload your network");
}

static bool can_inspect(const Policy *policy, Error *error)
{
    return !policy_inspects(policy) || policy->isolation != ISOLATION_NONE ||
           fail(error, "--credential and --allow-http need the relay, and the isolation none has none; use another "
                       "isolation, or hand the value over with --secret");
}

/* Asking for a sandbox, or to apply, is asking for a layer. Only a flag can still choose to write directly. */
static bool settle_workspace_mode(const RunOptions *options, Prepared *prepared, Error *error)
{
    Policy *policy = &prepared->policy;
    if (!options->sandbox && !options->applies)
        return true;
    bool is_chosen = options->keeps_workspace_mode;
    FOR_EACH (flag, options->sources.flags)
        is_chosen = is_chosen || flag->field == field_of_flag("workspace-mode");
    if (!is_chosen && policy->workspace_mode == WORKSPACE_RW)
        policy->workspace_mode = WORKSPACE_COW;
    return prepared->state || fail(error, "there is no state folder; set HOME, or name one with --state");
}

/* The workspace counts in every mode, as an earlier run may have had it in another. */
static StringList ever_writable(Arena *arena, const Prepared *prepared)
{
    StringList folders = list_from(prepared->context.writable, 0);
    const char *workspace = prepared->workspace ? prepared->workspace : path_real(arena, prepared->policy.workspace);
    if (workspace && !equal(workspace, "/"))
        LIST_ADD(arena, &folders, workspace);
    return folders;
}

static void find_programs(Arena *arena, bool has_jail, Prepared *prepared)
{
    StringList *folders = &prepared->context.program_folders;
    StringList readable = {0};
    FOR_EACH (path, prepared->readable)
        LIST_ADD(arena, &readable, path->target);
    *folders = list_split(arena, "/usr:/bin:/sbin:/nix/store", ":");
    if (prepared->image.name) {
        prepared->toolchain = image_toolchain(arena, prepared, readable);
        list_extend(arena, folders, prepared->toolchain.search_path);
        return;
    }
    list_extend(arena, folders, callers_search_path(arena));
    if (has_jail) {
        prepared->toolchain = find_toolchain(arena, &prepared->context, readable, prepared->ever_writable);
        list_extend(arena, folders, prepared->toolchain.folders);
    }
}

static bool keeps_locks_with(const RunOptions *options, const Policy *policy, Error *error)
{
    FOR_EACH (id, options->approved)
        if (!locks_allow_approval(policy, *id, error))
            return false;
    return (!options->is_audit_only || locks_allow_audit_only(policy, error)) &&
           (!options->includes_hooks || locks_allow_hooks(policy, error));
}

static bool prepare(Front *front, const char *profile, Prepared *prepared, Error *error)
{
    Arena *arena = &front->arena;
    CheckContext *context = &prepared->context;
    *context = (CheckContext){.policy = &prepared->policy, .home = callers_home(arena)};
    LIST_ADD(arena, &context->aliases, (PathAlias){JAIL_HOME, context->home});
    prepared->state = state_folder(arena, front->options->state);
    if (!policy_load(arena, &front->options->sources, profile, prepared->agent, &prepared->policy, error) ||
        !keeps_locks_with(front->options, &prepared->policy, error) || !take_secrets(&prepared->policy, error) ||
        !credentials_take(&prepared->policy, error) || !can_inspect(&prepared->policy, error) ||
        !can_deny(&prepared->policy, error) || !prepare_image(arena, prepared, error) ||
        !settle_workspace_mode(front->options, prepared, error) || !resolve_workspace(arena, prepared, error) ||
        !resolve_paths(arena, prepared, error) || !resolve_start(arena, front->options->start, prepared, error))
        return false;
    FOR_EACH (id, front->options->approved)
        if (!policy_rule(&prepared->policy, *id))
            return fail(error, "--approve: there is no rule '%s'; 'jailexec policy show' lists them", *id);

    const RunOptions *options = front->options;
    prepared->ever_writable = ever_writable(arena, prepared);
    if (!find_lent_sockets(arena, prepared, error))
        return false;
    prepared->is_recorded = front->records.fd >= 0 || options->wants_ledger || options->agent ||
                            prepared->policy.ledger.is_enabled || options->sandbox || options->applies;
    StringList writable = prepared->ever_writable;
    const char *named[] = {with_home(arena, context->home, prepared->policy.workspace), options->start};
    prepared->spelling =
        find_spelling(arena, context, prepared->start, (StringList){named, options->start ? 2 : 1}, writable);
    bool has_jail = options->mode == MODE_RUN || options->mode == MODE_DRY_RUN;
    if (has_jail && prepared->workspace)
        prepared->repository = git_outer_repository(arena, prepared->workspace, writable);
    find_programs(arena, has_jail, prepared);
    return !has_jail || protect_found_policies(arena, prepared, error);
}

const Prepared *front_policy(Front *front, const char *profile, const char *agent, Error *error)
{
    const PolicySources *sources = &front->options->sources;
    agent = policy_has_agent(sources, agent) ? agent : NULL;
    profile = profile ? profile : policy_profile_for(sources, agent, error);
    if (!profile)
        return NULL;
    profile = profile_to_load(profile);
    FOR_EACH (known, front->prepared)
        if (equal((*known)->policy.profile, profile) &&
            equal((*known)->agent ? (*known)->agent : "", agent ? agent : ""))
            return *known;

    Prepared *prepared = NEW(&front->arena, Prepared);
    prepared->system = NEW(&front->arena, SystemPaths);
    prepared->sha256 = NEW(&front->arena, const char *);
    prepared->agent = agent ? arena_string(&front->arena, agent) : NULL;
    prepared->image_lock = -1;
    if (!prepare(front, profile, prepared, error)) {
        fd_close(&prepared->image_lock);
        return NULL;
    }
    LIST_ADD(&front->arena, &front->prepared, prepared);
    return prepared;
}

const Prepared *front_policy_under(Front *front, const Prepared *ceiling, const char *profile, Error *error)
{
    Arena *arena = &front->arena;
    FOR_EACH (known, front->prepared)
        if ((*known)->ceiling == ceiling && equal((*known)->policy.profile, profile))
            return *known;
    const Prepared *plain = front_policy(front, profile, ceiling->agent, error);
    Policy policy = plain ? plain->policy : (Policy){0};
    if (!plain || !policy_raise_rules(arena, &policy, &ceiling->policy))
        return plain;
    Prepared *raised = NEW(arena, Prepared);
    *raised = *plain;
    raised->ceiling = ceiling;
    raised->sha256 = NEW(arena, const char *);
    raised->image_lock = -1;
    raised->policy = policy;
    raised->context.policy = &raised->policy;
    raised->system = NEW(arena, SystemPaths);
    LIST_ADD(arena, &front->prepared, raised);
    return raised;
}

const char *front_policy_sha256(Front *front, const Prepared *prepared)
{
    if (!*prepared->sha256)
        *prepared->sha256 = policy_sha256(&front->arena, &prepared->policy);
    return *prepared->sha256;
}

Isolation front_isolation(const Front *front, const Policy *policy)
{
    if (policy && policy->isolation != ISOLATION_AUTO)
        return policy->isolation;
    return front->denial && !(policy && (policy->requires_namespaces || policy->image)) ? ISOLATION_LANDLOCK
                                                                                        : ISOLATION_NAMESPACES;
}

void front_prepare_jail(Front *front)
{
    Isolation isolation = front_isolation(front, front->own ? &front->own->policy : NULL);
    /* Before the policy is read, the request is already there. */
    if (front->options->mode == MODE_RUN && !front->options->session.name)
        standby_start(&front->standby, isolation, front->own);
}

/* Its first check would cost a request the faults of a new process. */
static void warm_up_checker(Front *front, const Prepared *prepared)
{
    SCOPED_ARENA arena = {0};
    Error ignored;
    CheckInput nothing = {.language = LANGUAGE_BASH, .code = text_of("true"), .folder = prepared->start};
    LIST_ADD(&arena, &nothing.argv, "script");
    if (!front->checker.rules)
        (void)checker_check(&front->checker, &prepared->context, &nothing,
                            arena_alloc_unset(&arena, 1, sizeof(CheckReport)), &ignored);
}

void front_use_idle_time(Front *front)
{
    Error ignored;
    Standby *standby = &front->standby;
    const Prepared *likely = front->latest ? front->latest : front->own;
    if (front->options->session.name)
        return;
    front_prepare_jail(front);
    warm_up_checker(front, likely);
    if (front->options->mode == MODE_RUN &&
        (front->options->sandbox || (likely->workspace && !folder_is_empty(AT_FDCWD, likely->workspace))))
        files_start_ahead();
    if (standby->jail.operations != &WITH_NAMESPACES || standby->frame.is_frame || likely->image.name)
        return;
    /* No folder's time tells of a new mount. */
    likely->system->found_at = 0;
    if (plan_frame(&standby->arena, likely, front->options->is_audit_only,
                   is_scratch_in_memory(front->options, &likely->policy), &standby->frame, &ignored))
        standby_build_frame(standby, likely->workspace);
    else
        standby_discard(standby);
}

bool front_open(Front *front, const RunOptions *options, Error *error)
{
    *front = (Front){.options = options,
                     .records = {.fd = options->audit_fd >= 0 || options->is_raw ? options->audit_fd : STDOUT_FILENO},
                     .raw = {{.fd = STDOUT_FILENO}, {.fd = STDERR_FILENO}},
                     .standby = NO_STANDBY,
                     .steering = -1,
                     .terminal = -1,
                     .cgroups = -1,
                     .cancellation = -1};
    /* The session has its policy, and finds the faults in the options. */
    if (options->session.name && options->mode == MODE_RUN && !options->serves_many)
        return true;
    /* This may move us, which it can only while we have no children. */
    if (options->mode == MODE_RUN && !cgroup_find_home(options->cgroup, &front->cgroups, error))
        return false;
    if (!options->serves_many) {
        front_prepare_jail(front);
        checker_prepare(&front->checker);
    }
    if (options->agent && !*options->agent)
        warn_user("warning: --agent-id is empty, so no trust or quota applies");
    const Prepared *own = front->own = front_policy(front, NULL, options->agent, error);
    return own && (!options->applies || own->policy.workspace_mode == WORKSPACE_COW ||
                   fail(error, "--apply needs a copy-on-write workspace; add --workspace-mode cow"));
}

void front_close(Front *front)
{
    checker_stop(&front->checker);
    standby_close(&front->standby);
    files_stop_ahead();
    ledger_close(&front->ledger);
    fd_close(&front->cancellation);
    fd_close(&front->cgroups);
    queue_free(&front->records.pending);
    queue_free(&front->raw[0].pending);
    queue_free(&front->raw[1].pending);
    FOR_EACH (prepared, front->prepared) {
        arena_free(&(*prepared)->system->arena);
        fd_close(&(*prepared)->image_lock);
    }
    arena_free(&front->arena);
}
