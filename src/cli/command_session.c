/* "jailexec session ...": what a person or a script asks of the sessions that live. */
#include "audit/record/session.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/table.h"
#include "session/live/client.h"

#include <unistd.h>

/* A job that takes longer to die is reported as it is. */
#define DYING_SECONDS 40

typedef struct {
    Arena *arena;
    const Options *options;
    const char *state;
    StringList operands; /* after the action */
    bool wants_table;
    Builder out;
    Error error;
} Inquiry;

static bool list(Inquiry *inquiry)
{
    static const Column columns[] = {{"NAME", "name"},
                                     {"PROFILE", "profile"},
                                     {"STARTED", "started", CELL_TIME},
                                     {"IDLE", "idle_s", CELL_SECONDS},
                                     {"COMMANDS", "commands"},
                                     {"JOBS", "jobs"},
                                     {"PORTS", "published", CELL_PORTS},
                                     {"FOLDER", "cwd"},
                                     {0}};
    Text records;
    if (!session_list(inquiry->arena, inquiry->state, &records, &inquiry->error))
        return false;
    builder_add(&inquiry->out, format_records(inquiry->arena, records, inquiry->wants_table ? columns : NULL));
    return true;
}

/* One that fails does not keep the others alive. */
static bool stop(Inquiry *inquiry)
{
    bool stops_all = inquiry->options->stops_all;
    if (stops_all == (inquiry->operands.count > 0))
        return fail(&inquiry->error, "write 'jailexec session stop' and then either NAME... or --all");
    StringList names = stops_all ? session_names(inquiry->arena, inquiry->state) : inquiry->operands;
    bool succeeded = true;
    FOR_EACH (name, names) {
        Error error;
        if (session_stop(inquiry->state, *name, 0, &error)) {
            builder_add(&inquiry->out, session_record(inquiry->arena, &(SessionReport){*name, "stop"}));
        } else if (!stops_all || error.code != ERROR_ABSENT) {
            if (!succeeded)
                warn_user("%s", inquiry->error.message);
            inquiry->error = error;
            succeeded = false;
        }
    }
    return succeeded;
}

static bool list_jobs(Inquiry *inquiry)
{
    static const Column columns[] = {
        {"JOB", "job"}, {"STATUS", "status"}, {"EXIT", "exit_code"}, {"COMMAND", "command", CELL_CODE}, {0}};
    Text records;
    if (!session_list_jobs(inquiry->arena, inquiry->state, inquiry->operands.items[0], &records, &inquiry->error))
        return false;
    builder_add(&inquiry->out, format_records(inquiry->arena, records, inquiry->wants_table ? columns : NULL));
    return true;
}

static JobName job_named(const Inquiry *inquiry)
{
    return (JobName){inquiry->state, inquiry->operands.items[0], inquiry->operands.items[1]};
}

/* On a terminal, the payload's control sequences are shown and not obeyed. */
static bool show_log(Inquiry *inquiry)
{
    JobLog log;
    if (!session_read_job(inquiry->arena, job_named(inquiry), (LogReading){0}, &log, &inquiry->error))
        return false;
    if (log.omitted)
        warn_user("the first %s of the output are no longer in the log", describe_size(inquiry->arena, log.omitted));
    builder_add(&inquiry->out, isatty(STDOUT_FILENO) ? plain_lines(inquiry->arena, log.output) : log.output);
    return true;
}

/* A job that has ended already is as the caller wants it. */
static bool kill_job(Inquiry *inquiry)
{
    JobName job = job_named(inquiry);
    JobLog log;
    bool is_interpreter = is_word_in(job.job, "python node");
    if ((!session_steer_job(job, &(Steering){STEER_CANCEL}, &inquiry->error) && inquiry->error.code != ERROR_ABSENT) ||
        !session_read_job(inquiry->arena, job, (LogReading){.wait = is_interpreter ? 0 : DYING_SECONDS}, &log,
                          &inquiry->error))
        return false;
    builder_add(&inquiry->out, is_interpreter ? text_of("") : log.record);
    return true;
}

static bool publish(Inquiry *inquiry)
{
    const char *name = inquiry->operands.items[0];
    const char *given = inquiry->operands.items[1];
    PortPair ports;
    if (!parse_port_pair(given, &ports, &inquiry->error))
        return false;
    /* A port alone is the same on the host if that is free, and else any. */
    bool is_published = session_publish(inquiry->state, name, false, &ports, &inquiry->error);
    if (!is_published && !strchr(given, ':')) {
        ports.host = 0;
        is_published = session_publish(inquiry->state, name, false, &ports, &inquiry->error);
    }
    if (is_published)
        builder_add(&inquiry->out, session_record(inquiry->arena,
                                                  &(SessionReport){name, "publish", .ports = &ports, .port_count = 1}));
    return is_published;
}

static bool dispatch(Inquiry *inquiry, StringList words)
{
    static const struct {
        const char *name;
        bool (*run)(Inquiry *inquiry);
        size_t least, most; /* operands */
        const char *option; /* beside those that all take */
    } actions[] = {{"list", list, 0, 0, "--format"},      {"stop", stop, 0, SIZE_MAX, "--all"},
                   {"jobs", list_jobs, 1, 1, "--format"}, {"logs", show_log, 2, 2, ""},
                   {"kill", kill_job, 2, 2, ""},          {"publish", publish, 2, 2, ""}};
    for (size_t index = 0; words.count && index < COUNT_OF(actions); index++) {
        inquiry->operands = list_from(words, 1);
        if (!equal(words.items[0], actions[index].name) || inquiry->operands.count < actions[index].least ||
            inquiry->operands.count > actions[index].most)
            continue;
        FOR_EACH (name, inquiry->options->given)
            if (!is_word_in(*name, "--state --json") && !equal(*name, actions[index].option))
                return refuse_option(inquiry->options, *name, &inquiry->error);
        return choose_format(inquiry->options, &inquiry->wants_table, &inquiry->error) && actions[index].run(inquiry);
    }
    return fail(&inquiry->error, "write 'jailexec session' and then: list; stop NAME... or stop --all; jobs NAME; "
                                 "logs or kill with NAME JOB; or publish NAME [HOSTPORT:]PORT");
}

int command_session(Arena *arena, Options *options)
{
    Inquiry inquiry = {arena, options, options->run.state, .out = {.arena = arena}};
    bool succeeded = dispatch(&inquiry, options->operands);
    int status = print_text(builder_text(&inquiry.out));
    if (!succeeded)
        warn_user("%s", inquiry.error.message);
    return succeeded ? status : EXIT_JAILEXEC_FAILED;
}
