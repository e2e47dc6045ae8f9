#include "audit/record/envelope.h"

#include <stdlib.h>

enum { RECORD_VERSION = 1 };

json_t *start_record(const char *type, const Request *request)
{
    SCOPED_ARENA arena = {0};
    const char *id = request ? request->id : request_new(&arena).id;
    json_t *record = json_object();
    put_count(record, "v", RECORD_VERSION);
    put_string(record, "type", type);
    put(record, "id",
        request && request->id_is_number ? json_integer(strtoll(id, NULL, 10)) : json_of_text(text_of(id)));
    put_string(record, "time", format_time(&arena, calendar_now()));
    return record;
}

Text finish_record(Arena *arena, json_t *record, const Request *request)
{
    Text line = json_line(arena, record, request ? request->meta : NULL);
    json_decref(record);
    return line;
}

void put_caller(json_t *record, const Submission *submission)
{
    const char *claim = submission->request->agent;
    put_string(record, "agent_id", submission->agent);
    if (submission->agent)
        put(record, "agent_trusted", json_boolean(submission->agent_is_trusted));
    if (claim && submission->agent && !equal(claim, submission->agent))
        put_string(record, "claimed_agent_id", claim);
    put_string(record, "justification", submission->justification);
    put_flag(record, "audit_only", submission->is_audit_only);
}

const char *record_opening(Arena *arena, const char *type)
{
    return arena_format(arena, "{\"v\":%d,\"type\":\"%s\"", RECORD_VERSION, type);
}

bool is_result_record(Text line)
{
    SCOPED_ARENA arena = {0};
    return text_starts_with(line, record_opening(&arena, "result"));
}
