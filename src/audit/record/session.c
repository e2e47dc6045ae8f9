#include "audit/record/session.h"

#include "audit/record/envelope.h"

static void put_ports(json_t *record, const SessionReport *report)
{
    json_t *published = put_array(record, "published");
    for (const PortPair *pair = report->ports; pair && pair < report->ports + report->port_count; pair++) {
        json_t *item = append_object(published);
        put_count(item, "port", pair->jail);
        put_count(item, "host_port", pair->host);
    }
}

Text session_record(Arena *arena, const SessionReport *report)
{
    json_t *record = start_record("session", NULL);
    put_string(record, "name", report->name);
    put_string(record, "action", report->action);
    if (report->server)
        put_count(record, "pid", (unsigned)report->server);
    put_string(record, "release", report->release);
    if (report->profile) {
        put_string(record, "profile", report->profile);
        put_string(record, "isolation", report->isolation);
        put_string(record, "workspace", report->workspace);
        put_string(record, "sandbox", report->sandbox);
        put_string(record, "cwd", report->folder);
        put_string(record, "started", format_time(arena, report->started));
        put_rounded(record, "idle_s", report->idle_seconds, 10);
        put_count(record, "commands", report->commands);
        put_count(record, "jobs", report->jobs);
        put_ports(record, report);
    } else if (report->port_count) {
        put_count(record, "port", report->ports->jail);
        put_count(record, "host_port", report->ports->host);
    }
    if (report->warning)
        append(put_array(record, "warnings"), json_of_text(text_of(report->warning)));
    return finish_record(arena, record, NULL);
}

Text brief_job_record(Arena *arena, const char *request_id, const char *session, const char *job, Text command,
                      const char *message)
{
    json_t *record = start_record("job", &(Request){request_id});
    put_string(record, "status", message ? "error" : "running");
    if (message) {
        put_count(record, "exit_code", EXIT_JAILEXEC_FAILED);
        put(record, "reason", pack("{ss ss}", "kind", "host", "message", message));
    }
    put_string(record, "job", job);
    put_bytes(record, "command", command);
    put_string(put_object(record, "session"), "name", session);
    return finish_record(arena, record, NULL);
}
