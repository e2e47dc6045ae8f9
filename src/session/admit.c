#include "session/admit.h"

#include "base/path.h"
#include "plan/layout.h"
#include "session/credentials.h"
#include "session/source.h"

/* The kernel's limit for one argument; a whole argv is limited like code. */
#define ARGUMENT_BYTES_MAX (128 * KIB - 1)

void identify_caller(const RunOptions *options, Arena *arena, Submission *submission)
{
    const Request *request = submission->request;
    /* An empty id is nobody's, and must not shed the operator's. */
    bool takes_claim =
        request->agent && (*request->agent || !options->agent) && (options->trusts_request_ids || !options->agent);
    submission->agent = takes_claim ? request->agent : options->agent;
    if (submission->agent)
        submission->agent = text_copy(arena, utf8_repair(arena, text_of(submission->agent)));
    submission->agent_is_trusted =
        submission->agent && *submission->agent && (!takes_claim || options->trusts_request_ids);
    submission->justification = request->justification ? request->justification : options->justification;
    submission->is_audit_only = options->is_audit_only;
    submission->is_check_only = options->mode == MODE_CHECK || options->mode == MODE_DRY_RUN;
}

static bool choose_policy(Front *front, Arena *arena, const char *profile, const char *wanted,
                          const Submission *submission, Admission *admission, Error *error)
{
    const char *agent = submission->agent_is_trusted ? submission->agent : NULL;
    const Prepared *ceiling = front_policy(front, profile, agent, error);
    if (!ceiling)
        return false;
    admission->prepared = ceiling;
    if (wanted && profile_tightens(ceiling->policy.profile, wanted))
        admission->prepared = front_policy_under(front, ceiling, wanted, error);
    else if (wanted)
        admission->loosening = arena_format(arena, "profile %s instead of %s", wanted, ceiling->policy.profile);
    if (!admission->prepared)
        return false;
    admission->policy = admission->prepared->policy;
    policy_cap(&admission->policy, &ceiling->policy);
    admission->context = admission->prepared->context;
    admission->context.policy = &admission->policy;
    return true;
}

static bool apply_settings(Arena *arena, SettingList settings, Admission *admission, Error *error)
{
    FOR_EACH (setting, settings) {
        const Field *field = setting->field;
        Policy wanted = admission->policy;
        if (!field_store(arena, field, &wanted, setting->value, error))
            return fail(error, "%s: %s", field->flag, error->message);
        if (!field_exceeds(field, &wanted, &admission->policy))
            admission->policy = wanted;
        else
            admission->loosening =
                arena_format(arena, "%s %s instead of %s", field->flag, field_values(arena, field, &wanted).items[0],
                             field_values(arena, field, &admission->policy).items[0]);
    }
    return true;
}

static bool take_program(Arena *arena, Submission *submission, Error *error)
{
    StringList argv = submission->request->argv;
    if (!argv.count || !*argv.items[0])
        return fail(error, "the program's name is empty");
    FOR_EACH (word, argv)
        if (strlen(*word) > ARGUMENT_BYTES_MAX)
            return fail(error, "an argument is over 128 KiB, which Linux cannot pass on; send it as code or on stdin");
    submission->code = submission->input = text_of(list_shell_quote(arena, argv));
    submission->language = LANGUAGE_UNKNOWN;
    return submission->code.length <= CODE_BYTES_MAX || fail(error, "the arguments are over 8 MiB");
}

/* Links are followed where the payload could follow them, so that the check knows the folder by its real name. */
static const char *find_start(Arena *arena, const Prepared *prepared, const char *given)
{
    const char *workspace = prepared->context.workspace;
    const char *start = path_resolve(arena, prepared->start, given);
    FOR_EACH (alias, prepared->context.aliases)
        if (equal(alias->name, JAIL_WORKSPACE) && path_within(start, JAIL_WORKSPACE))
            start = path_resolve(arena, workspace, path_below(start, JAIL_WORKSPACE));
    const char *real = prepared->workspace && path_within(start, workspace) ? path_real(arena, start) : NULL;
    return real && (path_within(real, workspace) || path_within_any(real, prepared->context.writable)) ? real : start;
}

/* A file's content travels as output, but has a limit of its own. Blanking a secret can double its length. */
static bool admit_file_operation(const Request *request, Limits *limits, Error *error)
{
    const char *path = request->argv.items[request->argv.count - 1];
    limits->max_output = 2 * FILE_BYTES_MAX;
    if (equal(path, "~") || starts_with(path, "~/"))
        return fail(error,
                    "a file operation does not expand '~'; give the whole path, or './~' for a folder of that name");
    return request->input_text.length <= FILE_BYTES_MAX ||
           fail(error, "the data is over %d MiB, the most for one file operation", (int)(FILE_BYTES_MAX / MIB));
}

bool admit(Front *front, Arena *arena, const char *profile, const char *tighter, Submission *submission,
           Admission *admission, Error *error)
{
    const Request *request = submission->request;
    submission->policy = &admission->policy;
    submission->language = request->language == LANGUAGE_UNKNOWN ? front->options->language : request->language;
    if (!choose_policy(front, arena, profile, tighter ? tighter : request->profile, submission, admission, error))
        return false;
    if (request->usual_timeout && request->usual_timeout < admission->policy.limits.timeout)
        admission->policy.limits.timeout = request->usual_timeout;
    admission->has_terminal = front->options->has_terminal || request->has_terminal;
    admission->start = request->folder && !front->options->session.name
                           ? find_start(arena, admission->prepared, request->folder)
                           : admission->prepared->start;
    return apply_settings(arena, request->settings, admission, error) &&
           credentials_admit(&admission->policy, request, error) &&
           (!request->operation || admit_file_operation(request, &admission->policy.limits, error)) &&
           (request->is_program ? take_program(arena, submission, error)
                                : clean_source(arena, &front->checker, &admission->context, submission, error));
}
