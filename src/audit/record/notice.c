#include "audit/record/notice.h"

#include "audit/record/envelope.h"

#include <inttypes.h>

Text doctor_record(Arena *arena, const Diagnosis *diagnosis)
{
    json_t *record = start_record("doctor", NULL);
    put_string(record, "layer", diagnosis->layer);
    put_string(record, "status", diagnosis->works ? "ok" : "missing");
    put_string(record, "detail", diagnosis->detail);
    put_string(record, "cure", diagnosis->cure);
    return finish_record(arena, record, NULL);
}

Text alert_record(Arena *arena, const Submission *submission, const Alert *alert)
{
    json_t *record = start_record("alert", submission->request);
    put_string(record, "rule", alert->rule);
    put_string(record, "severity", alert->severity);
    put_string(record, "message", alert->message);
    put_caller(record, submission);
    return finish_record(arena, record, submission->request);
}

Text interrupted_record(Arena *arena, Text check)
{
    json_auto_t *earlier = json_loadb(check.start, check.length, JSON_ALLOW_NUL, NULL);
    json_t *record = start_record("result", NULL);
    put_string(record, "status", "interrupted");
    json_t *reason = put_object(record, "reason");
    put_string(reason, "kind", "host");
    put_string(reason, "message", "jailexec ended before it had stored a result; the code may have run");
    StringList kept = list_split(arena, "id profile risk_score agent_id agent_trusted justification audit_only", " ");
    FOR_EACH (key, kept)
        if (json_object_get(earlier, *key))
            put(record, *key, json_incref(json_object_get(earlier, *key)));
    const json_t *meta = json_object_get(earlier, "meta");
    return finish_record(arena, record, &(Request){.meta = meta ? json_exact_text(arena, meta) : NULL});
}

Text agent_record(Arena *arena, const char *action, const Standing *standing)
{
    json_t *record = start_record("agent", NULL);
    put_string(record, "action", action);
    put_string(record, "agent_id", standing->id);
    put_rounded(record, "trust", standing->trust, 1e6);
    put_string(record, "auto_profile", standing->profile);
    put(record, "quarantined", json_boolean(standing->quarantined_at));
    put_string(record, "quarantined_since",
               standing->quarantined_at ? format_time(arena, standing->quarantined_at) : NULL);
    put_count(record, "runs", (uint64_t)standing->runs);
    put_count(record, "severe_violations", (uint64_t)standing->strikes);
    json_t *used = put_object(record, "quota_used");
    put_count(used, "runs", (uint64_t)standing->window_runs);
    put_count(used, "cpu_ms", (uint64_t)(standing->window_cpu_seconds * 1000));
    return finish_record(arena, record, NULL);
}

Text span_record(Arena *arena, const char *type, Span span)
{
    json_t *record = start_record(type, NULL);
    put_string(record, "chain", span.chain);
    put_count(record, "first", (uint64_t)span.first);
    put_count(record, "last", (uint64_t)span.last);
    put_string(record, "hash", span.hash);
    if (equal(type, "head"))
        put_string(record, "checkpoint", arena_format(arena, "%s:%" PRId64 ":%s", span.chain, span.last, span.hash));
    return finish_record(arena, record, NULL);
}

Text verify_record(Arena *arena, const Verification *verification)
{
    json_t *record = start_record("verify", NULL);
    put_string(record, "status", verification->problem ? "broken" : "ok");
    put_count(record, "records", (uint64_t)verification->records);
    put_count(record, "chains", (uint64_t)verification->chains);
    if (verification->problem) {
        put_string(record, "problem", verification->problem);
        put_string(record, "chain", verification->chain);
        put_count(record, "seq", (uint64_t)verification->seq);
    }
    put_string(record, "message", verification->message);
    return finish_record(arena, record, NULL);
}
