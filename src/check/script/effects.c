/* What library calls do. An effect returns the call's value, or NULL if it has none worth following. */
#include "check/script/effects.h"
#include "base/path.h"
#include "check/command/programs.h"
#include "check/engine.h"
#include "check/nested.h"
#include "check/script/values.h"

static const char PATH_KEYWORDS[] = "file filename name path src";

const Api *find_api(const ScriptLanguage *language, const char *name)
{
    for (const Api *api = language->apis; api->names; api++)
        if (starts_with(name, api->module) && is_word_in(name + strlen(api->module), api->names))
            return api;
    return NULL;
}

static const char *text_argument(Script *script, const ApiCall *call, size_t position, const char *keywords)
{
    return value_text(argument(script, call->arguments, position, keywords));
}

static Surroundings child_surroundings(Script *script, const ApiCall *call)
{
    const Value *folder = option_argument(call->arguments, "cwd");
    const Value *input = option_argument(call->arguments, "input");
    return (Surroundings){folder ? checker_resolve(script->checker, script->around.folder, value_text(folder))
                                 : script->around.folder,
                          input ? value_text(input) : NULL, OUTPUT_PIPE};
}

Value *effect_shell(Script *script, const ApiCall *call)
{
    judge_code(script->checker, LANGUAGE_BASH, text_argument(script, call, 0, "cmd command"), (StringList){0},
               child_surroundings(script, call));
    return NULL;
}

/* subprocess.run(argv) and child_process.spawn(file, args) */
Value *effect_spawn(Script *script, const ApiCall *call)
{
    StringList argv = value_words(script, argument(script, call->arguments, 0, "args argv"));
    Value *more = argument(script, call->arguments, 1, "");
    if (script->language == &NODE && more->kind != VALUE_RECORD && call->arguments->items.count > 1)
        list_extend(script->arena, &argv, value_words(script, more));
    if (!argv.count)
        return NULL;

    const Value *executable = option_argument(call->arguments, "executable");
    Surroundings around = child_surroundings(script, call);
    if (is_true(option_argument(call->arguments, "shell"))) {
        const char *code = script->language == &NODE ? list_join(script->arena, argv, " ") : argv.items[0];
        judge_code(script->checker, LANGUAGE_BASH, code, list_from(argv, 1), around);
        return NULL;
    }
    if (executable)
        argv.items[0] = value_text(executable);
    return new_value(script, VALUE_STRING, derived_from(judge_command(script->checker, argv, around)));
}

/* os.execv and its kin. The detail has a letter for each leading argument: p the program, 0 argv[0], - neither. */
Value *effect_exec(Script *script, const ApiCall *call)
{
    StringList argv = {0};
    size_t leading = strlen(call->detail);
    LIST_ADD(script->arena, &argv, text_argument(script, call, strcspn(call->detail, "p"), ""));
    for (size_t position = strcspn(call->detail, "p") + 1; position < call->arguments->items.count; position++) {
        StringList words = value_words(script, argument(script, call->arguments, position, ""));
        list_extend(script->arena, &argv, list_from(words, position < leading));
    }
    judge_command(script->checker, argv, child_surroundings(script, call));
    return NULL;
}

/* The detail has a letter of judge_path_as for each argument. */
Value *effect_files(Script *script, const ApiCall *call)
{
    for (size_t position = 0; call->detail[position]; position++)
        judge_path_as(script->checker, call->detail[position], script->around.folder,
                      text_argument(script, call, position, position ? "dst target" : PATH_KEYWORDS));
    return NULL;
}

Value *effect_open(Script *script, const ApiCall *call)
{
    const Value *mode = argument(script, call->arguments, 1, "mode flags");
    const char *path = text_argument(script, call, 0, PATH_KEYWORDS);
    const char *letters = is_text(mode) ? mode->text : "r";
    /* A mode made of constants, as in os.O_WRONLY | os.O_CREAT, counts as writing unless it is plainly read-only. */
    bool has_flags = !is_text(mode) && call->detail && !(mode->kind == VALUE_NAME && ends_with(mode->text, "O_RDONLY"));
    if (strpbrk(letters, "wx"))
        judge_making(script->checker, script->around.folder, path);
    else if (has_flags || strpbrk(letters, "a+"))
        judge_path(script->checker, OPERATION_WRITE, script->around.folder, path);
    if (strchr(letters, 'r'))
        judge_path(script->checker, OPERATION_READ, script->around.folder, path);
    return script->unknown;
}

Value *effect_remove(Script *script, const ApiCall *call)
{
    bool is_recursive = is_true(option_argument(call->arguments, "recursive"));
    return effect_files(script, &(ApiCall){call->name, is_recursive ? "D" : "d", call->arguments});
}

Value *effect_change_folder(Script *script, const ApiCall *call)
{
    const char *folder = text_argument(script, call, 0, PATH_KEYWORDS);
    judge_path(script->checker, OPERATION_LIST, script->around.folder, folder);
    script->around.folder = checker_resolve(script->checker, script->around.folder, folder);
    return NULL;
}

/* With a detail, the code is the last argument and a function's body. */
Value *effect_eval(Script *script, const ApiCall *call)
{
    size_t count = call->arguments->items.count;
    const char *code = text_argument(script, call, call->detail && count ? count - 1 : 0, "source");
    evaluate_code(script, text_copy(script->arena, text_trim(text_of(code))));
    return script->unknown;
}

Value *effect_fork(Script *script, const ApiCall *call)
{
    if (script->in_endless_loop)
        judge_shape(script->checker, SHAPE_FORK_BOMB, call->name);
    return NULL;
}

Value *effect_decode(Script *script, const ApiCall *call)
{
    const Value *encoding = argument(script, call->arguments, 1, "encoding");
    bool is_plain = call->detail && !(is_text(encoding) && is_word_in(encoding->text, call->detail));
    return is_plain ? argument(script, call->arguments, 0, "") : new_value(script, VALUE_STRING, FOREIGN);
}

Value *effect_same(Script *script, const ApiCall *call)
{
    return argument(script, call->arguments, 0, "");
}

/* A detail makes the result a path object. */
static Value *path_value(Script *script, const ApiCall *call, const char *path)
{
    return new_value(script, call->detail ? VALUE_PATH : VALUE_STRING, path);
}

Value *effect_join(Script *script, const ApiCall *call)
{
    const char *joined = "";
    FOR_EACH (item, call->arguments->items) {
        const char *part = value_text(item->value);
        /* Node's join, unlike its resolve, does not start afresh at a slash. */
        joined = join_path(script, joined, part + (*joined && equal(call->name, "path.join") ? strspn(part, "/") : 0));
    }
    return path_value(script, call, *joined ? joined : ".");
}

Value *effect_resolve(Script *script, const ApiCall *call)
{
    return path_value(script, call,
                      checker_resolve(script->checker, script->around.folder, effect_join(script, call)->text));
}

Value *effect_parent(Script *script, const ApiCall *call)
{
    const char *path = text_argument(script, call, 0, "");
    return is_known(path) && *path == '/' ? path_value(script, call, path_parent(script->arena, path))
                                          : script->unknown;
}

/* Without an argument the home; with one, that path with its "~" expanded. */
Value *effect_home(Script *script, const ApiCall *call)
{
    const char *path = call->arguments->items.count ? text_argument(script, call, 0, "path") : "~";
    if (path[0] == '~' && (!path[1] || path[1] == '/'))
        path = join_path(script, script->checker->context->home, path + 1 + strspn(path + 1, "/"));
    return path_value(script, call, path);
}

Value *effect_folder(Script *script, const ApiCall *call)
{
    return path_value(script, call, script->around.folder);
}

Value *effect_temporary(Script *script, const ApiCall *call)
{
    const Value *folder = option_argument(call->arguments, "dir");
    return new_value(script, VALUE_STRING, join_path(script, folder ? value_text(folder) : "/tmp", call->detail));
}

Value *effect_environment(Script *script, const ApiCall *call)
{
    Value *value = environment_value(script, text_argument(script, call, 0, "key"));
    return value ? value : argument(script, call->arguments, 1, "default");
}

Value *effect_member(Script *script, const ApiCall *call)
{
    return member_of(script, argument(script, call->arguments, 0, ""), text_argument(script, call, 1, ""));
}

static const char *address_in(Script *script, const char *verb, Value *arguments)
{
    const Value *option = option_argument(arguments, "host");
    option = option ? option : option_argument(arguments, "hostname");
    if (option)
        return value_text(option);
    /* The address comes second in request("GET", url) and in connect(port, host). */
    bool is_second = script->language == &PYTHON ? is_word_in(verb, "request stream sendto")
                                                 : is_word_in(verb, "connect createConnection listen");
    Value *address = argument(script, arguments, is_second, "url address");
    return value_text(address->kind == VALUE_LIST ? argument(script, address, 0, "") : address);
}

static bool is_network_call(Script *script, const char *name, const char *verb)
{
    const char *library = arena_copy(script->arena, name, strcspn(name, ".("));
    if (!*library)
        return is_word_in(verb, "connect_ex sendto");
    return is_word_in(library,
                      "aiohttp asyncio axios fetch http httpx https net requests socket socketserver tls undici "
                      "urllib urllib3 WebSocket") &&
           is_word_in(verb,
                      "bind connect connect_ex createConnection create_connection delete fetch get head listen "
                      "open_connection options patch post put recv request sendto stream urlopen urlretrieve axios "
                      "HTTPConnection HTTPSConnection HTTPServer Request TCPServer ThreadingHTTPServer WebSocket");
}

Value *call_by_verb(Script *script, const char *name, Value *arguments, bool *only_loopback)
{
    const char *verb = strrchr(name, '.') ? strrchr(name, '.') + 1 : name;
    Value *first = argument(script, arguments, 0, "");
    if (is_network_call(script, name, verb)) {
        const char *address = address_in(script, verb, arguments);
        *only_loopback = is_loopback_address(address);
        script->dials_loopback = script->dials_loopback || *only_loopback;
        script->dials_remote = script->dials_remote || (!*only_loopback && !equal(verb, "recv"));
        if (equal(verb, "Request"))
            return first;
        return starts_with(verb, "create_") || ends_with(verb, "Connection") ? NULL
                                                                             : new_value(script, VALUE_STRING, FOREIGN);
    }
    bool reads = starts_with(verb, "read") || is_word_in(verb, "load load_dotenv dotenv_values loadtxt");
    bool writes = is_word_in(verb, "save savefig savetxt to_csv to_excel to_json to_parquet to_pickle");
    if ((reads || writes) && is_text(first) && !strchr(first->text, '\n'))
        judge_path(script->checker, reads ? OPERATION_READ : OPERATION_WRITE, script->around.folder, first->text);
    return NULL;
}
