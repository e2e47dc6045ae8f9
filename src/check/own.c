#include "check/own.h"

#include "base/path.h"
#include "check/pattern.h"

static bool is_literal(const char *path)
{
    return *path == '/' && is_known(path) && !strpbrk(path, "*?[");
}

void note_made(Checker *checker, const char *path)
{
    if (is_literal(path))
        map_put(checker->arena, &checker->made, path, checker);
}

static bool is_below(const char *path, const char *folder)
{
    return path_within(path, folder) && !equal(path, folder);
}

/* Whether the path, or a folder between it and `top`, was made by the code. */
static bool is_in_made(Checker *checker, const char *path, const char *top)
{
    for (; is_below(path, top); path = path_parent(checker->arena, path)) {
        checker_work(checker, WORK_PER_WORD + strlen(path));
        if (map_get(&checker->made, path))
            return true;
    }
    return false;
}

/* Whether one of the two lies in the other. Wildcards may stand for any name. */
static bool overlaps(const char *path, const char *folder)
{
    if (path_within(path, folder) || path_within(folder, path))
        return true;
    return !is_literal(path) && strncmp(path, folder, strcspn(path, "*?[" MARKS)) == 0;
}

static bool touches_host(const Checker *checker, const char *path)
{
    const CheckContext *context = checker->context;
    bool touches = overlaps(path, context->workspace);
    FOR_EACH (folder, context->writable)
        touches = touches || overlaps(path, *folder);
    FOR_EACH (folder, context->readable)
        touches = touches || overlaps(path, *folder);
    return touches;
}

/* Whether the path, which starts with a slash, is or lies in a file with one of these names. */
static bool has_name_among(Checker *checker, const char *path, StringList names)
{
    FOR_EACH (name, names) {
        checker_work(checker, WORK_PER_WORD + strlen(path));
        if (path_must_match(checker->context, arena_format(checker->arena, "%s/**", *name), path))
            return true;
    }
    return false;
}

/* The search before the run finds every file with a secret's name. One that it did not find was made since. */
static bool is_new_secret(Checker *checker, const char *path)
{
    const CheckContext *context = checker->context;
    const char *top = path_within(path, context->workspace) ? context->workspace : NULL;
    FOR_EACH (folder, context->writable)
        top = !top && path_within(path, *folder) ? *folder : top;
    if (!context->knows_secrets || !top || !is_literal(path) || path_within_any(path, context->secrets))
        return false;
    const char *below = arena_format(checker->arena, "/%s", path_below(path, top));
    return has_name_among(checker, below, context->policy->secret_files) &&
           !has_name_among(checker, below, context->policy->dependency_folders) && !strstr(below, "/.git/") &&
           !strstr(below, "/.env/");
}

/* A program that is really starting shows which home it means. Code that has "~" may mean the person's. */
static bool names_jails_home(const Checker *checker, const char *written)
{
    FOR_EACH (alias, checker->context->aliases)
        if (equal(alias->target, checker->context->home) && is_below(written, alias->name))
            return checker->input->is_starting;
    return false;
}

/* Tools keep their caches and state in hidden folders, or in a folder of their own in one of these. */
static bool is_tools_folder(Checker *checker, const char *path)
{
    const char *below = arena_format(checker->arena, "/%s", path_below(path, checker->context->home));
    StringList names = list_split(checker->arena, below, "/");
    size_t depth = equal(names.items[0], ".local") ? 3 : equal(names.items[0], ".config") ? 2 : 1;
    if (*names.items[0] != '.' || names.count < depth)
        return false;
    names.count = depth;
    return is_literal(arena_format(checker->arena, "/%s", list_join(checker->arena, names, "/"))) &&
           !has_name_among(checker, below, checker->context->policy->secret_files);
}

static bool is_own_in_home(Checker *checker, Operation operation, const char *written, const char *path)
{
    if (operation == OPERATION_READ || operation == OPERATION_USE)
        return false; /* to look for secrets there is to look for the person's */
    return operation != OPERATION_DELETE_TREE || names_jails_home(checker, written) || is_tools_folder(checker, path) ||
           is_in_made(checker, path, checker->context->home);
}

static bool is_in_image(const char *path)
{
    return !overlaps(path, "/proc") && !overlaps(path, "/sys") && !overlaps(path, "/dev");
}

bool is_own_path(Checker *checker, Operation operation, const char *written, const char *path)
{
    const CheckContext *context = checker->context;
    if (*path != '/')
        return false;
    bool reads = operation == OPERATION_READ || operation == OPERATION_USE;
    /* "mkdir -p ~/.aws" must not turn the person's secrets into the payload's. */
    bool is_in_home = path_within(path, context->home) && !touches_host(checker, path);
    if (reads && !is_in_home && (map_get(&checker->made, path) || is_new_secret(checker, path)))
        return true;
    /* Without isolation, every path is the host's. */
    if (context->policy->isolation == ISOLATION_NONE || touches_host(checker, path))
        return false;
    if (overlaps(path, context->home))
        return is_below(path, context->home) && is_own_in_home(checker, operation, written, path);
    if (context->policy->is_root && is_in_image(path))
        return true;
    /* In the jail /var/tmp is a link to /tmp. Without namespaces it is the host's. */
    if (is_below(path, "/var/tmp"))
        return context->policy->isolation != ISOLATION_LANDLOCK &&
               is_own_path(checker, operation, written, path + strlen("/var"));
    return is_below(path, "/tmp") || is_below(path, "/dev/shm");
}

bool has_own_loopback(const Policy *policy)
{
    /* The clients of a lent socket name its server localhost. */
    return (policy->network != NETWORK_NONE || policy->lent_sockets.count) && policy->isolation != ISOLATION_NONE;
}
