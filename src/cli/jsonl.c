/* --jsonl: each request is answered as it arrives. */
#include "audit/record/lines.h"
#include "base/process.h"
#include "cli/commands.h"
#include "session/run.h"

#include <errno.h>

void refuse_large_request(Session *session, const LineReader *reader)
{
    SCOPED_ARENA arena = {0};
    Request request = request_of_outline(&arena, &reader->outline);
    run_failure(session, &request, REASON_INPUT,
                arena_format(&arena, "%s; put data in a file of the workspace", lines_excess(reader, &arena)));
}

static void answer(Session *session, const LineReader *reader, LineState state, Text line)
{
    SCOPED_ARENA arena = {0};
    Request request;
    Error error;
    if (state == LINE_TOO_LARGE) {
        refuse_large_request(session, reader);
    } else if (request_parse(&arena, line, &request, &error)) {
        run_request(session, &request);
    } else {
        run_failure(session, &request, REASON_INPUT, error.message);
    }
}

int status_after_requests(const Session *session, int input_error)
{
    if (cancelling_signal())
        return EXIT_SIGNAL_BASE + cancelling_signal();
    if (input_error)
        warn_user("cannot read the requests: %s", strerror(input_error));
    return input_error || session->records.error ? EXIT_JAILEXEC_FAILED : 0;
}

static bool await_input(Session *session, struct pollfd *events, size_t count)
{
    if (poll(events, count, 0) == 0)
        session_use_idle_time(session);
    return poll(events, count, -1) >= 0 || errno == EINTR;
}

int serve_requests(Session *session, int input, bool marks_ends)
{
    LineReader reader = {input, REQUEST_LIMITS};
    while (!cancelling_signal() && !session->records.error) {
        Text line;
        LineState state = lines_next(&reader, &line);
        struct pollfd events[] = {{.fd = input, .events = POLLIN}, {.fd = session->cancellation, .events = POLLIN}};
        if (state != LINE_NONE) {
            answer(session, &reader, state, line);
            sink_add(&session->records, text_of(marks_ends ? "\n" : ""));
            sink_flush(&session->records, session->cancellation);
            /* The next jail is a fork, and would keep the line. */
            lines_release(&reader);
            session_prepare_jail(session);
        } else if (reader.has_ended) {
            break;
        } else if (!await_input(session, events, COUNT_OF(events))) {
            reader.error = errno;
            break;
        } else if (events[0].revents && !cancelling_signal()) {
            /* What a cancelled worker leaves unread goes to another. */
            lines_read(&reader);
        }
    }
    lines_close(&reader);
    return status_after_requests(session, reader.error);
}
