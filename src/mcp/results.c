#include "mcp/results.h"

#include "base/units.h"
#include "mcp/digest.h"
#include "mcp/excerpt.h"
#include "mcp/pictures.h"
#include "mcp/sessions.h"
#include "model/outcome.h"

enum { SPELLED_BYTES_MAX = 1400 * 1024, SHORTENED_BYTES = 200 * 1024 };

static json_t *text_block(Text text)
{
    return pack("{ss so}", "type", "text", "text", json_of_text(text));
}

json_t *tool_failure(const char *message)
{
    return pack("{s[o] sb}", "content", text_block(text_of(message)), "isError", true);
}

/* The official clients take a line of 10 MiB, and JSON can spell one byte with seven. */
static void shorten_output(json_t *structured)
{
    static const char *const keys[] = {"stdout", "stderr", "output", "value"};
    for (size_t index = 0; index < COUNT_OF(keys); index++) {
        SCOPED_ARENA arena = {0};
        const json_t *value = json_object_get(structured, keys[index]);
        if (json_string_length(value) <= SHORTENED_BYTES || strlen(json_exact_text(&arena, value)) <= SPELLED_BYTES_MAX)
            continue;
        Capture capture = {0};
        capture_add(&capture, (Text){json_string_value(value), json_string_length(value)}, SHORTENED_BYTES);
        put(structured, keys[index], json_of_text(capture_text(&arena, &capture)));
        put(structured, "truncated", json_true());
        queue_free(&capture.head);
        queue_free(&capture.tail);
    }
}

/*
 * Older clients have only the text, so it repeats the structured content. A reason comes first, as a sentence. A
 * download is no use unless it is whole.
 */
static json_t *tool_result(Tool tool, json_t *structured, bool is_error)
{
    SCOPED_ARENA arena = {0};
    const json_t *reason = json_object_get(structured, "reason");
    const char *rule = string_in(reason, "rule");
    const char *hint = string_in(reason, "hint");
    json_t *content = json_array();
    Text text = tool == TOOL_DOWNLOAD ? text_trim(json_line(&arena, structured, NULL)) : digest_of(&arena, structured);
    shorten_output(structured);
    if (is_error && reason)
        append(content,
               text_block(text_of(arena_format(&arena, "%s%s%s%s%s%s", string_in(reason, "message"), *rule ? " [" : "",
                                               rule, *rule ? "]" : "", *hint ? "\nHint: " : "", hint))));
    append(content, text_block(text));
    return pack("{so so sb}", "content", content, "structuredContent", structured, "isError", is_error);
}

static json_t *keep_known(const Tools *tools, Tool tool, const json_t *record)
{
    const json_t *schema = json_object_get(json_array_get(tools->definitions, tool), "outputSchema");
    json_t *kept = json_object();
    const char *key = NULL;
    json_t *member = NULL;
    json_object_foreach (json_object_get(schema, "properties"), key, member)
        if (json_object_get(record, key))
            put(kept, key, json_incref(json_object_get(record, key)));
    return kept;
}

static json_t *paths_that_were(const json_t *record, const char *change)
{
    const json_t *files = json_object_get(record, "files");
    json_t *paths = json_array();
    for (size_t index = 0; index < json_array_size(files); index++) {
        const json_t *file = json_array_get(files, index);
        if (equal(string_in(file, "change"), change) && !json_object_get(file, "folder"))
            append(paths, json_incref(json_object_get(file, "path")));
    }
    return paths;
}

static json_t *session_result(const Tools *tools, const Call *call)
{
    const json_t *record = call->result;
    const char *ending = string_in(record, "status");
    bool is_running = call->state != CALL_FINISHED && call->state != CALL_GONE;
    const char *status = is_running                 ? "running"
                         : equal(ending, "ok")      ? "completed"
                         : equal(ending, "timeout") ? "timeout"
                                                    : "failed";
    json_t *session = keep_known(tools, call->tool, record);
    json_t *output = json_object_get(record, "stdout");
    put_string(session, "session_id", call->sandbox);
    put_string(session, "status", status);
    put(session, "output", output ? json_incref(output) : json_of_text(queue_content(&call->output)));
    put(session, "files_created", paths_that_were(record, "created"));
    put(session, "files_modified", paths_that_were(record, "modified"));
    if (call->tool == TOOL_TASK)
        put(session, "files_deleted", paths_that_were(record, "deleted"));
    put_rounded(session, "duration_seconds",
                call->tool != TOOL_TASK ? 0
                : is_running            ? monotonic_now() - call->start
                                        : call->seconds,
                1000);
    return tool_result(call->tool, session, is_word_in(status, "failed timeout"));
}

/* A command that goes on has no exit code yet. */
static void put_session_facts(const Call *call, json_t *structured)
{
    SCOPED_ARENA arena = {0};
    const json_t *record = call->result;
    json_t *folder = json_object_get(json_object_get(record, "session"), "cwd");
    if (folder && call->tool <= TOOL_TESTS)
        put(structured, "cwd", json_incref(folder));
    if (*string_in(record, "job"))
        put_string(structured, "job_id", job_id_of(&arena, call->session, string_in(record, "job")));
    if (json_is_true(json_object_get(record, "running"))) {
        put_string(structured, "status", "running");
        put(structured, "running", json_true());
        json_object_del(structured, "exit_code");
    }
}

/* That stop_job has killed a job is its success, and a file operation has no exit code to tell of a failure. */
static bool is_tool_error(Tool tool, const char *status)
{
    return is_file_operation(tool)
               ? !equal(status, "ok")
               : (runs_request(tool) || tool == TOOL_WRITE_STDIN) && !is_word_in(status, "ok failed running");
}

json_t *result_of_call(const Tools *tools, const Call *call)
{
    const json_t *record = call->tool == TOOL_CHECK && call->check ? call->check : call->result;
    const char *status = string_in(record, "status");
    if (call->tool == TOOL_TASK || (call->tool == TOOL_STATUS && !equal(status, "error")))
        return session_result(tools, call);
    if (!record)
        return tool_failure("jailexec's worker ended before it answered");
    if (!runs_request(call->tool) && equal(status, "error") && !json_object_get(record, "output"))
        return tool_failure(string_in(json_object_get(record, "reason"), "message"));
    json_t *structured = keep_known(tools, call->tool, record);
    if (call->tool != TOOL_CHECK)
        put_string(structured, "session_id", call->sandbox);
    if (call->check && equal(status, "denied"))
        put(structured, "findings", json_incref(json_object_get(call->check, "findings")));
    if (*call->session)
        put_session_facts(call, structured);
    json_auto_t *pictures = take_pictures(structured);
    if (call->tool == TOOL_READ_FILE)
        keep_excerpt(structured, call->arguments);
    json_t *result = tool_result(call->tool, structured, is_tool_error(call->tool, string_in(structured, "status")));
    for (size_t index = 0; index < json_array_size(pictures); index++)
        append(json_object_get(result, "content"), json_incref(json_array_get(pictures, index)));
    return result;
}
