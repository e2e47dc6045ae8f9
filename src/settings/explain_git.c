/* Whether git, in the jail, did something other than it would have done outside. */
#include "settings/explain.h"

#include "base/path.h"
#include "base/process.h"
#include "settings/confidential.h"
#include "settings/git.h"
#include "settings/repository.h"
#include "store/git/layout.h"

#define COMMITTING "commit merge pull rebase cherry-pick revert am commit-tree"
#define STAGING COMMITTING " add stage stash update-index"
#define FILTERING STAGING " checkout switch restore reset lfs"
#define IGNORING "add stage clean"
#define NAMING COMMITTING " tag"

enum { REPOSITORIES_MAX = 16, WORD_BYTES_MAX = 4096, STEP_COST = 1024 };

typedef struct {
    const char *name;
    const char *commands; /* that it bears on */
    const char *variable; /* that would take its place, or NULL */
} Effect;

static const Effect SIGNING[] = {{"commit.gpgsign", COMMITTING},
                                 {"tag.gpgsign", "tag"},
                                 {"tag.forcesignannotated", "tag"},
                                 {"push.gpgsign", "push"}};

/* The settings that change what git stores. */
static const Effect STORING[] = {{"user.name", NAMING, "GIT_AUTHOR_NAME="},
                                 {"user.email", NAMING, "GIT_AUTHOR_EMAIL="},
                                 {"author.name", NAMING, "GIT_AUTHOR_NAME="},
                                 {"author.email", NAMING, "GIT_AUTHOR_EMAIL="},
                                 {"committer.name", NAMING, "GIT_COMMITTER_NAME="},
                                 {"committer.email", NAMING, "GIT_COMMITTER_EMAIL="},
                                 {"core.autocrlf", STAGING},
                                 {"core.eol", STAGING},
                                 {"core.excludesfile", IGNORING},
                                 {"core.attributesfile", STAGING},
                                 {"commit.cleanup", "commit"},
                                 {"i18n.commitencoding", COMMITTING},
                                 {"pull.rebase", "pull"},
                                 {"merge.ff", "merge pull"}};

/* By githooks(5). */
static const Effect HOOKS[] = {{"pre-commit", "commit"},
                               {"prepare-commit-msg", "commit merge pull rebase cherry-pick revert"},
                               {"commit-msg", "commit merge pull"},
                               {"post-commit", "commit rebase cherry-pick revert"},
                               {"pre-merge-commit", "merge pull"},
                               {"post-merge", "merge pull"},
                               {"pre-rebase", "rebase"},
                               {"post-rewrite", "rebase"},
                               {"applypatch-msg", "am"},
                               {"pre-applypatch", "am"},
                               {"post-checkout", "checkout switch"},
                               {"pre-push", "push"}};

typedef struct {
    Arena *arena;
    const Aftermath *run;
    Reader reader;
    GitItems all; /* the caller's settings */
    Files files;
    const GitUse *use;
    Repository repository; /* that it was used in */
    Map callers;           /* the last item for each key, of those whose conditions hold there */
    Map own;               /* the same, of the repository's own settings */
    const char *confirmed; /* the one host path that a repository led to, and that a warning has named */
} Review;

static bool condition_holds(const Review *review, const char *condition)
{
    static const char by_remote[] = "hasconfig:remote.*.url:";
    Arena *arena = review->arena;
    const Repository *repository = &review->repository;
    if (starts_with(condition, "onbranch:"))
        return git_pattern_matches(
            arena, arena_format(arena, "%s%s", strchr(condition, ':') + 1, ends_with(condition, "/") ? "**" : ""),
            repository->branch);
    if (!starts_with(condition, by_remote))
        return git_folder_matches(arena, condition, repository->git_folder);
    FOR_EACH (entry, repository->settings)
        if (entry->value && glob_matches("remote.*.url", entry->key.items[0]) &&
            git_pattern_matches(arena, condition + strlen(by_remote), entry->value))
            return true;
    return false;
}

/* Before the repository is known, every condition counts. */
static void gather(Review *review, GitItems items, StringList *filters)
{
    FOR_EACH (item, items) {
        const char *filter = filters ? filter_of_key(review->arena, item->setting.key) : NULL;
        if (filter)
            LIST_ADD(review->arena, filters, filter);
        if (!item->condition)
            map_put(review->arena, &review->callers, item->setting.key, item);
        else if (filters || condition_holds(review, item->condition))
            gather(review, item->included, filters);
    }
}

static bool enter_repository(Review *review, const char *work_tree, Error *error)
{
    Arena *arena = review->arena;
    Repository *repository = &review->repository;
    StringList folders = {0};
    *repository = (Repository){work_tree, .attributes = text_of("")};
    gather(review, review->all, &repository->defined_filters);
    const GitItem *attributes = map_get(&review->callers, "core.attributesfile");
    if (attributes && attributes->setting.value)
        (void)read_text(&review->reader,
                        find_file(&review->reader, expand_path(&review->reader, attributes->setting.value)), "git",
                        &repository->attributes);
    FOR_EACH (mount, review->run->scope->mounts)
        if (mount_shows_host(mount) && mount->kind != MOUNT_SYSTEM)
            LIST_ADD(arena, &folders, mount->source);
    if (!examine_repository(arena, &review->files, folders, repository, error))
        return false;
    review->callers = review->own = (Map){0};
    gather(review, review->all, NULL);
    FOR_EACH (entry, repository->settings)
        map_put(arena, &review->own, entry->key.items[0], entry);
    return true;
}

/* The caller's setting, unless the repository or the command has one that comes first. */
static const GitItem *deciding(const Review *review, const char *key)
{
    const GitItem *item = list_contains(review->use->overrides, key) ? NULL : map_get(&review->callers, key);
    return item && (item->is_override || !map_get(&review->own, key)) ? item : NULL;
}

/* As git has it outside, or NULL. */
static const char *value_of(const Review *review, const char *key)
{
    const Entry *own = list_contains(review->use->overrides, key) ? NULL : map_get(&review->own, key);
    const GitItem *callers = deciding(review, key);
    return callers ? callers->setting.value : own ? own->value : NULL;
}

static bool is_off(Arena *arena, const char *value)
{
    return value && (!*value || is_word_in(lower_case(arena, value), "false no off 0"));
}

static void explain_signing(const Review *review)
{
    for (const Effect *effect = SIGNING; effect < SIGNING + COUNT_OF(SIGNING); effect++) {
        const GitItem *item =
            is_word_in(review->use->command, effect->commands) ? deciding(review, effect->name) : NULL;
        if (item && !is_off(review->arena, item->setting.value))
            add_warning(
                review->arena, review->run,
                "git signs nothing in the jail, which has none of your keys, though %s sets %s; sign outside it%s",
                item->origin, effect->name, effect == SIGNING ? ", as with 'git commit --amend --no-edit -S'" : "");
    }
}

static bool has_variable(const Review *review, const char *start)
{
    FOR_EACH (variable, review->run->environment)
        if (start && starts_with(*variable, start))
            return true;
    return false;
}

static void note_lost(const Review *review, const char *key, StringList *lost)
{
    if (!list_contains(*lost, key))
        LIST_ADD(review->arena, lost, key);
}

static void find_lost_settings(const Review *review, StringList *lost)
{
    for (const Effect *effect = STORING; effect < STORING + COUNT_OF(STORING); effect++) {
        const GitItem *item =
            is_word_in(review->use->command, effect->commands) ? deciding(review, effect->name) : NULL;
        bool is_default = item && is_off(review->arena, item->setting.value) && !equal(effect->name, "merge.ff");
        if (item && !is_default && !has_variable(review, effect->variable))
            note_lost(review, effect->name, lost);
        else if (effect->variable && is_word_in(review->use->command, effect->commands) &&
                 !has_variable(review, effect->variable)) {
            const char *name = arena_copy(review->arena, effect->variable, strlen(effect->variable) - 1);
            if (nonempty_variable(name))
                note_lost(review, name, lost);
        }
    }
}

/* A payload may have written the repository, so a warning tells it no more of the host than a hint does. */
static bool may_confirm(Review *review, const Resolved *found)
{
    const Aftermath *run = review->run;
    if (!run->policy->has_path_hints || is_confidential(review->arena, run->policy, found) ||
        path_within_any(found->path, run->scope->masked) ||
        (review->confirmed && !equal(review->confirmed, found->path)))
        return false;
    review->confirmed = found->path;
    return true;
}

/* Whether the caller alone has chosen where that leads. */
static bool is_callers_choice(const Review *review, const GitItem *item, const Resolved *found)
{
    return item && item->is_trusted && !has_writable_link(review->run->scope, found);
}

/* Git passes over a hook that it cannot find, without a word. */
static void explain_hooks(Review *review, StringList *lost)
{
    Arena *arena = review->arena;
    const Repository *repository = &review->repository;
    const char *given = value_of(review, "core.hookspath");
    const GitItem *callers = deciding(review, "core.hookspath");
    if (list_contains(review->use->overrides, "core.hookspath"))
        return;
    const char *folder = !given                     ? path_resolve(arena, repository->common_folder, "hooks")
                         : starts_with(given, "~/") ? expand_path(&review->reader, given)
                                                    : given;
    for (const Effect *hook = HOOKS; hook < HOOKS + COUNT_OF(HOOKS); hook++) {
        if (!is_word_in(review->use->command, hook->commands) || strlen(folder) > WORD_BYTES_MAX)
            continue;
        Resolved found =
            reader_resolve(&review->reader, repository->work_tree, arena_format(arena, "%s/%s", folder, hook->name));
        if (!found.is_whole || !S_ISREG(found.status.st_mode) || !(found.status.st_mode & S_IXUSR))
            continue;
        if (!review->run->policy->carries_settings && callers)
            note_lost(review, "core.hookspath", lost);
        else if (!jail_shows(review->run, found.path) &&
                 (is_callers_choice(review, callers, &found) || may_confirm(review, &found)))
            add_warning(arena, review->run, "git did not run the hook %s, as the jail does not show %s; %s shows it",
                        hook->name, found.path, showing_flag(arena, path_parent(arena, found.path)));
    }
}

/* Git passes over a missing file of settings, too. A relative `given` starts at `folder`. */
static void explain_own_file(Review *review, const char *key, const char *folder, const char *given)
{
    Arena *arena = review->arena;
    if (!given || strlen(given) > WORD_BYTES_MAX || list_contains(review->use->overrides, key))
        return;
    Resolved found =
        reader_resolve(&review->reader, folder, starts_with(given, "~/") ? expand_path(&review->reader, given) : given);
    if (found.is_whole && S_ISREG(found.status.st_mode) && !jail_shows(review->run, found.path) &&
        may_confirm(review, &found))
        add_warning(arena, review->run,
                    "git ran without the repository's %s, as the jail does not show %s; %s shows it", key, found.path,
                    showing_flag(arena, found.path));
}

static void explain_own_files(Review *review)
{
    static const Effect files[] = {{"core.excludesfile", IGNORING}, {"core.attributesfile", FILTERING}};
    const Repository *repository = &review->repository;
    FOR_EACH (entry, repository->settings) {
        const char *key = entry->key.items[0];
        bool is_conditional = glob_matches("includeif.*.path", key) && strlen(key) <= WORD_BYTES_MAX &&
                              reader_spend(&review->reader, STEP_COST * strlen(key), key);
        const char *condition =
            is_conditional ? text_copy(review->arena, text_between(strchr(key, '.') + 1, strrchr(key, '.'))) : NULL;
        if (condition
                ? condition_holds(review, git_whole_condition(&review->reader, condition, repository->common_folder))
                : equal(key, "include.path"))
            explain_own_file(review, "include.path", repository->common_folder, entry->value);
    }
    for (const Effect *file = files; file < files + COUNT_OF(files); file++) {
        const Entry *own = map_get(&review->own, file->name);
        if (own && is_word_in(review->use->command, file->commands))
            explain_own_file(review, file->name, repository->work_tree, own->value);
    }
}

/* A program or a script that the command names, which the host has and the jail lacks; or NULL. */
static const char *hidden_part_of(Review *review, const GitItem *callers, const char *command)
{
    Arena *arena = review->arena;
    StringList words = list_split(arena, strlen(command) <= WORD_BYTES_MAX ? command : "", " \t\"'");
    if (!reader_spend(&review->reader, words.count * STEP_COST + strlen(command), command))
        return NULL;
    FOR_EACH (word, words) {
        const char *path = word == words.items && !strchr(*word, '/')          ? on_callers_path(arena, *word, NULL)
                           : matches_one_of("/* ~/* $HOME/* ${HOME}/*", *word) ? expand_path(&review->reader, *word)
                                                                               : NULL;
        Resolved found = path ? reader_resolve(&review->reader, "/", path) : (Resolved){0};
        mode_t mode = found.is_whole ? found.status.st_mode : 0;
        if ((S_ISREG(mode) || S_ISDIR(mode)) && !jail_shows(review->run, found.path) &&
            (is_callers_choice(review, callers, &found) || may_confirm(review, &found)))
            return found.path;
    }
    return NULL;
}

static void explain_lfs_storage(const Review *review, StringList *lost)
{
    Arena *arena = review->arena;
    const char *folder = value_of(review, "lfs.storage");
    if (!folder || strlen(folder) > WORD_BYTES_MAX)
        return;
    if (deciding(review, "lfs.storage") && !review->run->policy->carries_settings)
        note_lost(review, "lfs.storage", lost);
    else if (*folder == '/' && !git_lfs_can_store(arena, review->run->scope, folder))
        add_warning(arena, review->run,
                    "git-lfs could not use %s, which lfs.storage names, so git outside the jail will not find the "
                    "objects that it stored; --rw %s allows that",
                    folder, shell_quote(arena, folder));
    else if (deciding(review, "lfs.storage") && !git_lfs_can_store(arena, review->run->scope, folder))
        add_warning(arena, review->run,
                    "git-lfs ran without your lfs.storage, which leads out of the git folder; "
                    "make it an absolute path, and give that to --rw");
}

static void explain_filter(Review *review, const char *name, StringList *lost)
{
    Arena *arena = review->arena;
    if (!reader_spend(&review->reader, STEP_COST + 4 * strlen(name), name))
        return;
    const char *key = arena_format(arena, "filter.%s.process", name);
    key = value_of(review, key) ? key : arena_format(arena, "filter.%s.clean", name);
    const char *command = value_of(review, key);
    const GitItem *callers = deciding(review, key);
    if (!command)
        return;
    if (equal(name, "lfs"))
        explain_lfs_storage(review, lost);
    const char *hidden = hidden_part_of(review, callers, command);
    if (callers && !review->run->policy->carries_settings)
        note_lost(review, arena_format(arena, "filter.%s", name), lost);
    else if (callers && !git_setting_is_carried(arena, &callers->setting))
        add_warning(arena, review->run, "git stored files without the filter %s, as %s in %s may hold a credential",
                    name, key, callers->origin);
    else if (hidden)
        add_warning(arena, review->run, "git could not run the filter %s, as the jail does not show %s; %s shows it",
                    name, hidden, showing_flag(arena, hidden));
}

static void explain_use(Review *review, StringList *lost)
{
    const char *command = review->use->command;
    explain_signing(review);
    if (!review->run->policy->carries_settings)
        find_lost_settings(review, lost);
    explain_hooks(review, lost);
    explain_own_files(review);
    /* The attribute that "git lfs track" writes may not have reached the host. */
    if (equal(command, "lfs"))
        explain_filter(review, "lfs", lost);
    FOR_EACH (filter, review->repository.filters)
        if (is_word_in(command, FILTERING))
            explain_filter(review, *filter, lost);
}

static void explain_alias(const Review *review)
{
    const char *key = arena_format(review->arena, "alias.%s", lower_case(review->arena, review->use->command));
    const GitItem *alias = review->run->has_failed ? map_get(&review->callers, key) : NULL;
    if (alias && !review->run->policy->carries_settings)
        add_warning(review->arena, review->run, "git ran without your settings, such as %s; " CARRY_ADVICE, key);
    else if (alias && !git_setting_is_carried(review->arena, &alias->setting))
        add_warning(review->arena, review->run, "git ran without %s of %s, as it may hold a credential", key,
                    alias->origin);
}

/* A hook that finds none of its own settings often checks nothing, and succeeds. */
static void explain_asked_keys(const Review *review)
{
    Arena *arena = review->arena;
    FOR_EACH (asked, review->run->uses->git_keys) {
        const GitItem *item = map_get(&review->callers, git_plain_key(arena, *asked));
        /* Scripts ask for these as a matter of course, and the jail has no use for them. */
        if (item && !matches_one_of("credential.* core.pager pager.* core.fsmonitor safe.*", item->setting.key) &&
            git_setting_is_left_out(arena, &item->setting))
            add_warning(arena, review->run,
                        "git config did not find %s of %s, as it may hold a credential; if it holds none, set it in "
                        "the repository",
                        *asked, item->origin);
    }
}

static bool changes_repository(const GitUse *use)
{
    return is_word_in(use->command, FILTERING " tag push clean");
}

/* NULL if the use changes nothing. The search costs the square of the folder's length, which the payload chooses. */
static const char *work_tree_of(Review *review, const GitUse *use)
{
    SCOPED_ARENA scratch = {0};
    size_t length = strlen(use->folder);
    if (!changes_repository(use) || !reader_spend(&review->reader, length * length / 2, use->folder))
        return NULL;
    const char *top = git_work_tree(&scratch, path_resolve(&scratch, use->folder, ".git"), "/");
    return top ? arena_string(review->arena, top) : use->folder;
}

static bool review_changes(Review *review, Error *error)
{
    Arena *arena = review->arena;
    StringList work_trees = {0};
    StringList lost = {0};
    StringList of_each_use = {0};
    FOR_EACH (use, review->run->uses->git) {
        const char *work_tree = work_tree_of(review, use);
        LIST_ADD(arena, &of_each_use, work_tree ? work_tree : "");
        if (work_tree && !list_contains(work_trees, work_tree))
            LIST_ADD(arena, &work_trees, work_tree);
    }
    work_trees.count = work_trees.count < REPOSITORIES_MAX ? work_trees.count : REPOSITORIES_MAX;
    FOR_EACH (work_tree, work_trees) {
        if (!enter_repository(review, *work_tree, error))
            return false;
        FOR_EACH (use, review->run->uses->git) {
            review->use = use;
            if (equal(of_each_use.items[use - review->run->uses->git.items], *work_tree))
                explain_use(review, &lost);
        }
    }
    if (lost.count)
        add_warning(arena, review->run, "git ran without your settings for %s; " CARRY_ADVICE,
                    list_join(arena, lost, ", "));
    return true;
}

void explain_git_settings(Arena *arena, const Aftermath *run)
{
    Review review = {arena, run, {arena, run->scope}};
    Error error;
    bool has_changed = false;
    FOR_EACH (use, run->uses->git)
        has_changed = has_changed || changes_repository(use);
    /* The payload chooses the keys, so a warning tells it of the host as a hint does. */
    bool has_asked = run->uses->git_keys.count && run->policy->has_path_hints;
    if (!has_changed && !has_asked && !(run->has_failed && run->uses->git.count))
        return;
    review.all = read_git_settings(&review.reader);
    /* It is done again for what it notes. */
    if (run->policy->carries_settings)
        carry_git_settings(&review.reader, review.all);
    gather(&review, review.all, &(StringList){0});
    FOR_EACH (use, run->uses->git) {
        review.use = use;
        explain_alias(&review);
    }
    if (has_asked)
        explain_asked_keys(&review);
    bool is_reviewed = review_changes(&review, &error);
    files_stop(&review.files);
    if (!reader_close(&review.reader, &error) || !is_reviewed)
        add_warning(arena, run, "cannot tell whether git followed your settings and ran your hooks: %s", error.message);
    FOR_EACH (source, review.reader.settings.sources)
        if (source->programs)
            add_warning(arena, run, "git ran without %s, as %s", source->origin, source->text);
}
