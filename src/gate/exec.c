/* The exec gate: every program start is judged by the rules of the check. */
#include "base/fd.h"
#include "base/path.h"
#include "gate/gate.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>

/* The rules know the workspace, /tmp and the home by the plan's names. */
static void use_planned_paths(Arena *arena, const JailPlan *plan, CheckInput *start)
{
    StringList argv = {0};
    FOR_EACH (word, start->argv) {
        const char *planned = *word;
        plan_locate(arena, plan, &planned);
        LIST_ADD(arena, &argv, planned);
    }
    start->argv = argv;
    plan_locate(arena, plan, &start->folder);
    if (start->real_path)
        plan_locate(arena, plan, &start->real_path);
}

static int judge_start(Gate *gate, Arena *arena, CheckInput *start, StringList shown)
{
    const Watch *watch = gate->watch;
    start->is_program = start->is_starting = true;
    start->code = text_of("");
    if (watch->plan->isolation != ISOLATION_NAMESPACES)
        use_planned_paths(arena, watch->plan, start);
    GateVerdict verdict = watch->hooks.judge(watch->hooks.context, arena, start, &gate->patience);
    if (gate->outcome->reason)
        return EACCES;
    bool refuses = (verdict.refuses || verdict.is_fatal) && !watch->is_audit_only;
    outcome_add_program(gate->outcome, shown, refuses);
    if (verdict.is_fatal && refuses)
        outcome_decide(gate->outcome, REASON_BEHAVIOUR, "%s", verdict.violation.message);
    if (verdict.violation.message) {
        verdict.violation.target = list_shell_quote(arena, shown);
        verdict.violation.was_allowed = !refuses;
        gate_violation(gate, verdict.violation);
    }
    return refuses ? EACCES : GO_ON;
}

/* The first start is init's own. Its memory is closed to us, but we know what it is. */
static int judge_first_start(Gate *gate, const Caller *caller)
{
    const Watch *watch = gate->watch;
    gate->has_started = true;
    if (watch->is_interpreter) {
        outcome_add_program(gate->outcome, watch->argv, false);
        return GO_ON;
    }
    const char *program = watch->argv.items[0];
    SCOPED_FD file =
        strchr(program, '/')
            ? caller_open(
                  caller,
                  path_resolve(caller->arena, plan_real_path(caller->arena, watch->plan, watch->plan->start), program),
                  0)
            : -1;
    CheckInput start = {
        .argv = watch->argv, .folder = watch->plan->start, .real_path = fd_real_path(caller->arena, file)};
    return judge_start(gate, caller->arena, &start, watch->argv);
}

static int refuse_unread(Gate *gate, const Caller *caller)
{
    int cause = errno;
    if (cause == EFAULT || cause == E2BIG || cause == ENAMETOOLONG || cause == ESRCH || cause == ENOENT)
        return cause;
    gate_violation(gate, (Violation){.kind = VIOLATION_EXEC,
                                     .target = "unknown",
                                     .message = arena_format(caller->arena, "cannot read what is being started: %m"),
                                     .was_allowed = gate->watch->is_audit_only});
    return gate->watch->is_audit_only ? GO_ON : EACCES;
}

int gate_exec(Gate *gate, const Caller *caller, bool has_folder)
{
    if (!gate->has_started)
        return judge_first_start(gate, caller);
    const char *given = caller_string(caller, caller->arguments[has_folder], PATH_MAX);
    const char *path = given ? caller_path(caller, has_folder ? (int)caller->arguments[0] : AT_FDCWD, given) : NULL;
    if (!path)
        return refuse_unread(gate, caller);

    /* A search of PATH tries each folder in turn; a miss starts nothing. Memfds and deleted files have no path. */
    SCOPED_FD file = caller_open(caller, path, 0);
    bool has_no_path = ends_with(path, " (deleted)") || starts_with(path, "/proc/") || starts_with(path, "/dev/");
    if (file < 0 && (errno == ENOENT || errno == ENOTDIR) && !has_no_path)
        return errno;

    StringList argv = {0};
    CheckInput start = {.real_path = fd_real_path(caller->arena, file), .starter = caller_link(caller, "exe")};
    start.folder = caller_link(caller, "cwd");
    if (!start.folder || !caller_strings(caller, caller->arguments[has_folder + 1], &argv))
        return refuse_unread(gate, caller);
    /* argv[0] is whatever the caller likes; the path says what runs. */
    LIST_ADD(caller->arena, &start.argv, path_resolve(caller->arena, "/", path));
    list_extend(caller->arena, &start.argv, list_from(argv, 1));
    bool is_disguised = !argv.count || !equal(path_name(argv.items[0]), path_name(path));
    return judge_start(gate, caller->arena, &start, is_disguised ? start.argv : argv);
}
