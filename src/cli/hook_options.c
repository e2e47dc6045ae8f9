#include "cli/hook_options.h"

#include "base/path.h"
#include "cli/hook_guards.h"
#include "cli/hook_session.h"
#include "policy/lock.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

void add_option(Arena *arena, StringList *words, const char *name, const char *value)
{
    LIST_ADD(arena, words, name);
    if (value)
        LIST_ADD(arena, words, value);
}

static const char *absolute(Arena *arena, const char *path)
{
    const char *here = path_real(arena, ".");
    return here && *path != '~' ? path_resolve(arena, here, path) : path;
}

/* Whether a policy file has one of the `keys`, in that section or in the agent's. */
static bool is_set_by_files(const RunOptions *options, const char *section, const char *keys)
{
    FOR_EACH (entry, options->sources.entries) {
        bool is_agents = options->agent && equal(entry->section, "agent") && equal(entry->label, options->agent);
        if (entry->key && (is_agents || equal(entry->section, section)) && is_word_in(entry->key, keys))
            return true;
    }
    return false;
}

/* A default applies only if the operator has not set it, by an option or in a policy. */
static void add_profile(Arena *arena, const Options *given, StringList *words)
{
    if (given->run.sources.profile)
        add_option(arena, words, "--profile", given->run.sources.profile);
    else if (!is_set_by_files(&given->run, "profile", "name profile"))
        add_option(arena, words, "--profile", "dev");
}

static bool add_given(Arena *arena, const Options *given, HookOptions *chosen, Error *error)
{
    StringList *words = &chosen->words;
    const char *state = state_folder(arena, given->run.state);
    FOR_EACH (file, given->run.sources.files)
        add_option(arena, words, "--policy", absolute(arena, *file));
    if (state && (given->run.state || getenv("JAILEXEC_STATE")))
        add_option(arena, words, "--state", state);
    for (size_t index = 0; index < given->given.count; index++) {
        const char *name = given->given.items[index];
        const char *value = given->given_values.items[index];
        if (is_word_in(name,
                       "-c --code --jsonl --jobs --json --dry-run --stream --tty --audit-fd --language --start-in "
                       "--background --conversation"))
            return fail(error, "%s cannot be used with a hook or the shell prefix", name);
        if (is_word_in(name, "--session --idle"))
            add_option(arena, &chosen->session_words, name, value);
        else if (!is_word_in(name, "--policy --state --profile --risk-level --workspace --no-session"))
            add_option(arena, words, name,
                       is_word_in(name, "--ro --rw --guard --lend-socket") ? absolute(arena, value) : value);
    }
    return true;
}

static bool load_policy(Arena *arena, Options *options, Policy *policy, Error *error)
{
    return load_policy_sources(arena, options, error) &&
           policy_load_for(arena, &options->run.sources, options->run.agent, policy, error);
}

/* Gemini takes the folder that holds the place of a guarded "bash" for the shell, and then starts no command. */
static bool hides_the_shell(const Guards *guards)
{
    struct stat status;
    FOR_EACH (path, guards->paths)
        if (equal(path_name(*path), "bash") && (stat(*path, &status) != 0 || S_ISDIR(status.st_mode)))
            return true;
    return false;
}

/*
 * A layer that lasts would fall behind what the client's file tools write. A sandbox or a port that a session holds is
 * lost to the next conversation. A profile that follows trust changes from command to command.
 */
static bool suits_a_session(const RunOptions *options, const Policy *policy, const Guards *guards)
{
    Error ignored;
    const char *profile = policy_profile_for(&options->sources, options->agent, &ignored);
    return profile && !equal(profile, AUTO_PROFILE) && policy->workspace_mode != WORKSPACE_COW && !options->sandbox &&
           !options->applies && !policy->published.count && !hides_the_shell(guards);
}

bool is_timeout_chosen(const Options *options, const Policy *policy)
{
    return list_contains(options->given, "--timeout") || is_set_by_files(&options->run, "limits", "timeout") ||
           lock_on(policy, field_of_flag("timeout"), NULL);
}

/* Where the client does not tell, only the profile for a person's own agent gives every command the benefit. */
static bool may_run_long(const HookCall *call, const Options *given, const Policy *policy)
{
    if (is_timeout_chosen(given, policy))
        return false;
    return call->duration == DURATION_LONG || (call->duration == DURATION_UNKNOWN && equal(policy->profile, "dev"));
}

bool enter_project(const char *project, Error *error)
{
    return chdir(project) == 0 || fail_errno(error, "cannot enter %s", project);
}

bool is_hidden_from_commands(Arena *arena, const char *project, Options *given, const char *path)
{
    Policy policy;
    Error ignored;
    if (!enter_project(project, &ignored) || !load_policy(arena, given, &policy, &ignored))
        return false;
    StringList shown = {0};
    LIST_ADD(arena, &shown, equal(policy.workspace, ".") ? project : policy.workspace);
    list_extend(arena, &shown, policy.readable);
    list_extend(arena, &shown, policy.writable);
    FOR_EACH (folder, shown) {
        const char *real = path_real(arena, *folder);
        if (path_within(path, absolute(arena, *folder)) || (real && path_within(path, real)))
            return false;
    }
    return true;
}

bool choose_hook_options(Arena *arena, const HookClient *client, const char *project, const HookCall *call,
                         Options *given, HookOptions *chosen, Error *error)
{
    Policy policy;
    StringList *words = &chosen->words;
    Options *options = &chosen->options;
    *chosen = (HookOptions){0};
    if (given->wants_no_session && given->run.session.name)
        return fail(error, "give --session or --no-session, not both");
    if (!enter_project(project, error) || !load_policy(arena, given, &policy, error))
        return false;
    add_option(arena, words, "--raw", NULL);
    add_profile(arena, given, words);
    add_option(arena, words, "--workspace", equal(policy.workspace, ".") ? project : absolute(arena, policy.workspace));
    if (!add_given(arena, given, chosen, error))
        return false;
    add_option(arena, words, "--language", LANGUAGE_NAMES[LANGUAGE_BASH]);
    /* The options now name the policy file, so the variable must not cause it to be read again. */
    if (unsetenv("JAILEXEC_POLICY") != 0)
        return fail_errno(error, "cannot change the environment");

    /* What needs a guard depends on what the run may write, which is known only with the defaults in place. */
    Guards guards;
    if (!parse_options(arena, *words, options, error) || !load_policy(arena, options, &policy, error) ||
        !find_guards(arena, client, project, &policy, &guards, error))
        return false;
    FOR_EACH (path, guards.paths)
        add_option(arena, words, "--guard", *path);
    FOR_EACH (path, guards.worktrees)
        add_option(arena, words, "--rw", *path);
    if (may_run_long(call, given, &policy))
        add_option(arena, words, "--timeout", LONG_TIMEOUT);
    if (given->run.session.name ||
        (call->conversation && !given->wants_no_session && suits_a_session(&options->run, &policy, &guards)))
        add_option(arena, &chosen->session_words, "--conversation", conversation_name(arena, client, call));
    else
        chosen->session_words = (StringList){0};
    return parse_options(arena, *words, options, error);
}
