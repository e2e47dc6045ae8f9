#include "mcp/steer.h"

#include "base/process.h"
#include "base/units.h"
#include "model/outcome.h"

#include <math.h>
#include <signal.h>

#define LOOK_SECONDS 0.05
#define QUIET_SECONDS 0.25
#define STOP_SECONDS 30
#define CONTROL_C "\003"
#define CONTROL_D "\004"

typedef struct {
    JobName job;
    uint64_t limit;
    Text echo; /* what a terminal may still show of the input, which is no answer */
    Capture output;
    uint64_t omitted;
    double answered; /* when an answer last came, or infinite */
    bool is_running;
    json_t *record;
} Reading;

static void free_reading(Reading *reading)
{
    queue_free(&reading->output.head);
    queue_free(&reading->output.tail);
    json_decref(reading->record);
}

static Text without_line_ends(Text text)
{
    while (text.length && is_one_of(*text.start, "\r\n"))
        text = text_after(text, 1);
    return text;
}

/* Takes what `output` repeats from `echo`. A terminal spells line ends in its own way. */
static bool is_only_echo(Text *echo, Text output)
{
    while ((output = without_line_ends(output)).length) {
        *echo = without_line_ends(*echo);
        if (!echo->length || *echo->start != *output.start)
            return false;
        *echo = text_after(*echo, 1);
        output = text_after(output, 1);
    }
    return true;
}

static bool read_once(Reading *reading, double wait, Error *error)
{
    SCOPED_ARENA arena = {0};
    JobLog log;
    if (!session_read_job(&arena, reading->job, (LogReading){.takes_new = true, .wait = wait}, &log, error))
        return false;
    capture_add(&reading->output, log.output, reading->limit);
    reading->omitted += log.omitted;
    reading->is_running = log.is_running;
    if (log.output.length && !(reading->echo.start && is_only_echo(&reading->echo, log.output))) {
        reading->echo = (Text){0};
        reading->answered = monotonic_now();
    }
    json_decref(reading->record);
    reading->record = json_loadb(log.record.start, log.record.length, JSON_ALLOW_NUL, NULL);
    return json_is_object(reading->record) || fail(error, "the session's record of the job cannot be read");
}

/* Reads until the job has ended, has said nothing for `quiet` seconds after an answer, or `wait` is over. */
static json_t *read_job(Reading *reading, double wait, double quiet, Error *error)
{
    SCOPED_ARENA arena = {0};
    double deadline = monotonic_now() + wait;
    do {
        if (!read_once(reading, fmax(0, fmin(LOOK_SECONDS, deadline - monotonic_now())), error))
            return NULL;
    } while (reading->is_running && !cancelling_signal() &&
             monotonic_now() < fmin(deadline, reading->answered + quiet));
    /* A cancelled call has no answer, so the next call is to get this output. */
    if (cancelling_signal() &&
        !session_read_job(&arena, reading->job, (LogReading){.gives_back = reading->omitted + reading->output.total},
                          &(JobLog){0}, error))
        return NULL;

    json_t *answer = json_incref(reading->record);
    Text output = capture_text(&arena, &reading->output);
    uint64_t omitted = reading->omitted + reading->output.total - output.length;
    put(answer, "output", json_of_text(output));
    put(answer, "running", json_boolean(reading->is_running));
    put(answer, "truncated", json_boolean(omitted));
    if (omitted)
        put(answer, "omitted", pack("{sI}", "stdout_bytes", (json_int_t)omitted));
    return answer;
}

/* Without a terminal nothing would give these two keys their meaning. */
static bool send_input(JobName job, Typing typing, Error *error)
{
    bool interrupts = !typing.has_terminal && text_is(typing.data, CONTROL_C);
    bool ends = !typing.has_terminal && text_is(typing.data, CONTROL_D);
    Steering input = {STEER_INPUT, interrupts || ends ? text_of("") : typing.data, typing.ends_input || ends};
    return (!interrupts || session_steer_job(job, &(Steering){STEER_SIGNAL, .signal = SIGINT}, error)) &&
           ((!input.data.length && !input.ends_input) || session_steer_job(job, &input, error));
}

/* Whether the job is known to have ended. This takes none of its output. */
static bool has_ended(JobName job)
{
    SCOPED_ARENA arena = {0};
    Error ignored;
    JobLog log;
    return session_read_job(&arena, job, (LogReading){.wait = QUIET_SECONDS}, &log, &ignored) && !log.is_running;
}

json_t *type_into_job(JobName job, Typing typing, uint64_t limit, Error *error)
{
    __attribute__((cleanup(free_reading))) Reading reading = {job, limit, .answered = INFINITY};
    /* What came before the input is no answer to it. */
    if (typing.data.length && !read_once(&reading, 0, error))
        return NULL;
    reading.answered = INFINITY;
    reading.echo = typing.has_terminal && typing.data.length ? typing.data : (Text){0};

    Error refusal;
    bool is_sent = send_input(job, typing, &refusal);
    json_t *answer = read_job(&reading, is_sent ? typing.wait : LOOK_SECONDS, QUIET_SECONDS, error);
    SCOPED_ARENA arena = {0};
    if (answer && !is_sent)
        put_warning(answer, arena_format(&arena, "the input was not delivered: %s", refusal.message));
    return answer;
}

json_t *stop_job(JobName job, uint64_t limit, Error *error)
{
    __attribute__((cleanup(free_reading))) Reading reading = {job, limit, .answered = INFINITY};
    if (!session_steer_job(job, &(Steering){STEER_CANCEL}, error) && !has_ended(job))
        return NULL;
    return read_job(&reading, STOP_SECONDS, INFINITY, error);
}
