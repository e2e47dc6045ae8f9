/* A client's lines. No worker is started: a line of one character ends the oldest work, and says how. */
#include "fuzz.h"

#include "mcp/protocol.h"

#include <math.h>
#include <unistd.h>

/* The linker puts these in place of the functions that they are named after. */
void pretend_pool_submit(Pool *pool, void *job, Text line);
bool pretend_drop_if_unchanged(const char *state, const char *name);
void pretend_randombytes_buf(void *bytes, size_t length);
double pretend_monotonic_now(void);

static unsigned char ids_made;
static double now;

void pretend_pool_submit(Pool *pool, void *job, Text line)
{
    const Server *server = pool->context;
    const Call *call = job;
    Error error;
    REQUIRE(check_arguments(&server->tools, call->tool, call->arguments, &error));
    REQUIRE(!call->is_approved || call->was_asked);
    REQUIRE(call->tool != TOOL_TASK ||
            (server->mcp.offers_tasks &&
             json_integer_value(json_object_get(call->arguments, "yolo_level")) <= server->mcp.level_max));
    REQUIRE(!strchr(call->sandbox, '/') && !strchr(call->session, '/'));
    REQUIRE(*call->session ||
            (!steers_job(call->tool) && !(runs_request(call->tool) && json_object_get(call->arguments, "wait"))));
    REQUIRE((pool == &server->session_pool) == (*call->session && !works_on_files(call->tool)));
    REQUIRE(!memchr(line.start, '\n', line.length));
}

bool pretend_drop_if_unchanged(const char *state, const char *name)
{
    (void)state;
    REQUIRE(starts_with(name, "task-") && !strchr(name, '/'));
    return true;
}

/* So that an input can name a task, and answer a question. */
void pretend_randombytes_buf(void *bytes, size_t length)
{
    memset(bytes, ids_made++, length);
}

double pretend_monotonic_now(void)
{
    return now;
}

static void end_oldest_work(Server *server, char how)
{
    Call *call = server->calls;
    while (call && call->state != CALL_RUNNING)
        call = call->next;
    if (!call)
        return;
    if (how == '?' && !call->question && runs_request(call->tool) && call->asker.can_elicit)
        call->question = pack("{s[s] ss}", "rules", "git.destroy", "message", "Run it?");
    else if (how == '&')
        call->result = pack("{ss ss sb sb s{ss} ss ss s[{ss} {ss}]}", "status", "ok", "job", "j1", "running", true,
                            "removed", true, "session", "cwd", "/", "value", "1", "data", "a\nb", "images",
                            "data_base64", "iVBORw0KGgo=", "data_base64", "?");
    else if (how != '!')
        call->result = pack("{ss ss s[{ss ss}] s{ss}}", "status", how == '.' ? "ok" : "error", "stdout", "text",
                            "files", "path", "a", "change", "created", "reason", "message", "why");
    server->pool.on_end(server, call, text_of(""), !call->result);
}

static void require_message(const json_t *message)
{
    const json_t *id = json_object_get(message, "id");
    const json_t *error = json_object_get(message, "error");
    REQUIRE(equal(string_in(message, "jsonrpc"), "2.0") &&
            (!id || json_is_string(id) || (error ? json_is_number(id) : json_is_integer(id))));
    REQUIRE(!!error + !!json_object_get(message, "result") + !!json_object_get(message, "method") == 1);
    REQUIRE(id || !json_object_get(message, "result"));
    REQUIRE(!error || (json_is_integer(json_object_get(error, "code")) && *string_in(error, "message")));
}

static void take_output(Server *server)
{
    for (Text rest = queue_content(&server->out.pending); rest.length;) {
        Text line = text_take_line(&rest);
        json_error_t problem;
        json_auto_t *sent = json_loadb(line.start, line.length, JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
        REQUIRE(!has_bare_controls(line));
        /* An id goes back as it came, even one that is too much for jansson. */
        if (!sent &&
            (json_error_code(&problem) == json_error_numeric_overflow || starts_with(problem.text, "invalid Unicode")))
            continue;
        if (!json_array_size(sent))
            require_message(sent);
        for (size_t index = 0; index < json_array_size(sent); index++)
            require_message(json_array_get(sent, index));
    }
    queue_free(&server->out.pending);
}

static void stop(Server *server)
{
    for (Call *call = server->calls; call; call = call->next)
        drop_call(server, call);
    for (unsigned turn = 0; server->calls; turn++) {
        REQUIRE(turn < 10000);
        end_oldest_work(server, '!');
        advance_calls(server);
    }
}

void fuzz(Arena *arena, Text input)
{
    static json_t *tools;
    tools = tools ? tools : load_tools(true).definitions;
    ids_made = 0;
    now = 0;
    size_t choice = take_choice(&input, 4);
    Server server = {&(RunOptions){.sandbox = "mcp-own"},
                     {.jobs = 2, .offers_tasks = choice & 1, .level_max = 3},
                     {.own = &(Prepared){0}},
                     "mcp-own",
                     .owns_sandbox = choice & 2,
                     .out = {.fd = STDOUT_FILENO},
                     .tools = {tools, choice & 1},
                     .shared = UNSHARED_SANDBOX};
    open_pools(&server);
    while (input.length) {
        Text line = text_take_line(&input);
        if (line.length == 1)
            end_oldest_work(&server, *line.start);
        else if (line.length)
            receive_line(&server, exact_copy(arena, line));
        now += line.length ? 0.2 : 2000;
        REQUIRE(!isnan(advance_calls(&server)));
        take_output(&server);
    }
    stop(&server);
    for (size_t index = 0; index < KNOWN_SESSIONS_MAX; index++)
        if (*server.sessions.places[index].name)
            sessions_forget(&server.sessions.places[index], &server.front.records);
    take_output(&server);
}
