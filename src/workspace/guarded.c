#include "workspace/guarded.h"

#include "base/fd.h"
#include "base/path.h"

#include <ctype.h>
#include <sys/stat.h>

enum { SETTING_BYTES_MAX = 4096 };

static const char START_UP_FILES[] =
    ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin "
    ".zlogout .cshrc .kshrc .xprofile .envrc .config/fish/config.fish "
    ".claude/settings.json .claude/settings.local.json .codex/config.toml .codex/hooks.json .gemini/settings.json "
    ".mcp.json";

StringList guarded_files(Arena *arena, const char *workspace)
{
    StringList names = list_split(arena, arena_format(arena, "%s .git/hooks", START_UP_FILES), " ");
    StringList hooks = folder_names(arena, path_resolve(arena, workspace, ".git/hooks"));
    FOR_EACH (hook, hooks)
        if (!ends_with(*hook, ".sample"))
            LIST_ADD(arena, &names, arena_format(arena, ".git/hooks/%s", *hook));
    StringList files = {0};
    FOR_EACH (name, names) {
        const char *real = path_real(arena, path_resolve(arena, workspace, *name));
        if (real)
            LIST_ADD(arena, &files, real);
    }
    return files;
}

Guard guard_of(const char *path, mode_t after, mode_t before)
{
    /* With a HEAD, git may take the workspace itself for a repository, and any "config" for its settings. */
    if (is_word_in(path, START_UP_FILES) || (equal(path, "HEAD") && !before && !S_ISDIR(after)))
        return GUARD_ALWAYS;
    if (is_word_in(path, ".gitconfig .config/git/config"))
        return GUARD_SETTINGS;
    /* A file or a link in the place of .git points git at a folder of the payload's choosing. */
    const char *name = path_name(path);
    if (equal(name, ".git"))
        return S_ISDIR(after) && (!before || S_ISDIR(before)) ? GUARD_NONE : GUARD_ALWAYS;
    const char *inside = starts_with(path, ".git/") ? path + strlen(".git") : strstr(path, "/.git/");
    inside = inside && starts_with(inside, "/.git/") ? inside + strlen("/.git") : inside;
    /* "git init" makes one link, to see whether it can. */
    if (inside && S_ISLNK(after) && !glob_matches("/t??????", inside))
        return GUARD_ALWAYS;
    if (!inside || S_ISDIR(after) || starts_with(inside, "/refs/") || starts_with(inside, "/logs/"))
        return GUARD_NONE;
    if (is_word_in(name, "config config.worktree"))
        return GUARD_SETTINGS;
    bool is_hook = (strstr(inside, "/hooks/") && !ends_with(name, ".sample")) || equal(name, "hooks");
    bool redirects = equal(name, "commondir") && (before || !starts_with(inside, "/worktrees/"));
    return is_hook || redirects ? GUARD_ALWAYS : GUARD_NONE;
}

/* "section.name=value" for each setting, the name in lower case. A subsection is left out, as no pattern needs it. */
static StringList settings_in(Arena *arena, Text text)
{
    StringList settings = {0};
    const char *section = "";
    for (text = text_without_bom(text); text.length;) {
        Text line = text_trim(text_take_line(&text));
        /* A setting may follow its heading on the same line, and "]" may stand in a subsection's quotes. */
        while (text_starts_with(line, "[")) {
            section = lower_case(arena, arena_copy(arena, line.start + 1, strcspn(line.start + 1, " \t.]\n")));
            size_t end = 0;
            for (bool is_quoted = false; end < line.length && (is_quoted || line.start[end] != ']'); end++) {
                is_quoted ^= line.start[end] == '"';
                end += line.start[end] == '\\';
            }
            line = text_trim(text_after(line, end + 1));
        }
        size_t length = 0;
        while (length < line.length && (isalnum((unsigned char)line.start[length]) || line.start[length] == '-'))
            length++;
        Builder setting = {.arena = arena};
        builder_format(&setting, "%s.%s=", section, lower_case(arena, arena_copy(arena, line.start, length)));
        /* The lines that continue a value count as part of it, and are read as settings too, in case they do not. */
        builder_add(&setting, text_trim(text_after(text_trim(text_after(line, length)), 1)));
        Text ahead = text;
        while (ahead.length && ends_with(setting.bytes, "\\") && setting.length < SETTING_BYTES_MAX)
            builder_add(&setting, text_trim(text_take_line(&ahead)));
        if (length)
            LIST_ADD(arena, &settings, setting.bytes);
    }
    return settings;
}

static bool runs_a_program(const char *setting)
{
    static const char *const patterns[] = {
        "core.fsmonitor=*",
        "core.hookspath=*",
        "core.sshcommand=*",
        "core.askpass=*",
        "core.gitproxy=*",
        "core.alternaterefscommand=*",
        "*.editor=*",
        "*.pager=*",
        "pager.*",
        "alias.*=*!*",
        "submodule.update=*!*",
        "filter.*",
        "diff.external=*",
        "diff.textconv=*",
        "merge.driver=*",
        "credential.helper=*",
        "include*.path=*",
        "gpg.*",
        "*.cmd=*",
        "*.command=*",
        "*tool.path=*",
        "remote.uploadpack=*",
        "remote.receivepack=*",
        "remote.vcs=*",
        "protocol.allow=*",
        "init.templatedir=*",
        "interactive.difffilter=*",
    };
    for (size_t index = 0; index < COUNT_OF(patterns); index++)
        if (glob_matches(patterns[index], setting))
            return true;
    return false;
}

const char *new_program_setting(Arena *arena, Text old_settings, Text new_settings)
{
    StringList known = settings_in(arena, old_settings);
    StringList settings = settings_in(arena, new_settings);
    FOR_EACH (setting, settings)
        if (runs_a_program(*setting) && !list_contains(known, *setting))
            return arena_copy(arena, *setting, strcspn(*setting, "="));
    return NULL;
}
