#include "audit/record/request.h"

#include "audit/record/json.h"

#include <limits.h>
#include <signal.h>
#include <sodium.h>

enum { ID_BYTES = 8, LABEL_BYTES_MAX = 4096, VARIABLES_MAX = 1000 };
/* The kernel's limit for one variable with its name. */
#define VARIABLE_BYTES_MAX (128 * KIB - 1)

#define COMMON_KEYS "agent_id justification meta"
#define FILE_KEYS "cwd timeout profile " COMMON_KEYS

/* What a line may hold, by its "op". */
typedef struct {
    const char *name;
    OpKind kind;
    FileOperation file_operation;
    const char *keys;
    const char *needed_keys;
} Form;

static const Form REQUEST_FORM = {.keys = "id code argv language cwd env stdin stdin_base64 stdin_open stream tty "
                                          "background timeout memory cpu network profile " COMMON_KEYS,
                                  .needed_keys = ""};

static const Form OP_FORMS[] = {
    {"input", OP_INPUT, FILE_NONE, "id op target data data_base64 eof " COMMON_KEYS, "target"},
    {"signal", OP_SIGNAL, FILE_NONE, "id op target signal " COMMON_KEYS, "target signal"},
    {"resize", OP_RESIZE, FILE_NONE, "id op target rows columns " COMMON_KEYS, "target rows columns"},
    {"publish", OP_PUBLISH, FILE_NONE, "id op port host_port " COMMON_KEYS, "port"},
    {"read_file", OP_FILE, FILE_READ, "id op path " FILE_KEYS, "path"},
    {"write_file", OP_FILE, FILE_WRITE, "id op path data data_base64 " FILE_KEYS, "path"},
    {"list_files", OP_FILE, FILE_LIST, "id op path " FILE_KEYS, ""}};

typedef struct {
    Arena *arena;
    Request *request;
    Error *error;
    Op *op;
} Parser;

Request request_new(Arena *arena)
{
    unsigned char random[ID_BYTES];
    char *id = arena_alloc(arena, 2 * ID_BYTES + 1, 1);
    randombytes_buf(random, sizeof random);
    sodium_bin2hex(id, 2 * ID_BYTES + 1, random, sizeof random);
    return (Request){.id = id, .language = LANGUAGE_UNKNOWN, .input = -1};
}

static void aim_at_file(Arena *arena, Request *request, FileOperation operation, const char *path, Text data)
{
    static const char *const programs[] = {[FILE_READ] = "cat", [FILE_WRITE] = "tee", [FILE_LIST] = "ls"};
    request->operation = operation;
    request->is_program = true;
    request->input_text = data;
    LIST_ADD(arena, &request->argv, programs[operation]);
    /* The rules would take it for an option. */
    LIST_ADD(arena, &request->argv, arena_format(arena, "%s%s", *path == '-' ? "./" : "", path));
}

Request request_for_file(Arena *arena, FileOperation operation, const char *path, Text data)
{
    Request request = request_new(arena);
    aim_at_file(arena, &request, operation, path, data);
    return request;
}

const char *name_of_file_operation(FileOperation operation)
{
    for (const Form *form = OP_FORMS; operation && form < OP_FORMS + COUNT_OF(OP_FORMS); form++)
        if (form->file_operation == operation)
            return form->name;
    return NULL;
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

static bool read_base64(const Parser *parser, const json_t *value, Text *bytes)
{
    if (!json_is_string(value))
        return fail(parser->error, "expected a string");
    size_t length = json_string_length(value);
    unsigned char *decoded = arena_alloc_unset(parser->arena, length + 1, 1);
    *bytes = (Text){(const char *)decoded};
    return (strlen(json_string_value(value)) == length &&
            sodium_base642bin(decoded, length, json_string_value(value), length, "\r\n", &bytes->length, NULL,
                              sodium_base64_VARIANT_ORIGINAL) == 0) ||
           fail(parser->error, "expected base64, with + and /, and padded with =");
}

/* From KEY or from KEY_base64. */
static bool read_bytes(const Parser *parser, const char *key, const json_t *value, Text *bytes)
{
    if (bytes->start)
        return fail(parser->error, "give the text or its base64, not both");
    return ends_with(key, "_base64") ? read_base64(parser, value, bytes) : read_text(parser, value, bytes);
}

static bool read_path(const Parser *parser, const json_t *value, const char **path)
{
    return read_string(parser, value, PATH_MAX - 1, path) && (**path || fail(parser->error, "is empty"));
}

static bool read_flag(const Parser *parser, const json_t *value, bool *flag)
{
    *flag = json_is_true(value);
    return json_is_boolean(value) || fail(parser->error, "expected true or false");
}

static bool read_count(const Parser *parser, const json_t *value, unsigned most, unsigned *count)
{
    double number = json_number_value(value);
    if (number < 1 || number > most || number != (unsigned)number)
        return fail(parser->error, "expected a whole number from 1 to %u", most);
    *count = (unsigned)number;
    return true;
}

static bool read_label(const Parser *parser, const json_t *value, const char **label)
{
    if (!json_is_integer(value))
        return read_string(parser, value, LABEL_BYTES_MAX, label);
    *label = arena_format(parser->arena, "%" JSON_INTEGER_FORMAT, json_integer_value(value));
    return true;
}

static bool read_id(const Parser *parser, const json_t *value)
{
    parser->request->id_is_number = json_is_integer(value);
    return read_label(parser, value, &parser->request->id);
}

static bool read_signal(const Parser *parser, const json_t *value)
{
    const char *name = json_is_string(value) && strlen(json_string_value(value)) == json_string_length(value)
                           ? json_string_value(value)
                           : "";
    name += strncasecmp(name, "SIG", strlen("SIG")) == 0 ? strlen("SIG") : 0;
    for (int number = 1; number < NSIG; number++) {
        if (json_integer_value(value) == number || (sigabbrev_np(number) && !strcasecmp(name, sigabbrev_np(number)))) {
            parser->op->signal = number;
            return true;
        }
    }
    return fail(parser->error, "expected a signal's name or number, such as INT, TERM or KILL");
}

static bool is_variable_name(const char *name)
{
    static const char allowed[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789";
    return *name && !is_one_of(*name, "0123456789") && !name[strspn(name, allowed)];
}

static bool read_variables(const Parser *parser, json_t *object)
{
    if (!json_is_object(object) || json_object_size(object) > VARIABLES_MAX)
        return fail(parser->error, "expected an object of at most %d names, each with a string", VARIABLES_MAX);
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (object, name, value) {
        const char *content = NULL;
        if (!is_variable_name(name) || strlen(name) > LABEL_BYTES_MAX)
            return fail(parser->error, "'%.100s' is no variable's name; use letters, digits and _", name);
        if (!read_string(parser, value, VARIABLE_BYTES_MAX - strlen(name) - 1, &content))
            return fail(parser->error, "%.100s: %s", name, parser->error->message);
        LIST_ADD(parser->arena, &parser->request->variables, arena_format(parser->arena, "%s=%s", name, content));
    }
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

static bool read_request_key(const Parser *parser, const char *key, json_t *value)
{
    Request *request = parser->request;
    const char *name = NULL;
    if (equal(key, "code"))
        return read_text(parser, value, &request->code);
    if (is_word_in(key, "stdin stdin_base64"))
        return read_bytes(parser, key, value, &request->input_text);
    if (equal(key, "argv"))
        return read_argv(parser, value);
    if (equal(key, "cwd"))
        return read_path(parser, value, &request->folder);
    if (equal(key, "env"))
        return read_variables(parser, value);
    if (equal(key, "stdin_open"))
        return read_flag(parser, value, &request->keeps_input_open);
    if (equal(key, "stream"))
        return read_flag(parser, value, &request->streams);
    if (equal(key, "tty"))
        return read_flag(parser, value, &request->has_terminal);
    if (equal(key, "background"))
        return read_flag(parser, value, &request->is_background);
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
    /* These are read before or after the rest. */
    return is_word_in(key, "id meta op path") || read_setting(parser, key, value);
}

static bool read_key(const Parser *parser, const char *key, json_t *value)
{
    Op *op = parser->op;
    if (equal(key, "target"))
        return read_label(parser, value, &op->target);
    if (is_word_in(key, "data data_base64"))
        return read_bytes(parser, key, value, &op->data);
    if (equal(key, "eof"))
        return read_flag(parser, value, &op->ends_input);
    if (equal(key, "signal"))
        return read_signal(parser, value);
    if (is_word_in(key, "rows columns"))
        return read_count(parser, value, USHRT_MAX, equal(key, "rows") ? &op->rows : &op->columns);
    if (is_word_in(key, "port host_port"))
        return read_count(parser, value, PORT_MAX, equal(key, "port") ? &op->ports.jail : &op->ports.host);
    return read_request_key(parser, key, value);
}

/* null counts as absent. */
static const json_t *given(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_null(value) ? NULL : value;
}

static const Form *find_form(const Parser *parser, const json_t *object)
{
    Op *op = parser->op;
    StringList names = {0};
    if (!given(object, "op"))
        return &REQUEST_FORM;
    op->kind = OP_UNKNOWN;
    op->name = text_copy(parser->arena, utf8_prefix(text_of(string_in(object, "op")), LABEL_BYTES_MAX));
    for (const Form *form = OP_FORMS; form < OP_FORMS + COUNT_OF(OP_FORMS); form++) {
        if (equal(op->name, form->name)) {
            op->kind = form->kind;
            return form;
        }
        LIST_ADD(parser->arena, &names, form->name);
    }
    error_set(parser->error, "op: expected one of: %s", list_join(parser->arena, names, " "));
    return NULL;
}

static bool complete_request(const Parser *parser, const json_t *object)
{
    Request *request = parser->request;
    if (request->has_terminal && !request->input_text.start && !given(object, "stdin_open"))
        request->keeps_input_open = true;
    bool has_code = request->code.start;
    return has_code != request->is_program ||
           fail(parser->error, has_code ? "give code or argv, not both" : "the request needs code or argv");
}

static bool complete_operation(const Parser *parser, const Form *form, const json_t *object)
{
    const Op *op = parser->op;
    const char *path = ".";
    StringList needed = list_split(parser->arena, form->needed_keys, " ");
    FOR_EACH (key, needed)
        if (!given(object, *key))
            return fail(parser->error, "%s needs %s", form->name, *key);
    if (is_word_in("data", form->keys) && !op->data.start && !op->ends_input)
        return fail(parser->error, "%s needs data or data_base64%s", form->name,
                    form->file_operation ? "" : ", or eof");
    if (given(object, "path") && !read_path(parser, given(object, "path"), &path))
        return fail(parser->error, "path: %s", parser->error->message);
    if (form->file_operation)
        aim_at_file(parser->arena, parser->request, form->file_operation, path, op->data);
    return true;
}

static bool read_object(const Parser *parser, json_t *object)
{
    const json_t *meta = json_object_get(object, "meta");
    if (meta)
        parser->request->meta = json_exact_text(parser->arena, meta);
    const Form *form = find_form(parser, object);
    if (given(object, "id") && !read_id(parser, given(object, "id")))
        return fail(parser->error, "id: %s", parser->error->message);
    if (!form)
        return false;

    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        if (!is_word_in(key, form->keys) && !equal(key, "op"))
            return fail(parser->error, "unknown key '%.100s'; the keys are: %s", key, form->keys);
        if (!json_is_null(value) && !read_key(parser, key, value))
            return fail(parser->error, "%s: %s", key, parser->error->message);
    }
    return form->kind ? complete_operation(parser, form, object) : complete_request(parser, object);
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

bool request_or_op_parse(Arena *arena, Text line, Request *request, Op *op, Error *error)
{
    *request = request_new(arena);
    *op = (Op){0};
    const char *made_up = request->id;
    if (read_line(&(Parser){arena, request, error, op}, text_without_bom(line)))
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

bool request_parse(Arena *arena, Text line, Request *request, Error *error)
{
    Op op;
    return request_or_op_parse(arena, line, request, &op, error) && (!op.kind || fail(error, "op is only for --jsonl"));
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
