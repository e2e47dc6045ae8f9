#include "settings/git.h"

#include "base/path.h"
#include "settings/certificates.h"
#include "settings/credentials.h"

/* Their values are free text that is the point of them, so they are not searched for credentials. */
static const char NAME_KEYS[] = "user.name user.email author.name author.email committer.name committer.email";

/*
 * Not here: credentials and their helpers, signing, proxies, mail, ssh's command, the pager, the file monitor,
 * maintenance, safe.directory, and whatever git does not define.
 */
static const char KEYS[] =
    "user.useconfigonly init.defaultbranch init.defaultobjectformat init.defaultrefformat alias.* advice.* color.* "
    "core.autocrlf core.eol core.safecrlf core.whitespace core.quotepath core.abbrev core.compression core.commentchar "
    "core.commentstring core.filemode core.symlinks core.ignorecase core.precomposeunicode core.longpaths "
    "core.preloadindex core.trustctime core.checkstat core.untrackedcache core.commitgraph core.bigfilethreshold "
    "core.sharedrepository core.checkroundtripencoding core.editor sequence.editor "
    "add.* am.* apply.* blame.* branch.* checkout.* clean.requireforce clone.* column.* commit.cleanup commit.status "
    "commit.verbose diff.* difftool.* feature.* fetch.* format.* gc.* grep.* help.autocorrect i18n.* index.* log.* "
    "merge.* mergetool.* notes.* pack.* pretty.* protocol.version protocol.*allow pull.* push.default "
    "push.autosetupremote push.followtags push.recursesubmodules push.useforceifincludes rebase.* remote.pushdefault "
    "remote.*.fetch remote.*.push remote.*.prune remote.*.tagopt rerere.* revert.* stash.* status.* submodule.recurse "
    "submodule.fetchjobs tag.sort trailer.* transfer.fsckobjects versionsort.suffix worktree.* "
    "filter.*.clean filter.*.smudge filter.*.process filter.*.required "
    "lfs.concurrenttransfers lfs.fetchinclude lfs.fetchexclude lfs.skipdownloaderrors lfs.allowincompletepush "
    "lfs*.locksverify http*.sslverify http*.version http*.postbuffer http*.lowspeedlimit http*.lowspeedtime";

static const char URL_KEYS[] = "url.*.insteadof url.*.pushinsteadof lfs.url lfs.pushurl";
static const char FILE_KEYS[] = "core.excludesfile core.attributesfile commit.template";
static const char FOLDER_KEYS[] = "core.hookspath init.templatedir";
static const char CERTIFICATE_KEYS[] = "http*.sslcainfo http*.sslcapath";

bool git_setting_is_carried(Arena *arena, const GitSetting *setting)
{
    const char *name = strrchr(setting->key, '.');
    return name && matches_one_of(KEYS, setting->key) && !mentions_credential(arena, name) &&
           equal(urls_without_credentials(arena, setting->key), setting->key) &&
           !(setting->value && may_hold_credential(arena, setting->value));
}

bool git_setting_is_left_out(Arena *arena, const GitSetting *setting)
{
    const char *const others[] = {NAME_KEYS, URL_KEYS, FILE_KEYS, FOLDER_KEYS, CERTIFICATE_KEYS, "lfs.storage"};
    for (size_t index = 0; index < COUNT_OF(others); index++)
        if (matches_one_of(others[index], setting->key))
            return false;
    return !git_setting_is_carried(arena, setting);
}

/* A relative folder lies in the git folder. */
bool git_lfs_can_store(Arena *arena, const SettingsScope *scope, const char *folder)
{
    if (*folder != '/')
        return !strstr(folder, "..");
    const Mount *around = mount_around(scope->mounts, path_resolve(arena, "/", folder), true);
    return mount_shows_host(around) && around->writable;
}

/* Such a file is copied as it is, so neither a planted link nor a planted setting may choose just any file. */
static bool may_copy(const GitItem *item, const char *named, Found file)
{
    const char *name = path_name(file.path);
    return matches_one_of("*ignore* *exclude* *attributes* *gitmessage*", name) ||
           (item->is_trusted && file.is_trusted && equal(name, path_name(named)));
}

static Text without_comments(Arena *arena, Text text)
{
    Builder kept = {.arena = arena};
    for (text = text_without_bom(text); text.length;) {
        Text line = text_take_line(&text);
        if (text_starts_with(line, "#"))
            continue;
        builder_add(&kept, line);
        builder_add_char(&kept, '\n');
    }
    return builder_text(&kept);
}

static const char *carry_named_file(Reader *reader, const GitItem *item, const char *named)
{
    Arena *arena = reader->arena;
    const char *key = item->setting.key;
    Found file = find_file(reader, named);
    Text text = text_of("");
    if (file.path && !may_copy(item, named, file))
        note_source(reader, (Source){SOURCE_UNREAD, "git", file.path, "a payload could have chosen that file"});
    else if (read_text(reader, file, "git", &text) && !equal(key, "commit.template"))
        text = without_comments(arena, text);
    const char *name = arena_format(arena, "%s-%zu", strchr(key, '.') + 1, reader->settings.files.count);
    return carry_file(reader, (CarriedFile){name, text, equal(key, "core.excludesfile")});
}

/* If it cannot be shown, the setting still names it, so that git runs no other hooks in its place. */
static const char *show_named_folder(Reader *reader, const GitItem *item, const char *named)
{
    const SettingsScope *scope = reader->scope;
    Found folder = find_file(reader, named);
    if (!folder.is_folder || !folder.is_trusted || !item->is_trusted)
        return named;
    /* A run in another workspace may have planted a link. */
    const char *name = path_name(folder.path);
    if (!equal(name, path_name(path_resolve(reader->arena, "/", named))) && !matches_one_of("*hook* *template*", name))
        return named;
    bool is_broad = path_within(scope->home, folder.path) || !strchr(folder.path + 1, '/') ||
                    (scope->workspace && path_within(scope->workspace, folder.path)) ||
                    matches_one_of("*/.config */.local */.local/share /dev/* /sys/*", folder.path);
    if (!is_broad)
        LIST_ADD(reader->arena, &reader->settings.folders, folder.path);
    return folder.path;
}

/* The subsection is a URL, and the name that follows it is no part of that. */
static const char *key_without_credentials(Arena *arena, const char *key)
{
    const char *name = strrchr(key, '.');
    return arena_format(arena, "%s%s", urls_without_credentials(arena, text_copy(arena, text_between(key, name))),
                        name);
}

/* The key is NULL if it is left out. */
static GitSetting carried_form(Reader *reader, const GitItem *item)
{
    Arena *arena = reader->arena;
    const char *key = item->setting.key;
    const char *value = item->setting.value;
    if (is_word_in(key, NAME_KEYS) || git_setting_is_carried(arena, &item->setting))
        return item->setting;
    if (!value)
        return (GitSetting){0};
    /* In a folder of the jail's own, the objects would be lost when the run ends. */
    if (equal(key, "lfs.storage"))
        return git_lfs_can_store(arena, reader->scope, value) ? item->setting : (GitSetting){0};
    const char *path = starts_with(value, "~/") ? expand_path(reader, value) : value;
    if (is_word_in(key, FILE_KEYS))
        return (GitSetting){key, *path == '/' ? carry_named_file(reader, item, path) : value};
    if (is_word_in(key, FOLDER_KEYS))
        return (GitSetting){key, *path == '/' ? show_named_folder(reader, item, path) : value};
    if (matches_one_of(URL_KEYS, key))
        return (GitSetting){key_without_credentials(arena, key), urls_without_credentials(arena, value)};
    const char *place = matches_one_of(CERTIFICATE_KEYS, key) ? carry_certificates(reader, path, false) : NULL;
    return (GitSetting){place ? key_without_credentials(arena, key) : NULL, place};
}

static void add_include(Builder *text, const char *condition, const char *path)
{
    git_config_add(text, &(GitSetting){arena_format(text->arena, "includeif.%s.path", condition), path});
}

/* Git itself judges the condition. But a private copy of the workspace lies at another path than it names. */
static void add_conditional(const Reader *reader, const char *condition, const char *path, Builder *text)
{
    Arena *arena = reader->arena;
    const SettingsScope *scope = reader->scope;
    const char *pattern = strchr(condition, ':');
    add_include(text, condition, path);
    if (!scope->copy || !starts_with(condition, "gitdir") || !pattern++)
        return;
    if (git_folder_matches(arena, condition, path_resolve(arena, scope->workspace, ".git")))
        add_include(text, arena_format(arena, "gitdir:%s/%s", scope->copy, ends_with(pattern, "**") ? "**" : ".git"),
                    path);
    else if (path_within(pattern, scope->workspace))
        add_include(text, arena_format(arena, "gitdir:%s/%s", scope->copy, path_below(pattern, scope->workspace)),
                    path);
}

static void add_quoted(Builder *out, const char *word)
{
    builder_add_char(out, '\'');
    for (; *word; word++)
        builder_add(out, *word == '\'' ? text_of("'\\''") : (Text){word, 1});
    builder_add_char(out, '\'');
}

/* In the form of GIT_CONFIG_PARAMETERS. */
static void add_override(Builder *overrides, GitSetting setting)
{
    builder_add_string(overrides, overrides->length ? " " : "");
    add_quoted(overrides, setting.key);
    if (setting.value) {
        builder_add_char(overrides, '=');
        add_quoted(overrides, setting.value);
    }
}

static Text carried_text(Reader *reader, GitItems items, Builder *overrides)
{
    Arena *arena = reader->arena;
    Builder text = {.arena = arena};
    FOR_EACH (item, items) {
        if (!item->condition) {
            GitSetting setting = carried_form(reader, item);
            if (setting.key)
                git_config_add(&text, &setting);
            if (setting.key && item->is_override)
                add_override(overrides, setting);
            continue;
        }
        Text included = carried_text(reader, item->included, overrides);
        if (!included.length)
            continue;
        const char *name = arena_format(arena, CARRIED_GIT_SETTINGS "-%zu", reader->settings.files.count);
        const char *condition = strstr(item->condition, "@") && strstr(item->condition, "://")
                                    ? urls_without_credentials(arena, item->condition)
                                    : item->condition;
        add_conditional(reader, condition, carry_file(reader, (CarriedFile){name, included}), &text);
    }
    return builder_text(&text);
}

static bool sets_name(GitItems items)
{
    FOR_EACH (item, items)
        if (item->condition ? sets_name(item->included) : is_word_in(item->setting.key, NAME_KEYS))
            return true;
    return false;
}

/*
 * Scripts ask "git config --global user.email", and set a name of their own if there is none. So the name is repeated
 * in the home, unless it depends on a condition, which it would override from there.
 */
static void seed_names(Reader *reader, GitItems items)
{
    Builder text = {.arena = reader->arena};
    FOR_EACH (item, items) {
        if (item->condition && sets_name(item->included))
            return;
        if (!item->condition && is_word_in(item->setting.key, NAME_KEYS))
            git_config_add(&text, &item->setting);
    }
    if (text.length)
        LIST_ADD(reader->arena, &reader->settings.seeds, (Seed){".gitconfig", .content = builder_text(&text)});
}

void carry_git_settings(Reader *reader, GitItems items)
{
    Builder overrides = {.arena = reader->arena};
    (void)carry_file(reader, (CarriedFile){CARRIED_GIT_SETTINGS, carried_text(reader, items, &overrides)});
    /* The file alone would let the repository's settings win. */
    if (overrides.length)
        carry_variable(reader, "GIT_CONFIG_PARAMETERS", builder_string(&overrides));
    seed_names(reader, items);
}
