#include "audit/record/request.h"

#include "audit/record/json.h"

#include <sodium.h>

enum { ID_BYTES = 8, LABEL_BYTES_MAX = 4096 };

typedef struct {
    Arena *arena;
    Request *request;
    Error *error;
} Parser;

Request request_new(Arena *arena)
{
    unsigned char random[ID_BYTES];
    char *id = arena_alloc(arena, 2 * ID_BYTES + 1, 1);
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(id, 2 * ID_BYTES + 1, random, sizeof random);
    return (Request){.id = id, .language = LANGUAGE_UNKNOWN, .input = -1};
}

static bool read_text(const Parser *parser, const json_t *value, Text *text)
{
    if (!json_is_string(value))
        return fail(parser->error, "expected a string");
    *text = (Text){arena_copy(parser->arena, json_string_value(value), json_string_length(value)),
                   json_string_length(value)};
    return true;
}

static bool read_string(const Parser *parser, const json_t *value, size_t limit, const char **string)
{
    Text text;
    if (!read_text(parser, value, &text))
        return false;
    if (strlen(text.start) < text.length)
        return fail(parser->error, "holds a NUL character");
    if (text.length > limit)
        return fail(parser->error, "is over %zu bytes", limit);
    *string = text.start;
    return true;
}

static bool read_id(const Parser *parser, const json_t *value)
{
    if (!json_is_integer(value))
        return read_string(parser, value, LABEL_BYTES_MAX, &parser->request->id);
    parser->request->id = arena_format(parser->arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    parser->request->id_is_number = true;
    return true;
}

static bool read_argv(const Parser *parser, const json_t *value)
{
    if (!json_array_size(value))
        return fail(parser->error, "expected a list of strings, with the program first");
    for (size_t index = 0; index < json_array_size(value); index++) {
        const char *word = NULL;
        if (!read_string(parser, json_array_get(value, index), CODE_BYTES_MAX, &word))
            return false;
        LIST_ADD(parser->arena, &parser->request->argv, word);
    }
    parser->request->is_program = true;
    return true;
}

static bool read_setting(const Parser *parser, const char *key, const json_t *value)
{
    Setting setting = {field_of_flag(key), NULL};
    if (json_is_number(value))
        setting.value = arena_format(parser->arena, json_is_integer(value) ? "%.0f" : "%f", json_number_value(value));
    else if (!read_string(parser, value, LABEL_BYTES_MAX, &setting.value))
        return false;
    LIST_ADD(parser->arena, &parser->request->settings, setting);
    return true;
}

static bool read_key(const Parser *parser, const char *key, const json_t *value)
{
    Request *request = parser->request;
    const char *name = NULL;
    if (equal(key, "code"))
        return read_text(parser, value, &request->code);
    if (equal(key, "stdin"))
        return read_text(parser, value, &request->input_text);
    if (equal(key, "argv"))
        return read_argv(parser, value);
    if (equal(key, "language"))
        return read_string(parser, value, LABEL_BYTES_MAX, &name) &&
               parse_language(name, &request->language, parser->error);
    if (equal(key, "profile"))
        return read_string(parser, value, LABEL_BYTES_MAX, &name) &&
               (request->profile = profile_named(name, parser->error));
    if (equal(key, "agent_id"))
        return read_string(parser, value, LABEL_BYTES_MAX, &request->agent);
    if (equal(key, "justification"))
        return read_string(parser, value, MIB, &request->justification);
    return is_word_in(key, "id meta") || read_setting(parser, key, value);
}

static bool read_object(const Parser *parser, json_t *object)
{
    static const char keys[] =
        "id code argv language stdin timeout memory cpu network profile agent_id justification meta";
    const json_t *meta = json_object_get(object, "meta");
    const json_t *id = json_object_get(object, "id");
    if (meta)
        parser->request->meta = json_exact_text(parser->arena, meta);
    if (id && !json_is_null(id) && !read_id(parser, id))
        return fail(parser->error, "id: %s", parser->error->message);

    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (!is_word_in(key, keys))
            return fail(parser->error, "unknown key '%.100s'; the keys are: %s", key, keys);
        if (!json_is_null(value) && !read_key(parser, key, value))
            return fail(parser->error, "%s: %s", key, parser->error->message);
    }
    bool has_code = parser->request->code.start;
    return has_code != parser->request->is_program ||
           fail(parser->error, has_code ? "give code or argv, not both" : "the request needs code or argv");
}

/* A record must be one that jansson can read back. An id that would prevent that becomes the string of its spelling. */
Request request_of_outline(Arena *arena, const Outline *outline)
{
    Request request = request_new(arena);
    if (!outline->messages.count || outline->is_list)
        return request;
    Error ignored;
    const char *spelling = outline->messages.items[0].id;
    json_auto_t *id = json_loads(spelling, JSON_DECODE_ANY, NULL);
    size_t quote = *spelling == '"';
    if (!read_id(&(Parser){arena, &request, &ignored}, id))
        request.id = arena_copy(arena, spelling + quote, strlen(spelling) - 2 * quote);
    return request;
}

static bool read_line(const Parser *parser, Text line)
{
    if (utf8_valid_length(line) < line.length || memchr(line.start, '\0', line.length))
        return fail(parser->error, "the line is not UTF-8 text; send the requests as UTF-8");
    json_error_t problem;
    json_auto_t *object = json_read(line, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY, &problem);
    if (!object)
        return fail(parser->error, "the line is not JSON: %s; send each request as one object on one line",
                    problem.text);
    if (!json_is_object(object))
        return fail(parser->error, "the line is not a JSON object; send each request as one object on one line");
    return read_object(parser, object);
}

bool request_parse(Arena *arena, Text line, Request *request, Error *error)
{
    *request = request_new(arena);
    const char *made_up = request->id;
    if (read_line(&(Parser){arena, request, error}, text_without_bom(line)))
        return true;
    if (request->id == made_up) {
        SCOPED_OUTLINE outline = {0};
        outline_add(&outline, line);
        Request named = request_of_outline(arena, &outline);
        request->id = named.id;
        request->id_is_number = named.id_is_number;
    }
    return false;
}

bool is_request_text(Text text)
{
    text = text_trim(text);
    if (!text_starts_with(text, "{") && !text_starts_with(text, "["))
        return false;
    json_auto_t *value = json_read(text, JSON_DISABLE_EOF_CHECK, NULL);
    const json_t *first = json_is_array(value) ? json_array_get(value, 0) : value;
    return json_object_get(first, "code") || json_object_get(first, "argv");
}
