#include "model/protocol.h"

#include "base/address.h"

static void code_limits(Codec *codec, Limits *limits)
{
    CODE_INTEGER(codec, limits->memory);
    CODE_INTEGER(codec, limits->disk);
    CODE_INTEGER(codec, limits->processes);
    CODE_INTEGER(codec, limits->ports);
    CODE_INTEGER(codec, limits->connections);
    CODE_INTEGER(codec, limits->upload);
}

static void code_gate_setup(Codec *codec, GateSetup *setup)
{
    code_limits(codec, &setup->limits);
    CODE_INTEGER(codec, setup->disk.limit);
    CODE_INTEGER(codec, setup->disk.earlier_bytes);
    CODE_INTEGER(codec, setup->disk.start_bytes);
    code_strings(codec, &setup->argv);
    code_string(codec, &setup->folder);
    CODE_INTEGER(codec, setup->reaper);
    code_strings(codec, &setup->allowed_hosts);
    code_strings(codec, &setup->denied_hosts);
    code_bool(codec, &setup->is_audit_only);
    code_bool(codec, &setup->wants_bases);
    code_bool(codec, &setup->has_cgroup);
    CODE_INTEGER(codec, setup->terminal_number);
    CODE_INTEGER(codec, setup->landlock_version);
    code_amount(codec, &setup->began);
    code_amount(codec, &setup->earlier_cpu_seconds);
    code_fd(codec, &setup->root);
    code_fd(codec, &setup->scratch);
    code_fd(codec, &setup->listener);
    code_fd(codec, &setup->relay);
    code_fd(codec, &setup->notes);
}

static void code_relay_setup(Codec *codec, RelaySetup *setup)
{
    code_limits(codec, &setup->limits);
    CODE_ENUM(codec, setup->network, NETWORK_PUBLIC);
    code_strings(codec, &setup->allowed_hosts);
    code_strings(codec, &setup->denied_hosts);
    code_strings(codec, &setup->private_ranges);
    code_strings(codec, &setup->environment);
    code_fd(codec, &setup->stub);
    code_fd(codec, &setup->listener);
    code_fd(codec, &setup->gate);
    code_fd(codec, &setup->init);
    code_bool(codec, &setup->is_session);
    CODE_INTEGER(codec, setup->published);
}

static void code_credential(Codec *codec, Credential *credential)
{
    code_string(codec, &credential->rule);
    code_string(codec, &credential->value);
    code_string(codec, &credential->stand_in);
    code_require(codec, strlen(credential->value) >= CREDENTIAL_BYTES_MIN &&
                            strlen(credential->value) == strlen(credential->stand_in));
}

static void code_inspection(Codec *codec, InspectionSetup *setup)
{
    CODE_LIST(codec, setup->credentials, code_credential);
    code_strings(codec, &setup->http_rules);
    code_text(codec, &setup->authorities);
}

void code_order(Codec *codec, void *value)
{
    Order *order = value;
    CODE_ENUM(codec, order->kind, ORDER_INSPECT);
    if (order->kind == ORDER_INSPECT)
        code_inspection(codec, &order->inspection);
    if (order->kind == ORDER_BEGIN_GATE)
        code_gate_setup(codec, &order->gate);
    if (order->kind == ORDER_BEGIN_RELAY)
        code_relay_setup(codec, &order->relay);
    if (order->kind == ORDER_PUBLISH) {
        code_fd(codec, &order->listener);
        CODE_INTEGER(codec, order->port);
    }
    if (order->kind == ORDER_ADMIT) {
        code_fd(codec, &order->channel);
        code_fd(codec, &order->gates_channel);
    }
    code_bool(codec, &order->is_yes);
    code_bool(codec, &order->is_clean);
    CODE_INTEGER(codec, order->failure);
    code_amount(codec, &order->seconds);
}

/* The front goes on to use these paths, so none may lead out of the workspace. */
static void code_path(Codec *codec, const char **path)
{
    code_string(codec, path);
    for (const char *part = *path; **path && part;) {
        Text name = {part, strcspn(part, "/")};
        code_require(codec, name.length && !text_is(name, ".") && !text_is(name, ".."));
        part = part[name.length] ? part + name.length + 1 : NULL;
    }
}

static bool is_sentence(const char *string)
{
    return !string || strlen(string) <= SENTENCE_BYTES_MAX;
}

static void code_violation(Codec *codec, Violation *violation)
{
    CODE_ENUM(codec, violation->kind, VIOLATION_NETWORK);
    code_string(codec, &violation->target);
    code_string(codec, &violation->message);
    code_optional_string(codec, &violation->hint);
    code_require(codec, is_sentence(violation->message) && is_sentence(violation->hint));
    code_bool(codec, &violation->was_allowed);
    code_bool(codec, &violation->is_harmless);
    code_bool(codec, &violation->is_retried);
}

static void code_start(Codec *codec, ProgramStart *start)
{
    code_strings(codec, &start->argv);
    code_strings(codec, &start->shown);
    code_require(codec, start->argv.count && start->shown.count);
    code_string(codec, &start->folder);
    code_optional_string(codec, &start->real_path);
    code_optional_string(codec, &start->starter);
    code_bool(codec, &start->acts_on_new_repository);
}

static void code_touch(Codec *codec, Report *report)
{
    code_path(codec, &report->touch.path);
    code_require(codec, *report->touch.path);
    CODE_INTEGER(codec, report->touch.mode);
    CODE_INTEGER(codec, report->touch.size);
    CODE_INTEGER(codec, report->touch.modified.tv_sec);
    CODE_INTEGER(codec, report->touch.modified.tv_nsec);
    code_bool(codec, &report->keeps_content);
}

static void code_sample(Codec *codec, Report *report)
{
    code_amount(codec, &report->usage.cpu_seconds);
    CODE_INTEGER(codec, report->usage.memory);
    CODE_INTEGER(codec, report->usage.disk);
    CODE_INTEGER(codec, report->usage.processes);
    code_bool(codec, &report->is_busy);
    CODE_INTEGER(codec, report->bytes);
}

static void code_connection(Codec *codec, Connection **entry)
{
    if (codec->is_reading)
        *entry = NEW(codec->written.arena, Connection);
    Connection *connection = *entry;
    code_string(codec, &connection->host);
    CODE_INTEGER(codec, connection->port);
    code_require(codec, connection->port <= PORT_MAX);
    code_optional_string(codec, &connection->address);
    code_optional_string(codec, &connection->error);
    code_bool(codec, &connection->is_proxied);
    CODE_INTEGER(codec, connection->count);
    CODE_INTEGER(codec, connection->sent);
    CODE_INTEGER(codec, connection->received);
}

static void code_http_request(Codec *codec, HttpRequest *request)
{
    code_string(codec, &request->method);
    code_string(codec, &request->host);
    code_string(codec, &request->path);
    CODE_INTEGER(codec, request->status);
    code_optional_string(codec, &request->credential);
}

/* A role may report only these reasons. Only the front decides on a refusal, a timeout or a cancellation. */
static void code_limit(Codec *codec, Report *report)
{
    static const Set allowed = SET_OF(REASON_CPU) | SET_OF(REASON_MEMORY) | SET_OF(REASON_PROCESSES) |
                               SET_OF(REASON_DISK) | SET_OF(REASON_BEHAVIOUR) | SET_OF(REASON_HOST);
    CODE_ENUM(codec, report->reason, REASON_HOST);
    code_require(codec, allowed & SET_OF(report->reason));
    code_string(codec, &report->text);
    code_require(codec, is_sentence(report->text));
    CODE_INTEGER(codec, report->bytes);
}

void code_report(Codec *codec, void *value)
{
    Report *report = value;
    CODE_ENUM(codec, report->kind, REPORT_AUTHORITY);
    code_bool(codec, &report->is_question);
    switch (report->kind) {
    case REPORT_VIOLATION:
        code_violation(codec, &report->violation);
        break;
    case REPORT_LIMIT:
        code_limit(codec, report);
        break;
    case REPORT_TRAFFIC:
        CODE_LIST(codec, report->traffic.connections, code_connection);
        code_require(codec, report->traffic.connections.count <= DESTINATIONS_LISTED);
        CODE_INTEGER(codec, report->traffic.omitted);
        CODE_LIST(codec, report->traffic.requests, code_http_request);
        code_require(codec, report->traffic.requests.count <= REQUESTS_LISTED);
        CODE_INTEGER(codec, report->traffic.requests_omitted);
        break;
    case REPORT_AUTHORITY:
        code_string(codec, &report->text);
        code_require(codec, is_sentence(report->text));
        break;
    case REPORT_START:
        code_start(codec, &report->start);
        break;
    case REPORT_CONNECT:
        code_string(codec, &report->text);
        code_fd(codec, &report->socket);
        break;
    case REPORT_TOUCH:
        code_touch(codec, report);
        break;
    case REPORT_COPY_UP:
    case REPORT_MOVED:
        code_path(codec, &report->text);
        CODE_INTEGER(codec, report->bytes);
        break;
    case REPORT_SAMPLE:
    case REPORT_MEASURED:
    case REPORT_FINISHED:
        code_sample(codec, report);
        break;
    case REPORT_LEFTOVERS:
        code_strings(codec, &report->commands);
        code_require(codec, report->commands.count <= LEFTOVERS_MAX);
        CODE_LIST(codec, report->unfinished, code_path);
        break;
    default:
        break;
    }
}
