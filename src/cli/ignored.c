#include "cli/ignored.h"

#include "base/fd.h"
#include "base/path.h"
#include "base/tree.h"
#include "session/helper.h"
#include "store/fingerprint.h"
#include "store/git/config.h"
#include "store/git/index.h"
#include "store/git/layout.h"
#include "store/git/paths.h"
#include "store/store.h"
#include "task/task.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#define RULES_BYTES_MAX (4 * MIB)
/* With hard links, a payload can put one large file of rules, or one index, in any number of folders. */
#define BUDGET (512 * MIB)

enum { RULES_BYTE_COST = 16, TRACKED_COST = 64 };

/* Status 1 says that nothing is ignored. */
static const char SCRIPT[] = "git -c core.excludesFile=.git/global check-ignore --no-index --stdin -z || [ $? = 1 ]";

typedef struct {
    Arena *arena;
    View view;
    const char *top; /* of the repository, or else the workspace */
    int skeleton;
    Map folders;
    Map tracked;           /* absolute paths, with the folders above them */
    const char *work_tree; /* whose index is being read */
} Inquiry;

static bool put_file(const Inquiry *inquiry, const char *path, Text content)
{
    SCOPED_ARENA arena = {0};
    SCOPED_FD file = create_beneath(&arena, inquiry->skeleton, path, false);
    return file >= 0 && write_all(file, content);
}

/* A file that is missing or cannot be read has no rules, to git as to us. */
static bool copy_rules(const Inquiry *inquiry, const char *from, const char *to)
{
    SCOPED_ARENA arena = {0};
    Text rules;
    return !from || !view_read(&inquiry->view, &arena, from, RULES_BYTES_MAX, &rules) ||
           (view_spend(&inquiry->view, RULES_BYTE_COST * rules.length) && put_file(inquiry, to, rules));
}

/* In the front, as the caller's own settings can name any file. */
static Text callers_rules(Arena *arena)
{
    const char *home = getenv("HOME") ? getenv("HOME") : "/";
    const char *base = getenv("XDG_CONFIG_HOME");
    const char *folder = base && *base ? path_resolve(arena, base, "git") : path_resolve(arena, home, ".config/git");
    const char *files[] = {path_resolve(arena, folder, "config"), path_resolve(arena, home, ".gitconfig")};
    const char *named = path_resolve(arena, folder, "ignore");
    Text text;
    for (size_t index = 0; index < COUNT_OF(files); index++) {
        GitSettings settings = {0};
        if (read_file(arena, AT_FDCWD, files[index], MIB, &text) && git_config_parse(arena, text, &settings))
            FOR_EACH (setting, settings)
                if (setting->value && equal(setting->key, "core.excludesfile"))
                    named = path_resolve(arena, home, setting->value + (starts_with(setting->value, "~/") ? 2 : 0));
    }
    named = path_real(arena, named);
    return named && view_read(&HOST_VIEW, arena, named, RULES_BYTES_MAX, &text) ? text : text_of("");
}

static void note_tracked(const IndexEntry *entry, void *context)
{
    Inquiry *inquiry = context;
    SCOPED_ARENA arena = {0};
    for (const char *path = path_resolve(&arena, inquiry->work_tree, entry->path);
         !equal(path, "/") && !map_get(&inquiry->tracked, path) &&
         view_spend(&inquiry->view, TRACKED_COST + strlen(path));
         path = path_parent(&arena, path))
        map_put(inquiry->arena, &inquiry->tracked, arena_string(inquiry->arena, path), inquiry);
}

/* Both indexes count: a file that the sandbox has removed from git is no ignored one. */
static void read_tracked(Inquiry *inquiry, const char *folder)
{
    SCOPED_ARENA arena = {0};
    GitIndexes indexes = {0};
    struct stat status;
    if (!view_status(&inquiry->view, path_resolve(&arena, folder, ".git"), &status))
        return;
    inquiry->work_tree = folder;
    (void)git_read_indexes(&HOST_VIEW, &arena, git_folder(&arena, folder), &indexes);
    (void)git_read_indexes(&inquiry->view, &arena, git_folder(&arena, folder), &indexes);
    FOR_EACH (index, indexes)
        git_index_visit(*index, note_tracked, inquiry);
}

static bool add_folders_above(Inquiry *inquiry, const char *path)
{
    Arena *arena = inquiry->arena;
    while (!equal(path, inquiry->top) && !map_get(&inquiry->folders, path = path_parent(arena, path))) {
        const char *rules = path_resolve(arena, path, ".gitignore");
        map_put(arena, &inquiry->folders, path, inquiry);
        read_tracked(inquiry, path);
        if (!copy_rules(inquiry, rules, path_below(rules, inquiry->top)))
            return false;
    }
    return true;
}

/* What lies in a .git goes with the folder that holds it. NULL for the top's own. */
static const char *subject_of(const Inquiry *inquiry, const Change *change, bool *is_folder)
{
    const char *path = change->path;
    *is_folder = S_ISDIR(change->mode ? change->mode : fingerprint_mode(change->base)) || git_path_is_internal(path);
    while (git_path_is_internal(path))
        path = path_parent(inquiry->arena, path);
    path = path_resolve(inquiry->arena, inquiry->view.workspace, path);
    return equal(path, inquiry->view.workspace) ? NULL : path;
}

static const char *question_about(const Inquiry *inquiry, const char *subject, bool is_folder)
{
    return arena_format(inquiry->arena, "./%s%s", path_below(subject, inquiry->top), is_folder ? "/" : "");
}

static bool build_skeleton(Inquiry *inquiry, Changes pending, Text global_rules, Builder *questions)
{
    Arena *arena = inquiry->arena;
    const char *common = git_common_folder(arena, inquiry->top);
    if (!put_file(inquiry, ".git/HEAD", text_of("ref: refs/heads/main\n")) ||
        mkdirat(inquiry->skeleton, ".git/objects", 0777) != 0 || mkdirat(inquiry->skeleton, ".git/refs", 0777) != 0 ||
        !put_file(inquiry, ".git/global", global_rules) ||
        !copy_rules(inquiry, path_resolve(arena, common ? common : git_folder(arena, inquiry->top), "info/exclude"),
                    ".git/info/exclude"))
        return false;
    FOR_EACH (change, pending) {
        bool is_folder = false;
        const char *subject = subject_of(inquiry, change, &is_folder);
        if (subject && !add_folders_above(inquiry, subject))
            return false;
        const char *question = subject ? question_about(inquiry, subject, is_folder) : NULL;
        if (question)
            builder_add(questions, (Text){question, strlen(question) + 1});
    }
    return true;
}

typedef struct {
    const char *folder; /* for the skeleton */
    Text given;         /* first the caller's own rules, and then git's answers */
    StringList paths;
    Text questions;
    size_t count;
} Exchange;

/* In the role. */
static Inquiry asked = {.skeleton = -1};
static Changes pending_changes;

static void code_given(Codec *codec, void *call)
{
    Exchange *exchange = call;
    code_string(codec, &exchange->folder);
    code_text(codec, &exchange->given);
    code_strings(codec, &exchange->paths);
}

static void code_found(Codec *codec, void *call)
{
    Exchange *exchange = call;
    code_text(codec, &exchange->questions);
    CODE_INTEGER(codec, exchange->count);
}

static bool serve_questions(Arena *arena, void *call, Error *error)
{
    static size_t budget = BUDGET;
    Exchange *exchange = call;
    Sandbox *sandbox = served_sandbox();
    Builder questions = {.arena = arena};
    asked = (Inquiry){arena,
                      {sandbox->workspace, sandbox->own.root, .budget = &budget},
                      sandbox_repository_top(sandbox),
                      reach_open(exchange->folder, O_PATH | O_DIRECTORY)};
    if (!store_list(sandbox, CHANGE_PENDING, &pending_changes, error))
        return false;
    FileChanges changes = as_file_changes(arena, pending_changes);
    FOR_EACH (change, changes)
        view_add_change(&asked.view, arena, change);
    bool is_built = !changes.count || build_skeleton(&asked, pending_changes, exchange->given, &questions);
    exchange->questions = builder_text(&questions);
    if (!budget)
        return fail(
            error,
            "the sandbox has too many rules and indexes of git's to read; name paths instead of giving --skip-ignored");
    return is_built || fail_errno(error, "cannot write to %s", exchange->folder);
}
FILES_JOB(QUESTIONS, Exchange, serve_questions, code_given, code_found);

static bool serve_answers(Arena *arena, void *call, Error *error)
{
    Exchange *exchange = call;
    Map answers = {0};
    for (Text rest = exchange->given; rest.length; rest = text_after(rest, strlen(rest.start) + 1))
        map_put(arena, &answers, rest.start, &answers);
    FOR_EACH (change, pending_changes) {
        bool is_folder = false;
        const char *subject = subject_of(&asked, change, &is_folder);
        if (!subject || !map_get(&answers, question_about(&asked, subject, is_folder)) ||
            map_get(&asked.tracked, subject))
            continue;
        map_put(arena, served_ignored(), change->path, change);
        exchange->count += !S_ISDIR(change->mode) && is_within_selection(&(Selection){exchange->paths}, change->path);
    }
    exchange->questions = text_of("");
    return tree_empty(asked.skeleton) || fail_errno(error, "cannot remove %s", exchange->folder);
}
FILES_JOB(ANSWERS, Exchange, serve_answers, code_given, code_found);

static bool ask_git(Arena *arena, const RunOptions *given, Exchange *exchange, Error *error)
{
    RunOptions options = {.state = given->state};
    SCOPED_FD output = -1;
    FOR_EACH (flag, given->sources.flags)
        if (flag->field == field_of_flag("isolation"))
            LIST_ADD(arena, &options.sources.flags, *flag);
    helper_set(arena, &options, "workspace", exchange->folder);
    helper_set(arena, &options, "workspace-mode", "ro");
    return (run_helper(arena, options, SCRIPT, exchange->questions, &output, error) &&
            (read_all(arena, output, SIZE_MAX, &exchange->given) || fail_errno(error, "cannot read its answer"))) ||
           fail(error, "cannot ask git what it ignores: %s", error->message);
}

bool leave_out_ignored(SandboxClient *client, SandboxNeeds needs, const RunOptions *options, StringList paths,
                       size_t *count, Error *error)
{
    Arena *arena = client->sandbox.arena;
    Error later;
    const char *temporary = getenv("TMPDIR");
    const char *folder =
        mkdtemp(arena_format(arena, "%s/jailexec-ignored-XXXXXX", temporary && *temporary == '/' ? temporary : "/tmp"));
    if (!folder || !(folder = path_real(arena, folder)))
        return fail_errno(error, "cannot make a temporary folder");
    Exchange exchange = {folder, callers_rules(arena), paths};
    needs.writable = (StringList){&folder, 1};
    bool is_asked = client_restart(client, needs, error) && client_call(client, QUESTIONS, &exchange, error);
    exchange.given = text_of("");
    is_asked = is_asked && (!exchange.questions.length || ask_git(arena, options, &exchange, error));
    /* This also empties the folder. */
    bool is_answered = client_call(client, ANSWERS, &exchange, is_asked ? error : &later) && is_asked;
    if (rmdir(folder) != 0)
        warn_user("cannot remove %s: %m", folder);
    *count = exchange.count;
    return is_answered;
}
