#include "audit/record/operation.h"

#include "audit/record/request.h"

#include <errno.h>
#include <stdlib.h>

void put_errno(json_t *record, int cause)
{
    const char *name = strerrorname_np(cause);
    if (cause)
        put_string(record, "errno", name ? name : "EIO");
}

static int errno_of(const Request *request, const Outcome *outcome)
{
    switch (outcome->reason) {
    case REASON_NONE:
        return outcome->signal ? EINTR : outcome->exit_code;
    case REASON_POLICY:
    case REASON_APPROVAL:
    case REASON_QUARANTINE:
    case REASON_BEHAVIOUR:
        return EACCES;
    case REASON_RATE:
    case REASON_PROCESSES:
        return EAGAIN;
    case REASON_TIMEOUT:
    case REASON_CPU:
        return ETIMEDOUT;
    case REASON_MEMORY:
        return ENOMEM;
    case REASON_DISK:
        return ENOSPC;
    case REASON_OUTPUT:
        return EFBIG;
    case REASON_CANCELLED:
        return ECANCELED;
    case REASON_INPUT:
        return request->input_text.length > FILE_BYTES_MAX ? EFBIG : EINVAL;
    default:
        return EIO;
    }
}

static int compare_names(const void *one, const void *other)
{
    return strcmp(strchr(*(const char *const *)one, '/'), strchr(*(const char *const *)other, '/'));
}

static const char *type_of(char letter)
{
    return letter == ENTRY_FILE ? "file" : letter == ENTRY_FOLDER ? "folder" : letter == ENTRY_LINK ? "link" : "other";
}

/* The listing was made inside the jail, so nothing is taken for granted of it. */
static void put_entries(json_t *record, Text output)
{
    SCOPED_ARENA arena = {0};
    StringList lines = {0};
    const char *listing = text_copy(&arena, output);
    for (const char *line = listing; line < listing + output.length; line += strlen(line) + 1)
        if (strchr(line, '/') && lines.count < FILE_ENTRIES_MAX)
            LIST_ADD(&arena, &lines, line);
    if (lines.count)
        qsort((void *)lines.items, lines.count, sizeof *lines.items, compare_names);
    json_t *entries = put_array(record, "entries");
    FOR_EACH (line, lines) {
        json_t *entry = append_object(entries);
        long long size = strtoll(*line + 1, NULL, 10);
        put_bytes(entry, "name", text_of(strchr(*line, '/') + 1));
        put_string(entry, "type", type_of(**line));
        put_count(entry, "size", size > 0 ? (unsigned long long)size : 0);
    }
}

void put_file_result(json_t *record, const Request *request, const Outcome *outcome, Text output)
{
    int cause = errno_of(request, outcome);
    /* A part must never pass for the whole. */
    cause = !cause && outcome->output[0].total > output.length ? EFBIG : cause;
    put_string(record, "op", name_of_file_operation(request->operation));
    put_errno(record, cause);
    if (!cause && request->operation == FILE_READ)
        put_bytes(record, "data", output);
    /* Whoever wrote the repaired text back would damage the file. */
    if (json_object_get(record, "data_base64"))
        json_object_del(record, "data");
    if (!cause && request->operation == FILE_LIST)
        put_entries(record, output);
}
