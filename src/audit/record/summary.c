#include "audit/record/summary.h"

#include "audit/record/json.h"

#include <math.h>

#define LARGEST_NUMBER 0x1p53

#define FOR_ITEMS(item, object, key)                                                       \
    for (size_t index = 0; index < json_array_size(json_object_get(object, key)); index++) \
        for (const json_t *item = json_array_get(json_object_get(object, key), index); item; item = NULL)

static const char *string_at(Arena *arena, const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    if (json_is_integer(value))
        return arena_format(arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return json_is_string(value) ? arena_string(arena, json_string_value(value)) : "";
}

static double number_at(const json_t *object, const char *key, double most)
{
    return fmin(fmax(json_number_value(json_object_get(object, key)), 0), most);
}

static int64_t count_at(const json_t *object, const char *key)
{
    return (int64_t)number_at(object, key, LARGEST_NUMBER);
}

static bool flag_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

static StoredFinding read_finding(Arena *arena, const json_t *item, const char *kind, const char *allowance)
{
    return (StoredFinding){string_at(arena, item, "rule"), string_at(arena, item, kind),
                           string_at(arena, item, "message"), flag_at(item, allowance)};
}

static void read_lists(Arena *arena, const json_t *record, Summary *summary)
{
    FOR_ITEMS (item, record, "findings")
        LIST_ADD(arena, &summary->findings, read_finding(arena, item, "action", "approved"));
    FOR_ITEMS (item, record, "violations")
        LIST_ADD(arena, &summary->violations, read_finding(arena, item, "kind", "allowed"));
    FOR_ITEMS (item, record, "files")
        LIST_ADD(arena, &summary->files, (FileEntry){string_at(arena, item, "path"), string_at(arena, item, "change")});
    FOR_ITEMS (item, record, "network")
        LIST_ADD(arena, &summary->hosts,
                 (HostEntry){string_at(arena, item, "host"), (unsigned)number_at(item, "port", UINT16_MAX),
                             number_at(item, "bytes_sent", LARGEST_NUMBER),
                             number_at(item, "bytes_received", LARGEST_NUMBER)});
}

static Summary read_keys(Arena *arena, const json_t *record)
{
    const json_t *seal = json_object_get(record, "ledger");
    const json_t *reason = json_object_get(record, "reason");
    const json_t *usage = json_object_get(record, "usage");
    const json_t *isolation = json_object_get(record, "isolation");
    return (Summary){
        .type = string_at(arena, record, "type"),
        .time = string_at(arena, record, "time"),
        .seal = {string_at(arena, seal, "chain"), count_at(seal, "seq"), count_at(seal, "run"),
                 string_at(arena, seal, "prev"), string_at(arena, seal, "hash")},
        .span = {string_at(arena, record, "chain"), count_at(record, "first"), count_at(record, "last"),
                 string_at(arena, record, "hash")},
        .id = string_at(arena, record, "id"),
        .agent = string_at(arena, record, "agent_id"),
        .agent_is_trusted = flag_at(record, "agent_trusted"),
        .is_audit_only = flag_at(record, "audit_only"),
        .justification = string_at(arena, record, "justification"),
        .profile = string_at(arena, record, "profile"),
        .risk = number_at(record, "risk_score", 1),
        .start_time = string_at(arena, record, "time"),
        .language = string_at(arena, record, "language"),
        .code = string_at(arena, record, "code"),
        .sha256 = string_at(arena, record, "sha256"),
        .verdict = string_at(arena, record, "verdict"),
        .status = string_at(arena, record, "status"),
        .reason = string_at(arena, reason, "kind"),
        .rule = string_at(arena, reason ? reason : record, "rule"),
        .message = string_at(arena, reason ? reason : record, "message"),
        .severity = string_at(arena, record, "severity"),
        .workspace = string_at(arena, json_object_get(record, "workspace"), "path"),
        .session = string_at(arena, json_object_get(record, "session"), "name"),
        .exit_code = (int)number_at(record, "exit_code", UINT8_MAX),
        .seconds = number_at(record, "duration_ms", LARGEST_NUMBER) / 1000,
        .cpu_seconds = number_at(usage, "cpu_ms", LARGEST_NUMBER) / 1000,
        .memory = number_at(usage, "memory_peak_bytes", LARGEST_NUMBER),
        .disk = number_at(usage, "disk_peak_bytes", LARGEST_NUMBER),
        .processes = number_at(usage, "processes_peak", LARGEST_NUMBER),
        .is_bare_operation = json_object_get(record, "op") && !json_object_get(record, "profile"),
        .met_quota = json_object_get(reason, "retry_after_s"),
        .has_programs = json_array_size(json_object_get(record, "programs")),
        .has_cgroup = equal(string_at(arena, isolation, "memory"), "cgroup"),
        .landlock_version = (int)number_at(isolation, "landlock_abi", UINT8_MAX),
        .trust = json_object_get(record, "trust") ? number_at(record, "trust", 1) : -1,
    };
}

bool summary_read(Arena *arena, Text line, Summary *summary, Error *error)
{
    json_error_t problem;
    json_auto_t *record = json_loadb(line.start, line.length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
    *summary = read_keys(arena, record);
    read_lists(arena, record, summary);
    if (!record)
        return fail(error, "it is not JSON: %s", problem.text);
    if (!*summary->type || !*summary->time)
        return fail(error, "it is not a record of jailexec");
    return !has_bare_controls(line) || fail(error, "it holds control characters that jailexec would have escaped");
}

void summary_add_check(Summary *summary, const Summary *check)
{
    summary->start_time = check->time;
    summary->profile = check->profile;
    summary->language = check->language;
    summary->code = check->code;
    summary->sha256 = check->sha256;
    summary->verdict = check->verdict;
    summary->findings = check->findings;
}
