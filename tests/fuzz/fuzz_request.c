/* Lines of JSON: requests, stored records, and what agents' clients send to a hook. */
#include "fuzz.h"

#include "audit/record/lines.h"
#include "audit/record/record.h"
#include "audit/record/summary.h"
#include "cli/hook_protocol.h"
#include "session/source.h"

#include <errno.h>
#include <sys/param.h>

/* Each request stands alone, so more would only slow the search down. */
enum { ANSWERS_MAX = 2 };

__typeof__(checker_read_reply) pretend_checker_read_reply;

bool pretend_checker_read_reply(Checker *checker, Arena *arena, const CheckContext *context, Text text, Language wanted,
                                Reply *reply, Error *error)
{
    (void)checker, (void)context, (void)error;
    *reply = read_reply(arena, text, wanted);
    return true;
}

static bool admit(Arena *arena, const Request *request, Error *error)
{
    REQUIRE(request->is_program ? request->argv.count && !request->code.start : request->code.start != NULL);
    Policy policy = {0};
    FOR_EACH (setting, request->settings)
        if (!field_store(arena, setting->field, &policy, setting->value, error))
            return false;
    Submission submission = {request, .language = request->language, .code = text_of("")};
    if (!request->is_program && !clean_source(arena, NULL, NULL, &submission, error))
        return false;
    Text code = submission.code;
    REQUIRE(code.length <= request->code.length && is_utf8(code) && !memchr(code.start, '\0', code.length));
    return true;
}

/* Whatever a request says, its record can be sealed and read back. */
static void answer_request(Arena *arena, Text line)
{
    Request request;
    Error error = {0};
    Op op;
    if (request_or_op_parse(arena, line, &request, &op, &error) &&
        (op.kind > OP_FILE || admit(arena, &request, &error)))
        error_set(&error, "it was admitted");
    REQUIRE(*error.message);
    Text record = op.kind ? op_record(arena, &request, &op, EINVAL, error.message)
                          : error_record(arena, &request, REASON_INPUT, error.message);
    require_record(record);
    Seal seal = {"chain", 2, 1, NO_HASH};
    Text sealed = seal_line(arena, record, &seal);
    Summary summary;
    REQUIRE(summary_read(arena, sealed, &summary, &error) && seal_holds(arena, sealed, &summary.seal));
    REQUIRE(equal(summary.id, request.id) && equal(summary.status, "error"));
}

static size_t count_values(json_t *value)
{
    size_t count = 1;
    for (size_t index = 0; index < json_array_size(value); index++)
        count += count_values(json_array_get(value, index));
    for (void *member = json_object_iter(value); member; member = json_object_iter_next(value, member))
        count += count_values(json_object_iter_value(member));
    return count;
}

/* Wherever jansson can read the line, the outline agrees with it. */
static void require_outline(const Outline *outline, Text line)
{
    json_auto_t *value = json_loadb(line.start, line.length, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, NULL);
    const json_t *id = json_object_get(value, "id");
    /* jansson passes over a NUL after a number. */
    if (!value || memchr(line.start, '\0', line.length))
        return;
    REQUIRE(outline->values == count_values(value) && outline->is_list == json_is_array(value));
    if (outline->is_list || line.length > OUTLINE_TOKEN_MAX)
        return;
    REQUIRE(outline->messages.count == (json_is_string(id) || json_is_number(id)));
    FOR_EACH (message, outline->messages) {
        json_auto_t *found = json_loads(message->id, JSON_DECODE_ANY | JSON_ALLOW_NUL, NULL);
        REQUIRE(json_equal(found, id));
    }
}

static void read_requests(Arena *arena, Text input, size_t piece)
{
    LineReader reader = {-1, REQUEST_LIMITS};
    Text expected = input;
    unsigned answered = 0;
    while (!reader.has_ended) {
        queue_add(&reader.buffer, (Text){input.start, MIN(piece, input.length)});
        reader.has_ended = !input.length;
        input = text_after(input, piece);
        for (Text line; lines_next(&reader, &line) == LINE_READY;) {
            Text wanted = text_take_line(&expected);
            while (expected.length && !text_trim(text_without_bom(wanted)).length)
                wanted = text_take_line(&expected);
            REQUIRE(line.length == wanted.length && memcmp(line.start, wanted.start, line.length) == 0);
            require_outline(&reader.outline, line);
            if (answered++ < ANSWERS_MAX)
                answer_request(arena, exact_copy(arena, line));
        }
    }
    while (expected.length)
        REQUIRE(!text_trim(text_without_bom(text_take_line(&expected))).length);
    lines_close(&reader);
}

static void read_record(Arena *arena, Text line)
{
    Summary summary;
    Error error;
    if (!summary_read(arena, line, &summary, &error))
        return;
    require_record(text_of(arena_format(arena, "%s\n", text_copy(arena, line))));
    REQUIRE(summary.risk >= 0 && summary.risk <= 1 && summary.seal.seq >= 0 && summary.seconds >= 0);
    REQUIRE(!seal_holds(arena, line, &summary.seal) || strstr(text_copy(arena, line), summary.seal.hash));
}

static void answer_hook(Arena *arena, Text input, const HookClient *client)
{
    HookCall call;
    Error error;
    if (!read_hook_call(arena, client, input, &call, &error)) {
        require_record(hook_denial(arena, client, error.message));
    } else if (call.command) {
        REQUIRE(*call.folder == '/');
        require_record(hook_rewrite(arena, client, &call, call.command, client->can_ask ? call.folder : NULL));
    }
    json_decref(call.message);
}

void fuzz(Arena *arena, Text input)
{
    static const char *const clients[] = {"claude-code", "codex", "gemini"};
    static const size_t pieces[] = {1, 7, 65536};
    size_t choice = take_choice(&input, COUNT_OF(clients) + COUNT_OF(pieces) + 1);
    if (choice < COUNT_OF(clients))
        answer_hook(arena, input, hook_client(clients[choice]));
    else if (choice < COUNT_OF(clients) + COUNT_OF(pieces))
        read_requests(arena, input, pieces[choice - COUNT_OF(clients)]);
    else
        read_record(arena, input);
}
