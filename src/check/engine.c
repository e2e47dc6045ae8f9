#include "check/engine.h"

#include "base/path.h"
#include "check/own.h"
#include "check/pattern.h"

#include <limits.h>

enum { FOLDER_LENGTH_MAX = 1024 };

typedef bool Matcher(const char *pattern, const char *subject);

static bool any_pattern(StringList patterns, Matcher *matches, const char *subject)
{
    FOR_EACH (pattern, patterns)
        if (matches(*pattern, subject))
            return true;
    return false;
}

/* A program that starts in the scratch space, as git does under pip, does not act on the workspace. */
static WorkspaceMode effective_mode(const Checker *checker)
{
    const CheckContext *context = checker->context;
    const char *folder = checker->input->folder;
    bool is_elsewhere = checker->input->is_starting && !path_within(folder, context->workspace) &&
                        !path_within_any(folder, context->writable);
    return is_elsewhere ? WORKSPACE_NONE : context->policy->workspace_mode;
}

static bool is_in_force(const Checker *checker, const Rule *rule, bool only_loopback)
{
    const Policy *policy = checker->context->policy;
    return rule_is_in_force(rule, policy->network, effective_mode(checker)) &&
           !(rule->allows_loopback && only_loopback && has_own_loopback(policy));
}

static bool names_program(Checker *checker, const char *pattern, const Command *command)
{
    const char *path = command->argv.items[0];
    if (!strchr(pattern, '/'))
        return glob_matches(pattern, command->name);
    return strchr(path, '/') &&
           path_must_match(checker->context, pattern, checker_resolve(checker, checker->input->folder, path));
}

/* A workspace's own "./ls" must not pass for the installed one. */
static bool is_excepted(Checker *checker, const Rule *rule, const Command *command)
{
    const char *path = command->argv.items[0];
    bool installed = !strchr(path, '/') || (*path == '/' && path_within_any(path_resolve(checker->arena, "/", path),
                                                                            checker->context->program_folders));
    if ((rule->allows_git && command->is_for_git) ||
        (checker->context->policy->is_root && any_pattern(rule->excepted_for_root, glob_matches, command->name)))
        return true;
    FOR_EACH (pattern, rule->excepted_commands)
        if (installed && command_matches(*pattern, command))
            return true;
    FOR_EACH (pattern, rule->exceptions)
        if ((installed || strchr(*pattern, '/')) && names_program(checker, *pattern, command))
            return true;
    return false;
}

static bool matches_program(Checker *checker, const Rule *rule, const Command *command)
{
    bool named = false;
    /* A builtin starts no program, and a link's target was already counted under the link's name. */
    bool is_any_program = !command->is_builtin && !checker->is_real_name;
    FOR_EACH (pattern, rule->programs)
        named = named || ((is_any_program || !equal(*pattern, "*")) && names_program(checker, *pattern, command));
    if (!named)
        return false;
    FOR_EACH (pattern, rule->args)
        if (args_match(*pattern, command))
            return true;
    return !rule->args.count;
}

static bool matches_run(Checker *checker, const Rule *rule, const Command *command)
{
    FOR_EACH (pattern, rule->commands)
        if (command_matches(*pattern, command))
            return true;
    if (rule->mentions.count && !command->is_builtin)
        FOR_EACH (word, command->argv)
            if (any_pattern(rule->mentions, glob_matches, *word))
                return true;
    return matches_program(checker, rule, command);
}

void judge_run(Checker *checker, const Command *command)
{
    checker_work(checker, WORK_PER_ACTION);
    FOR_EACH (word, command->argv)
        checker_work(checker, WORK_PER_WORD + strlen(*word));
    /* "git stash" starts "git reset --hard" as part of its own work, and "git stash" was judged already. */
    const char *starter = checker->input->starter;
    if (starter && equal(command->name, "git") && equal(path_name(starter), "git") && !checker->nesting)
        return;
    FOR_EACH (rule, checker->context->policy->rules)
        if (is_in_force(checker, rule, command->only_loopback) && matches_run(checker, rule, command) &&
            !is_excepted(checker, rule, command))
            checker_report(checker, rule, command->name);
}

const char *checker_replace(Checker *checker, const char *value, const char *old, const char *replacement,
                            bool everywhere)
{
    const char *replaced = replace_text(checker->arena, value, old, replacement, everywhere);
    checker_work(checker, WORK_PER_WORD + strlen(value) + strlen(replaced));
    return replaced;
}

const char *checker_resolve(Checker *checker, const char *folder, const char *path)
{
    const char *start = *path == '/' || is_one_of(*path, MARKS) ? path : folder;
    /* The kernel refuses a path this long. So deep a folder is unknown too, or every relative path would be as slow. */
    if (strnlen(path, PATH_MAX) == PATH_MAX ||
        (start == folder && strnlen(folder, FOLDER_LENGTH_MAX) == FOLDER_LENGTH_MAX))
        return UNKNOWN;
    const char *resolved = path_resolve(checker->arena, start == path ? "/" : folder, path);
    if (*start != '/')
        return is_one_of(resolved[1], MARKS) ? resolved + 1 : arena_format(checker->arena, UNKNOWN "%s", resolved);
    FOR_EACH (alias, checker->context->aliases)
        if (path_within(resolved, alias->name))
            return path_resolve(checker->arena, alias->target, path_below(resolved, alias->name));
    return resolved;
}

static bool is_outside(const CheckContext *context, const char *path)
{
    if (*path != '/' || path_within(path, context->workspace) || path_within_any(path, context->writable))
        return false;
    bool holds_home = path_within(context->home, "/tmp") && !equal(context->home, "/tmp") &&
                      (path_within(path, context->home) || path_within(context->home, path));
    return !path_within(path, "/tmp") || path_within(context->workspace, path) || holds_home;
}

static bool climbs_twice(const char *path)
{
    unsigned climbs = 0;
    for (const char *at = strstr(path, ".."); at; at = strstr(at + 2, ".."))
        climbs += (at == path || at[-1] == '/') && (!at[2] || at[2] == '/');
    return climbs >= 2;
}

static Place place_of(Checker *checker, const char *folder, const char *written, const char *resolved)
{
    const CheckContext *context = checker->context;
    bool from_workspace = *written == '/' ? starts_with(written, context->workspace)
                                          : *resolved == '/' && path_within(folder, context->workspace);
    if (from_workspace && climbs_twice(written) && !path_within(resolved, context->workspace) &&
        !path_within_any(resolved, context->writable))
        return PLACE_ESCAPED;
    return is_outside(context, resolved) ? PLACE_OUTSIDE : PLACE_ANYWHERE;
}

static bool matches_path(const CheckContext *context, const Rule *rule, const char *path)
{
    bool named = false;
    FOR_EACH (pattern, rule->paths)
        named = named || path_may_match(context, *pattern, path);
    FOR_EACH (pattern, rule->exceptions)
        named = named && !path_must_match(context, *pattern, path);
    return named;
}

static bool is_loopback_device(const char *path)
{
    return glob_matches("/dev/*/127.*", path) || glob_matches("/dev/*/localhost/*", path) ||
           glob_matches("/dev/*/::1/*", path);
}

static bool is_excepted_as_own(Checker *checker, const Rule *rule, Operation operation, const char *folder,
                               const char *path)
{
    const char *resolved = rule->allows_own ? checker_resolve(checker, folder, path) : UNKNOWN;
    return *resolved == '/' && is_own_path(checker, operation, path_resolve(checker->arena, folder, path), resolved);
}

void judge_path(Checker *checker, Operation operation, const char *folder, const char *path)
{
    checker_work(checker, WORK_PER_ACTION + strlen(path));
    if (!*path || starts_with(path, PIPED))
        return;
    if (operation == OPERATION_DELETE && strchr(path, *BELOW))
        operation = OPERATION_DELETE_TREE;
    const char *resolved = checker_resolve(checker, folder, path);
    if (*resolved != '/' && operation == OPERATION_DELETE_TREE)
        judge_shape(checker, SHAPE_UNKNOWN_TARGET, "");

    Place place = place_of(checker, folder, path, resolved);
    FOR_EACH (rule, checker->context->policy->rules) {
        bool matches = rule->paths.count && (!rule->operations || rule->operations & SET_OF(operation)) &&
                       place >= rule->place && is_in_force(checker, rule, is_loopback_device(resolved)) &&
                       matches_path(checker->context, rule, resolved) &&
                       !is_excepted_as_own(checker, rule, operation, folder, path);
        if (matches && checker->is_guessing)
            judge_shape(checker, SHAPE_UNKNOWN_OPTION, resolved);
        else if (matches)
            checker_report(checker, rule, rule->place == PLACE_ESCAPED ? path : resolved);
    }
}

void judge_making(Checker *checker, const char *folder, const char *path)
{
    judge_path(checker, OPERATION_WRITE, folder, path);
    if (*path && !checker->is_guessing)
        note_made(checker, checker_resolve(checker, folder, path));
}

void judge_path_as(Checker *checker, char role, const char *folder, const char *path)
{
    static const char roles[] = "rwdDcmlu"; /* in the order of Operation */
    if (role == 'n')
        judge_making(checker, folder, path);
    else if (is_one_of(role, roles))
        judge_path(checker, (Operation)(strchr(roles, role) - roles), folder, path);
}

void judge_import(Checker *checker, Language language, const char *module, bool only_loopback)
{
    /* A module that is refused only for want of a network may be there for a lent socket. The jail will tell. */
    bool lends = checker->context->policy->lent_sockets.count;
    FOR_EACH (rule, checker->context->policy->rules)
        if (any_pattern(rule->imports[language], module_matches, module) &&
            is_in_force(checker, rule, only_loopback || (lends && rule->networks)) &&
            !any_pattern(rule->exceptions, module_matches, module))
            checker_report(checker, rule, module);
}

void judge_name(Checker *checker, Language language, const char *name, bool only_loopback)
{
    if (map_get(&checker->harmless_names[language], name))
        return;
    bool harmless = true;
    FOR_EACH (rule, checker->context->policy->rules) {
        if (!any_pattern(rule->calls[language], glob_matches, name) ||
            any_pattern(rule->exceptions, glob_matches, name))
            continue;
        harmless = false;
        if (is_in_force(checker, rule, only_loopback))
            checker_report(checker, rule, starts_with(name, "builtins.") ? strchr(name, '.') + 1 : name);
    }
    if (harmless)
        map_put(checker->arena, &checker->harmless_names[language], name, checker);
}

void judge_shape(Checker *checker, Shape shape, const char *subject)
{
    /* At the exec gate, an unknown program is no finding: it is judged itself when it starts. */
    bool is_uncertain = shape >= SHAPE_UNKNOWN_PROGRAM || shape == SHAPE_NESTED_SYNTAX_ERROR;
    if (is_uncertain && checker->input->is_starting)
        return;
    FOR_EACH (rule, checker->context->policy->rules)
        if (rule->shapes & SET_OF(shape) && is_in_force(checker, rule, false))
            checker_report(checker, rule, subject);
}
