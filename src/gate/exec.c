#include "gate/exec.h"

#include "base/fd.h"
#include "base/path.h"
#include "gate/new_repository.h"

#include <errno.h>
#include <limits.h>
#include <sodium.h>

enum { REMEMBERED_MAX = 4096, REMEMBERED_BYTES_MAX = 2048 };

/* The rules know the workspace, /tmp and the home by the plan's names, wherever they really lie. */
static const char *planned_path(Arena *arena, const JailPlan *plan, const char *path)
{
    if (path && *path == '/')
        (void)plan_locate(arena, plan, &path);
    return path;
}

/*
 * The same for paths within a word, such as the code of "sh -c". A planned name that would need quoting there is not
 * put in, and the rules then take that path for the host's.
 */
static const char *planned_word(Arena *arena, const JailPlan *plan, const char *word)
{
    static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.@/";
    word = planned_path(arena, plan, word);
    if (plan->isolation == ISOLATION_NAMESPACES || !plan->scratch_folder)
        return word;
    const char *scratch = arena_format(arena, "%s/", plan->scratch_folder);
    Builder result = {.arena = arena};
    for (const char *found; (found = strstr(word, scratch));) {
        const char *end = found + strlen(scratch);
        while (*end && *end != '/' && strchr(plain, *end))
            end++;
        const char *real = text_copy(arena, text_between(found, end));
        const char *planned = planned_path(arena, plan, real);
        builder_add(&result, text_between(word, found));
        builder_add_string(&result, planned[strspn(planned, plain)] ? real : planned);
        word = end;
    }
    builder_add_string(&result, word);
    return builder_string(&result);
}

/* It covers all that the check is told. NULL for a start that is too long to be worth remembering. */
static const char *digest_of(Arena *arena, const Report *question)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    Codec codec = {.written = {.arena = arena}};
    code_report(&codec, (void *)question);
    bool is_made = codec.written.length <= REMEMBERED_BYTES_MAX &&
                   crypto_hash_sha256(digest, (const unsigned char *)codec.written.bytes, codec.written.length) == 0;
    return is_made ? base64_of(arena, (Text){(const char *)digest, sizeof digest}) : NULL;
}

static int ask_front(Gate *gate, Arena *arena, ProgramStart start)
{
    StringList argv = {0};
    FOR_EACH (word, start.argv)
        LIST_ADD(arena, &argv, planned_word(arena, gate->plan, *word));
    start.argv = argv;
    start.folder = planned_path(arena, gate->plan, start.folder);
    start.real_path = planned_path(arena, gate->plan, start.real_path);
    Report question = {REPORT_START, .start = start};
    const char *digest = digest_of(arena, &question);
    if (digest && map_get(&gate->starts.clean, digest)) {
        gate_note(gate, question, REMEMBERED_BYTES_MAX);
        return GO_ON;
    }
    if (!report_and_ask(gate->front, question))
        return EACCES;
    if (digest && gate->front->order.is_clean && gate->starts.count < REMEMBERED_MAX) {
        gate->starts.count++;
        map_put(gate->arena, &gate->starts.clean, arena_string(gate->arena, digest), gate);
    }
    return GO_ON;
}

/* The first start is init's own. Its memory may be closed to us, but we know what it is. */
static int judge_first_start(Gate *gate, const Caller *caller)
{
    Arena *arena = caller->arena;
    StringList argv = gate->setup->argv;
    gate->has_started = true;
    if (!argv.count) {
        report(gate->front, (Report){REPORT_INTERPRETER});
        return GO_ON;
    }
    const char *folder = plan_real_path(arena, gate->plan, gate->setup->folder);
    SCOPED_FD file =
        strchr(argv.items[0], '/') ? caller_open(caller, path_resolve(arena, folder, argv.items[0]), 0) : -1;
    return ask_front(gate, arena, (ProgramStart){argv, argv, gate->setup->folder, fd_real_path(arena, file)});
}

static int refuse_unread(Gate *gate, const Caller *caller)
{
    int cause = errno;
    if (cause == EFAULT || cause == E2BIG || cause == ENAMETOOLONG || cause == ESRCH || cause == ENOENT)
        return cause;
    gate_violation(
        gate,
        (Violation){
            .kind = VIOLATION_EXEC,
            .target = "unknown",
            .message = arena_format(caller->arena, "cannot read what is being started: %m"),
            .hint = "without namespaces, a program that hides its memory cannot start another; start that one yourself",
            .was_allowed = gate->setup->is_audit_only});
    return gate->setup->is_audit_only ? GO_ON : EACCES;
}

int gate_exec(Gate *gate, const Caller *caller)
{
    if (!gate->has_started)
        return judge_first_start(gate, caller);
    const char *path = caller_given_path(caller, caller->call->folder, caller->call->path);
    if (!path)
        return refuse_unread(gate, caller);

    /* A search of PATH tries each folder in turn; a miss starts nothing. Memfds and deleted files have no path. */
    SCOPED_FD file = caller_open(caller, path, 0);
    bool has_no_path = ends_with(path, " (deleted)") || starts_with(path, "/proc/") || starts_with(path, "/dev/");
    if (file < 0 && (errno == ENOENT || errno == ENOTDIR) && !has_no_path)
        return errno;

    StringList argv = {0};
    ProgramStart start = {.real_path = fd_real_path(caller->arena, file), .starter = caller_link(caller, "exe")};
    start.folder = caller_link(caller, "cwd");
    if (!start.folder || !caller_strings(caller, caller_argument(caller, caller->call->path + 1U), &argv))
        return refuse_unread(gate, caller);
    /* argv[0] is whatever the caller likes; the path says what runs. */
    LIST_ADD(caller->arena, &start.argv, path_resolve(caller->arena, "/", path));
    list_extend(caller->arena, &start.argv, list_from(argv, 1));
    bool is_disguised = !argv.count || !equal(path_name(argv.items[0]), path_name(path));
    start.acts_on_new_repository = acts_on_new_repository(caller, gate->plan, gate->setup->began, &start);
    start.shown = is_disguised ? start.argv : argv;
    return ask_front(gate, caller->arena, start);
}
