#include "cli/hook_options.h"

#include "base/path.h"
#include "cli/hook_guards.h"

#include <stdlib.h>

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

static bool is_profile_named_by_files(const RunOptions *options)
{
    FOR_EACH (entry, options->sources.entries) {
        bool is_agents = options->agent && equal(entry->section, "agent") && equal(entry->label, options->agent);
        if (entry->key && (is_agents || equal(entry->section, "profile")) && is_word_in(entry->key, "name profile"))
            return true;
    }
    return false;
}

/* A default applies only if the operator has not set it, by an option or in a policy. */
static void add_profile(Arena *arena, const Options *given, StringList *words)
{
    if (given->run.sources.profile)
        add_option(arena, words, "--profile", given->run.sources.profile);
    else if (!is_profile_named_by_files(&given->run))
        add_option(arena, words, "--profile", "dev");
}

static bool add_given(Arena *arena, const Options *given, StringList *words, Error *error)
{
    const char *state = state_folder(arena, given->run.state);
    FOR_EACH (file, given->run.sources.files)
        add_option(arena, words, "--policy", absolute(arena, *file));
    if (state && (given->run.state || getenv("JAILEXEC_STATE")))
        add_option(arena, words, "--state", state);
    for (size_t index = 0; index < given->given.count; index++) {
        const char *name = given->given.items[index];
        const char *value = given->given_values.items[index];
        if (is_word_in(name,
                       "-c --code --jsonl --jobs --json --dry-run --stream --tty --audit-fd --language --start-in"))
            return fail(error, "%s cannot be used with a hook or the shell prefix", name);
        if (!is_word_in(name, "--policy --state --profile --risk-level --workspace"))
            add_option(arena, words, name, is_word_in(name, "--ro --rw --guard") ? absolute(arena, value) : value);
    }
    return true;
}

static bool load_policy(Arena *arena, Options *options, Policy *policy, Error *error)
{
    return load_policy_sources(arena, options, error) &&
           policy_load_for(arena, &options->run.sources, options->run.agent, policy, error);
}

bool choose_hook_options(Arena *arena, const HookClient *client, const char *project, Options *given, StringList *words,
                         Options *options, Error *error)
{
    Policy policy;
    if (!load_policy(arena, given, &policy, error))
        return false;
    add_option(arena, words, "--raw", NULL);
    add_profile(arena, given, words);
    add_option(arena, words, "--workspace", equal(policy.workspace, ".") ? project : absolute(arena, policy.workspace));
    if (!add_given(arena, given, words, error))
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
    return parse_options(arena, *words, options, error);
}
