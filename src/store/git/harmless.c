#include "store/git/harmless.h"

#include <ctype.h>

/* Whatever their values. A "*" stands for a subsection, or for any name of a section that names no program. */
static const char HARMLESS_KEYS[] =
    "core.repositoryformatversion core.filemode core.bare core.logallrefupdates core.symlinks core.ignorecase "
    "core.precomposeunicode core.autocrlf core.eol core.safecrlf core.whitespace core.quotepath core.abbrev "
    "core.compression core.commentchar core.longpaths core.preloadindex core.trustctime core.checkstat "
    "core.untrackedcache core.commitgraph core.multipackindex core.sparsecheckout core.sparsecheckoutcone "
    "core.splitindex index.version index.sparse feature.manyfiles extensions.objectformat "
    "extensions.worktreeconfig extensions.relativeworktrees "
    "user.name user.email user.useconfigonly author.name author.email committer.name committer.email "
    "init.defaultbranch color.* advice.* i18n.commitencoding i18n.logoutputencoding "
    "branch.autosetupmerge branch.autosetuprebase branch.sort branch.*.merge branch.*.rebase branch.*.description "
    "remote.*.fetch remote.*.push remote.*.tagopt remote.*.prune remote.*.mirror remote.*.promisor "
    "remote.*.partialclonefilter remote.*.followremotehead remote.*.skipfetchall "
    "submodule.active submodule.recurse submodule.*.active submodule.*.branch submodule.*.ignore submodule.*.shallow "
    "submodule.*.fetchrecursesubmodules "
    "pull.rebase pull.ff push.default push.autosetupremote push.followtags fetch.prune fetch.prunetags merge.ff "
    "merge.conflictstyle merge.renamelimit rebase.autostash rebase.autosquash rebase.updaterefs rerere.enabled "
    "rerere.autoupdate diff.algorithm diff.renames diff.renamelimit diff.colormoved diff.noprefix "
    "diff.mnemonicprefix status.short status.branch log.date log.decorate log.follow tag.sort commit.gpgsign "
    "commit.verbose tag.gpgsign gc.auto gc.autodetach maintenance.auto pack.threads http.postbuffer "
    /* What editors, gh and git-lfs note there, also while a jailed command runs. */
    "branch.*.vscode-merge-base branch.*.github-pr-owner-number branch.*.github-pr-base-branch branch.*.gh-merge-base "
    "remote.*.gh-resolved gui.geometry gui.wmstate lfs.repositoryformatversion lfs.*.access lfs.*.locksverify";

static const char REMOTE_KEYS[] =
    "remote.*.url remote.*.pushurl remote.pushdefault branch.*.remote branch.*.pushremote submodule.*.url "
    "extensions.partialclone";

/* An alias can give git any option, and some of those run a program. */
static const char ALIAS_COMMANDS[] = "status log diff show branch checkout switch commit add blame tag";
static const char ALIAS_OPTIONS[] =
    "-s -sb -b -v -a -1 --short --branch --oneline --graph --decorate --all --stat --cached --staged --amend HEAD";

static bool matches_any(const char *key, const char *patterns)
{
    SCOPED_ARENA arena = {0};
    for (const char *at = patterns; *at; at += *at == ' ') {
        Text pattern = {at, strcspn(at, " ")};
        if (*key == *at && glob_matches(text_copy(&arena, pattern), key))
            return true;
        at += pattern.length;
    }
    return false;
}

bool git_key_names_remote(const char *key)
{
    return matches_any(key, REMOTE_KEYS);
}

bool git_key_may_be_removed(const char *key)
{
    return matches_any(key, "branch.*.* remote.*.* submodule.*.* core.worktree");
}

/* "NAME::" and an unknown "NAME://" run the program git-remote-NAME. Git would expand "~" and "%" in a path. */
static bool is_plain_remote(const char *value)
{
    SCOPED_ARENA arena = {0};
    for (const char *at = value; *at; at++)
        if (iscntrl((unsigned char)*at))
            return false;
    size_t scheme = strcspn(value, ":/");
    if (starts_with(value + scheme, "://"))
        return is_word_in(arena_copy(&arena, value, scheme), "https http ssh git") ||
               (starts_with(value, "file:///") && !strchr(value, '%'));
    return !starts_with(value + scheme, "::") && !is_one_of(*value, "-~%");
}

/* Git passes a remote's name to "git fetch", which would take it for an option or an address if it looks like one. */
static bool has_plain_remote_name(const char *key)
{
    const char *name = key + strlen("remote.");
    return !starts_with(key, "remote.") || is_plain_remote(name);
}

static bool is_plain_alias(const char *value)
{
    SCOPED_ARENA arena = {0};
    StringList words = list_split(&arena, value, " ");
    FOR_EACH (word, words)
        if (!is_word_in(*word, word == words.items ? ALIAS_COMMANDS : ALIAS_OPTIONS))
            return false;
    return words.count;
}

bool git_setting_is_harmless(const GitSetting *setting)
{
    const char *value = setting->value ? setting->value : "";
    /* Git gives no meaning to a name that stands above all headings. */
    if (!strchr(setting->key, '.'))
        return true;
    if (!has_plain_remote_name(setting->key))
        return false;
    if (equal(setting->key, "extensions.refstorage"))
        return is_word_in(value, "files reftable");
    if (git_key_names_remote(setting->key))
        return is_plain_remote(value);
    if (starts_with(setting->key, "alias."))
        return is_plain_alias(value);
    if (glob_matches("submodule.*.update", setting->key))
        return is_word_in(value, "checkout rebase merge none");
    return matches_any(setting->key, HARMLESS_KEYS);
}
