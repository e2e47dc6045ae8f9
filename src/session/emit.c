/* A request's records, on their way to the ledger and to the caller. */
#include "session/steps.h"

#include "audit/record/diagnostic.h"

void print_for_people(Run *run, Text text)
{
    if (!run->session->options->is_raw)
        return;
    sink_add(&run->session->raw[1], text);
    sink_flush(&run->session->raw[1], run->session->cancellation);
}

bool wants_ledger(const Run *run)
{
    const Session *session = run->session;
    return session->options->wants_ledger || session->options->agent || session->own->policy.ledger.is_enabled ||
           run->dossier.agent_is_trusted;
}

bool open_ledger(Run *run)
{
    Session *session = run->session;
    if (!wants_ledger(run))
        return true;
    if (!session->ledger) {
        session->ledger = ledger_open(session->own->state, true, &run->error);
        if (session->ledger && !ledger_configure(session->ledger, &session->own->policy.ledger, &run->error))
            ledger_close(&session->ledger);
    }
    run->visit.ledger = session->ledger;
    return session->ledger;
}

bool emit(Run *run, Text line)
{
    if (run->visit.ledger && !ledger_store(&run->visit, &line, &run->error))
        return false;
    sink_add(&run->session->records, line);
    return true;
}

bool emit_check(Run *run)
{
    Text line = check_record(run->arena, &run->dossier);
    if (!open_ledger(run))
        return false;
    if (run->dossier.is_check_only || !run->visit.ledger)
        return emit(run, line);
    if (!ledger_begin(&run->visit, !is_refused(run), &line, &run->error))
        return false;
    sink_add(&run->session->records, line);
    return true;
}

/* The caller still learns what happened, but never as a success. */
static void note_unstored(Run *run, const Error *error)
{
    Outcome *outcome = &run->dossier.outcome;
    const char *message = arena_format(run->arena, "the result was not stored: %s", error->message);
    if (outcome->reason)
        LIST_ADD(run->arena, &run->dossier.warnings, message);
    outcome_decide(outcome, REASON_HOST, "the payload exited with %d, but %s", outcome->exit_code, message);
}

void emit_result(Run *run)
{
    Text lines;
    Error error;
    bool is_stored = run->visit.ledger && ledger_finish(&run->visit, &lines, &error);
    if (run->visit.ledger && !is_stored)
        note_unstored(run, &error);
    print_for_people(run, describe_outcome(run->arena, &run->dossier));
    if (run->session->records.fd >= 0)
        sink_add(&run->session->records, is_stored ? lines : result_record(run->arena, &run->dossier));
}
