/* Tries each layer by running a request on it, and says how to mend what fails. */
#include "audit/record/notice.h"
#include "base/fd.h"
#include "cli/commands.h"
#include "jail/landlock.h"
#include "policy/found.h"
#include "session/run.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { EXIT_UNUSABLE = 1 };

#define OWN_PROFILE "/etc/apparmor.d/jailexec"

typedef struct {
    Arena *arena;
    const RunOptions *options;
    LIST_OF(Diagnosis) rows;
} Doctor;

typedef struct {
    Summary result;
    const char *problem; /* NULL if it worked */
} Trial;

/* `settings` are flags without their dashes, each followed by its value. */
static Trial try_request(const Doctor *doctor, const char *settings, const char *code, Language language)
{
    Arena *arena = doctor->arena;
    RunOptions options = {.language = language,
                          .state = doctor->options->state,
                          .cgroup = "none",
                          .is_quiet = true,
                          .audit_fd = memfd_create("records", MFD_CLOEXEC)};
    SCOPED_FD records = options.audit_fd;
    StringList words = list_split(arena, settings, " ");
    for (size_t index = 0; index + 1 < words.count; index += 2) {
        if (equal(words.items[index], "cgroup"))
            options.cgroup = doctor->options->cgroup;
        else
            LIST_ADD(arena, &options.sources.flags,
                     (Setting){field_of_flag(words.items[index]), words.items[index + 1]});
    }
    Request request = request_new(arena);
    Trial trial = {0};
    Error error;
    Text rest;
    request.code = text_of(code);
    if (records < 0)
        return (Trial){.problem = strerror(errno)};
    __attribute__((cleanup(front_close))) Front front;
    if (!front_open(&front, &options, &error))
        return (Trial){.problem = arena_string(arena, error.message)};
    int status = run_request(&front, &request);
    if (lseek(records, 0, SEEK_SET) != 0 || !read_all(arena, records, SIZE_MAX, &rest))
        return (Trial){.problem = strerror(errno)};
    while (rest.length)
        summary_read(arena, text_take_line(&rest), &trial.result, &error);
    trial.problem = !status ? NULL
                    : trial.result.message && *trial.result.message
                        ? trial.result.message
                        : arena_format(arena, "'%s' exits with %d", code, status);
    return trial;
}

/* Our own messages end with their cure, which `cure` replaces. */
static bool note(Doctor *doctor, const char *layer, const char *problem, const char *detail, const char *cure)
{
    const char *advice = problem ? strstr(problem, "; ") : NULL;
    LIST_ADD(doctor->arena, &doctor->rows,
             (Diagnosis){layer, !problem,
                         advice    ? text_copy(doctor->arena, text_between(problem, advice))
                         : problem ? problem
                                   : detail,
                         !problem          ? NULL
                         : cure || !advice ? cure
                                           : advice + 2});
    return !problem;
}

static bool holds(Arena *arena, const char *path, const char *text)
{
    Text content;
    return read_file(arena, AT_FDCWD, path, MIB, &content) &&
           (*text == '\n' ? strstr(content.start, text) != NULL : text_is(text_trim(content), text));
}

static const char *cure_for_namespaces(Arena *arena, const char *problem)
{
    if (strstr(problem, "Landlock") || strstr(problem, "seccomp filter"))
        return NULL;
    if (strstr(problem, "/proc"))
        return "unmask /proc: docker run --security-opt systempaths=unconfined, or a pod's procMount: Unmasked";
    if (holds(arena, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1") && geteuid() != 0)
        return "install the .deb; or after make install: sudo cp "
               "/usr/local/share/jailexec/apparmor/jailexec " OWN_PROFILE
               " && sudo apparmor_parser --replace " OWN_PROFILE;
    if (holds(arena, "/proc/sys/user/max_user_namespaces", "0"))
        return "sudo sysctl -w user.max_user_namespaces=15000";
    if (holds(arena, "/proc/sys/kernel/unprivileged_userns_clone", "0"))
        return "sudo sysctl -w kernel.unprivileged_userns_clone=1";
    if (holds(arena, "/proc/self/status", "\nSeccomp:\t2"))
        return "a seccomp filter is in the way: docker run --user 1000 --security-opt seccomp=unconfined "
               "--security-opt "
               "apparmor=unconfined --security-opt systempaths=unconfined";
    return NULL;
}

static void try_overlay(Doctor *doctor)
{
    char folder[] = "/var/tmp/jailexec-doctor-XXXXXX";
    if (!mkdtemp(folder)) {
        note(doctor, "overlay", arena_format(doctor->arena, "cannot make a folder in /var/tmp: %m"), NULL,
             "make it writable");
        return;
    }
    const char *settings = arena_format(doctor->arena, "isolation namespaces workspace %s", folder);
    const char *problem = try_request(doctor, settings, "true", LANGUAGE_BASH).problem;
    if (rmdir(folder) != 0)
        warn_user("cannot remove %s: %m", folder);
    note(doctor, "overlay", problem, "copy-on-write needs no copy",
         problem && strstr(problem, "copy-on-write") ? "sudo modprobe overlay, or use --layer copy" : NULL);
}

static void try_features(Doctor *doctor, const char *base)
{
    Arena *arena = doctor->arena;
    Trial trial = try_request(doctor, arena_format(arena, "%s network allowlist", base),
                              "! getent hosts refused.invalid", LANGUAGE_BASH);
    const char *cure = "run jailexec outside the sandbox that holds the seccomp listener";
    note(doctor, "gate",
         trial.problem || trial.result.has_programs ? trial.problem : "another seccomp listener is in place",
         "every program start is judged", trial.problem ? NULL : cure);
    note(doctor, "network",
         trial.problem || trial.result.violations.count ? trial.problem : "the jail's name server was not asked",
         "the allowlist answers", trial.problem ? NULL : cure);
    note(doctor, "sockets",
         trial.result.landlock_version >= LANDLOCK_GUARDS_SOCKETS || trial.result.has_programs
             ? NULL
             : "the host's Unix sockets can be reached",
         arena_format(arena, "Landlock ABI %d; the host's are guarded by %s", trial.result.landlock_version,
                      trial.result.landlock_version >= LANDLOCK_GUARDS_SOCKETS ? "the kernel" : "the gate"),
         cure);
    note(doctor, "scratch",
         try_request(doctor, arena_format(arena, "%s disk 1g", base), "mktemp", LANGUAGE_BASH).problem,
         "a scratch space on disk can be made", NULL);
    trial = try_request(doctor, arena_format(arena, "%s cgroup given", base), "true", LANGUAGE_BASH);
    note(doctor, "cgroup",
         trial.problem || trial.result.has_cgroup ? trial.problem : "none is delegated, so the limits are sampled",
         "the kernel enforces the limits",
         trial.problem ? NULL : "systemd-run --user --scope -p Delegate=yes jailexec ..., or --cgroup PATH");
    note(doctor, "python", try_request(doctor, base, "pass", LANGUAGE_PYTHON).problem, "runs in the jail", NULL);
    note(doctor, "node", try_request(doctor, base, "0", LANGUAGE_NODE).problem, "runs in the jail", NULL);
}

/* The row is there only if a file is. The trials are of the host, and run without these files. */
static bool examine_policy(Doctor *doctor)
{
    Arena *arena = doctor->arena;
    PolicySources sources = {0};
    Policy policy;
    Error error;
    bool loads = policy_add_all(arena, &sources, (StringList){0}, &error) &&
                 policy_load_for(arena, &sources, NULL, &policy, &error);
    if (loads && !sources.found.count)
        return true;
    return note(doctor, "policy", loads ? NULL : arena_string(arena, error.message),
                arena_format(arena, "read from %s", list_join(arena, sources.found, " and ")), NULL);
}

static bool examine(Doctor *doctor)
{
    static const char strong[] = "isolation namespaces workspace-mode none";
    static const char weak[] = "isolation landlock workspace-mode none";
    Error error;
    const char *problem = try_request(doctor, strong, "true", LANGUAGE_BASH).problem;
    bool has_strong = note(doctor, "namespaces", problem, "the full jail works",
                           problem ? cure_for_namespaces(doctor->arena, problem) : NULL);
    bool has_weak = note(doctor, "landlock", try_request(doctor, weak, "true", LANGUAGE_BASH).problem,
                         "the jail without namespaces works", NULL);
    if (has_strong)
        try_overlay(doctor);
    if (has_strong || has_weak)
        try_features(doctor, has_strong ? strong : weak);
    Ledger *ledger = ledger_open(state_folder(doctor->arena, doctor->options->state), false, &error);
    note(doctor, "ledger", ledger ? NULL : arena_string(doctor->arena, error.message),
         ledger && ledger_exists(ledger) ? "it opens" : "there is none yet", NULL);
    ledger_close(&ledger);
    return examine_policy(doctor) && (has_strong || has_weak);
}

int command_doctor(Arena *arena, Options *options)
{
    Doctor doctor = {arena, &options->run};
    Builder out = {.arena = arena};
    Error error;
    if (!has_no_foreign_option(options, "", &error) ||
        (options->operands.count && !fail(&error, "doctor takes no operand"))) {
        warn_user("%s", error.message);
        return EXIT_JAILEXEC_FAILED;
    }
    bool is_usable = examine(&doctor);
    FOR_EACH (row, doctor.rows) {
        if (options->wants_json)
            builder_add(&out, doctor_record(arena, row));
        else
            builder_add(&out,
                        plain_lines(arena, text_of(arena_format(arena, "%-11s %-8s %s\n%s%s%s", row->layer,
                                                                row->works ? "ok" : "missing", row->detail,
                                                                row->cure ? "                     cure: " : "",
                                                                row->cure ? row->cure : "", row->cure ? "\n" : ""))));
    }
    int status = print_text(builder_text(&out));
    return status || is_usable ? status : EXIT_UNUSABLE;
}
