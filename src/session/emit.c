#include "session/emit.h"

#include "audit/record/diagnostic.h"
#include "session/decide.h"

void print_for_people(Run *run, Text text)
{
    if (!run->front->options->is_raw)
        return;
    sink_add(&run->front->raw[1], text);
    sink_flush(&run->front->raw[1], run->front->cancellation);
}

bool wants_ledger(const Run *run)
{
    const Front *front = run->front;
    /* A session's client has read no policy, and leaves the ledger to the session. */
    return front->own && (front->options->wants_ledger || front->options->agent ||
                          front->own->policy.ledger.is_enabled || run->submission.agent_is_trusted);
}

bool open_ledger(Run *run)
{
    Front *front = run->front;
    if (!wants_ledger(run))
        return true;
    if (!front->ledger) {
        front->ledger = ledger_open(front->own->state, true, &run->error);
        if (front->ledger && !ledger_configure(front->ledger, &front->own->policy.ledger, &run->error))
            ledger_close(&front->ledger);
    }
    run->entry.ledger = front->ledger;
    return front->ledger;
}

bool emit(Run *run, Text line)
{
    if (run->entry.ledger && !ledger_store(&run->entry, &line, &run->error))
        return false;
    sink_add(&run->front->records, line);
    return true;
}

bool emit_check(Run *run)
{
    if (run->front->records.fd >= 0 || wants_ledger(run))
        run->submission.policy_sha256 = front_policy_sha256(run->front, run->admission.prepared);
    Text line = check_record(run->arena, &run->event);
    if (!open_ledger(run))
        return false;
    if (run->submission.is_check_only || !run->entry.ledger)
        return emit(run, line);
    Refusal refusal;
    if (!ledger_begin(&run->entry, !is_refused(run), &line, &refusal, &run->error))
        return false;
    outcome_refuse(&run->outcome, refusal);
    sink_add(&run->front->records, line);
    return true;
}

/* The caller still learns what happened, but never as a success. */
static void note_unstored(Run *run, const Error *error)
{
    Outcome *outcome = &run->outcome;
    const char *message = arena_format(run->arena, "the result was not stored: %s", error->message);
    if (outcome->reason)
        LIST_ADD(run->arena, &run->warnings, message);
    outcome_decide(outcome, REASON_HOST, "the payload exited with %d, but %s", outcome->exit_code, message);
}

/* Empty unless it was stored. */
static Text store_if_wanted(Run *run)
{
    Text lines = {0};
    Error error;
    if (!run->entry.ledger || ledger_finish(&run->entry, &lines, &error))
        return lines;
    note_unstored(run, &error);
    return (Text){0};
}

Text store_result(Run *run)
{
    Text lines = store_if_wanted(run);
    return lines.length ? lines : result_record(run->arena, &run->event, NULL);
}

void emit_result(Run *run)
{
    Text lines = run->front->records.fd >= 0 ? store_result(run) : store_if_wanted(run);
    print_for_people(run, describe_outcome(run->arena, &run->event, run->warnings_shown));
    sink_add(&run->front->records, lines);
}
