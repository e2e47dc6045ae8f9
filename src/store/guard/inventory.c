#include "base/units.h"
#include "store/guard/repositories.h"
#include "store/guard/scanner.h"

/* Enough to look at half a million paths. */
#define BUDGET (256 * MIB)
#define BUDGET_PER_FOLDER (2 * KIB)

/* At the top of every folder that a payload can write to. */
static const char START_UP_FILES[] =
    ".bashrc .bash_profile .bash_login .bash_logout .bash_aliases .profile .zshrc .zshenv .zprofile .zlogin "
    ".zlogout .cshrc .kshrc .xprofile .envrc .config/fish/config.fish "
    ".claude/settings.json .claude/settings.local.json .claude/hooks .codex/config.toml .codex/hooks.json "
    ".gemini/settings.json .gemini/.env .mcp.json .cursor/mcp.json .cursor/hooks.json .vscode/tasks.json "
    ".vscode/mcp.json opencode.json opencode.jsonc .opencode/plugin .opencode/plugins";

static const char HOME_FILES[] =
    ".bashrc.d .xinitrc .xsession .xsessionrc .pam_environment .config/fish/conf.d .config/fish/functions "
    ".config/autostart "
    ".config/systemd/user .config/environment.d .config/direnv .vimrc .tmux.conf .claude.json .config/opencode "
    ".ssh/config .ssh/rc .ssh/authorized_keys";

void inventory_add(Arena *arena, Inventory *inventory, Guarded *file)
{
    LIST_ADD(arena, &inventory->files, file);
    map_put(arena, &inventory->by_path, file->path, file);
}

static void scan_each(Scanner *scanner, const char *folder, const char *names)
{
    StringList list = list_split(scanner->arena, names, " ");
    FOR_EACH (name, list)
        scan_tree(scanner, folder, *name, (Trail){"", .is_own = true, .pins = true});
}

/* A file on the way stands in the place of a folder, and so it must stay too. */
static void scan_given(Scanner *scanner, const char *path)
{
    Trail trail = {"", .is_own = true, .pins = true};
    Resolved found = view_resolve(scanner->view, scanner->arena, "/", path);
    scan_tree(scanner, "/", path, trail);
    if (!found.is_whole)
        scan_add(scanner, &found, GUARDED_FILE, trail);
}

static void scan_all(Scanner *scanner)
{
    const GuardScope *scope = scanner->scope;
    scan_each(scanner, scope->root, START_UP_FILES);
    if (scope->home) {
        scan_each(scanner, scope->home, START_UP_FILES);
        scan_each(scanner, scope->home, HOME_FILES);
    }
    /* A flood among those files must not keep git's from being looked at. */
    scanner->inventory.is_cut = !scanner->budget;
    scanner->budget = BUDGET + BUDGET_PER_FOLDER * scope->folders.count;
    scanner->kept_bytes = 0;
    scan_repositories(scanner);
}

Inventory take_inventory(Arena *arena, const View *view, const GuardScope *scope)
{
    View limited = *view;
    Scanner scanner = {arena, &limited, scope, .budget = BUDGET};
    limited.budget = &scanner.budget;
    limited.watcher = scope->watcher;
    if (scope->given)
        scan_given(&scanner, scope->given);
    else
        scan_all(&scanner);
    scanner.inventory.is_cut |= !scanner.budget;
    return scanner.inventory;
}
