#include "policy/field.h"

#include "base/units.h"
#include "policy/host.h"
#include "policy/http.h"
#include "policy/machine.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>

#define POLICY(member, order) .offset = offsetof(Policy, member), .tighter = TIGHTER_##order
#define RULE(member, order) .offset = offsetof(Rule, member), .tighter = TIGHTER_##order
#define RANGE(least, most) .minimum = (double)(least), .maximum = (double)(most)
#define WINDOW RANGE(0.001, WINDOW_SECONDS_MAX)
#define SEPARATORS " \t\v\f,"

enum { DAY = 86400 };

const Field FIELDS[] = {
    {"limits", "timeout", "timeout", FIELD_DURATION, POLICY(limits.timeout, LOWER), RANGE(0.001, 720 * 3600)},
    {"limits", "memory", "memory", FIELD_SIZE, POLICY(limits.memory, LOWER), RANGE(MIB, 65536 * GIB),
     .whole = machine_memory},
    {"limits", "cpu", "cpu", FIELD_NUMBER, POLICY(limits.cpu, LOWER), RANGE(0.01, 1024), .whole = machine_cores},
    {"limits", "processes", "processes", FIELD_COUNT, POLICY(limits.processes, LOWER), RANGE(1, 100000)},
    {"limits", "disk", "disk", FIELD_SIZE, POLICY(limits.disk, LOWER), RANGE(64 * KIB, 65536 * GIB)},
    {"limits", "max-output", "max-output", FIELD_SIZE, POLICY(limits.max_output, LOWER), RANGE(1, 256 * MIB)},
    {"limits", "total-output", NULL, FIELD_SIZE, POLICY(limits.total_output, LOWER), RANGE(1, 65536 * GIB)},
    {"limits", "violations", NULL, FIELD_COUNT, POLICY(limits.violations, LOWER), RANGE(1, UNLIMITED)},
    {"limits", "ports", NULL, FIELD_COUNT, POLICY(limits.ports, LOWER), RANGE(1, 65536)},
    {"limits", "connections", NULL, FIELD_COUNT, POLICY(limits.connections, LOWER), RANGE(1, UNLIMITED)},
    {"limits", "upload", NULL, FIELD_SIZE, POLICY(limits.upload, LOWER), RANGE(1, 65536 * GIB)},

    {"workspace", "path", "workspace", FIELD_PATH, POLICY(workspace, WITHIN)},
    {"workspace", "mode", "workspace-mode", FIELD_CHOICE, POLICY(workspace_mode, LOWER), .names = WORKSPACE_MODE_NAMES},
    {"workspace", "ro", "ro", FIELD_PATHS, POLICY(readable, EQUAL)},
    {"workspace", "rw", "rw", FIELD_PATHS, POLICY(writable, FEWER)},
    {"workspace", "mask", "mask", FIELD_PATHS, POLICY(masked, MORE)},
    {"workspace", "guard", "guard", FIELD_PATHS, POLICY(guarded, MORE)},
    {"workspace", "secret-files", NULL, FIELD_WORDS, POLICY(secret_files, MORE)},
    {"workspace", "dependency-folders", NULL, FIELD_WORDS, POLICY(dependency_folders, FEWER)},
    {"workspace", "mask-budget", NULL, FIELD_COUNT, POLICY(mask_budget, HIGHER), RANGE(1, UNLIMITED)},
    {"workspace", "show-history", NULL, FIELD_SWITCH, POLICY(shows_history, LOWER)},
    {"workspace", "layer", "layer", FIELD_CHOICE, POLICY(layer, EQUAL), .names = LAYER_KIND_NAMES},

    {"network", "mode", "network", FIELD_CHOICE, POLICY(network, LOWER), .names = NETWORK_MODE_NAMES},
    {"network", "allow", "allow-host", FIELD_HOSTS, POLICY(allowed_hosts, FEWER)},
    {"network", "deny", "deny-host", FIELD_DENIALS, POLICY(denied_hosts, MORE)},
    {"network", "allow-private", "allow-private", FIELD_RANGES, POLICY(private_ranges, FEWER)},
    {"network", "publish", "publish", FIELD_PORTS, POLICY(published, FEWER)},
    {"network", "credential", "credential", FIELD_CREDENTIALS, POLICY(credentials, FEWER)},
    {"network", "allow-http", "allow-http", FIELD_HTTP_RULES, POLICY(http_rules, EQUAL)},
    {"network", "lend-socket", "lend-socket", FIELD_PATHS, POLICY(lent_sockets, FEWER)},

    {"environment", "env", "env", FIELD_VARIABLES, POLICY(variables, EQUAL)},
    {"environment", "secret", "secret", FIELD_VARIABLES, POLICY(secrets, FEWER)},
    {"environment", "inherit", NULL, FIELD_WORDS, POLICY(inherited_variables, FEWER)},
    {"environment", "caller-settings", "caller-settings", FIELD_SWITCH, POLICY(carries_settings, LOWER)},

    {"jail", "image", "image", FIELD_TEXT, POLICY(image, EQUAL)},
    {"jail", "root", "root", FIELD_SWITCH, POLICY(is_root, LOWER)},
    {"jail", "user", NULL, FIELD_COUNT, POLICY(user, EQUAL), RANGE(1, 65534)},
    {"jail", "scratch-exec", NULL, FIELD_SWITCH, POLICY(scratch_executable, LOWER)},
    {"jail", "extra-calls", NULL, FIELD_SWITCH, POLICY(has_extra_calls, LOWER)},
    {"jail", "scratch-folder", NULL, FIELD_PATH, POLICY(scratch_folder, EQUAL)},
    {"jail", "path-hints", NULL, FIELD_SWITCH, POLICY(has_path_hints, LOWER)},
    {"jail", "require-gate", NULL, FIELD_SWITCH, POLICY(requires_gate, HIGHER)},
    {"jail", "require-namespaces", NULL, FIELD_SWITCH, POLICY(requires_namespaces, HIGHER)},
    {"jail", "isolation", "isolation", FIELD_CHOICE, POLICY(isolation, LOWER), .names = ISOLATION_NAMES},
    {"jail", "watch-files", "watch-files", FIELD_CHOICE, POLICY(watch_files, HIGHER), .names = WATCH_MODE_NAMES},
    {"jail", "system", NULL, FIELD_WORDS, POLICY(system_paths, FEWER)},
    {"jail", "public-folders", NULL, FIELD_WORDS, POLICY(public_folders, FEWER)},
    {"jail", "system-secrets", NULL, FIELD_WORDS, POLICY(system_secrets, MORE)},

    {"session", "idle", "idle", FIELD_DURATION, POLICY(idle_seconds, LOWER), RANGE(0.001, 720 * 3600)},

    {"ledger", "enabled", NULL, FIELD_SWITCH, POLICY(ledger.is_enabled, HIGHER)},
    {"ledger", "sync", NULL, FIELD_SWITCH, POLICY(ledger.syncs, HIGHER)},
    {"ledger", "keep", NULL, FIELD_DURATION, POLICY(ledger.keep, HIGHER), RANGE(0, 36500.0 * DAY)},

    {"trust", "start", NULL, FIELD_NUMBER, POLICY(trust.start, LOWER), RANGE(0, 1)},
    {"trust", "success", NULL, FIELD_NUMBER, POLICY(trust.success, LOWER), RANGE(0, 1)},
    {"trust", "penalty", NULL, FIELD_NUMBER, POLICY(trust.penalty, HIGHER), RANGE(0, 1)},
    {"trust", "failure-penalty", NULL, FIELD_NUMBER, POLICY(trust.failure, HIGHER), RANGE(0, 1)},
    {"trust", "low-from", NULL, FIELD_NUMBER, POLICY(trust.low_from, HIGHER), RANGE(0, 1)},
    {"trust", "medium-from", NULL, FIELD_NUMBER, POLICY(trust.medium_from, HIGHER), RANGE(0, 1)},
    {"trust", "high-risk", NULL, FIELD_NUMBER, POLICY(trust.high_risk, LOWER), RANGE(0, 1)},
    {"trust", "auto-ceiling", NULL, FIELD_CHOICE, POLICY(trust.ceiling, LOWER), .names = RISK_LEVEL_NAMES},
    {"trust", "severe-risk", NULL, FIELD_NUMBER, POLICY(trust.severe_risk, LOWER), RANGE(0, 1)},
    {"trust", "quarantine-after", NULL, FIELD_COUNT, POLICY(trust.quarantine_after, LOWER), RANGE(1, UNLIMITED)},
    {"trust", "quarantine-window", NULL, FIELD_DURATION, POLICY(trust.quarantine_window, HIGHER), WINDOW},

    {"quota", "window", NULL, FIELD_DURATION, POLICY(quota.window, HIGHER), WINDOW},
    {"quota", "runs", NULL, FIELD_COUNT, POLICY(quota.runs, LOWER), RANGE(1, UNLIMITED)},
    {"quota", "cpu-time", NULL, FIELD_DURATION, POLICY(quota.cpu_time, LOWER), RANGE(0.001, UNLIMITED)},
    {"quota", "overall-runs", NULL, FIELD_COUNT, POLICY(quota.overall_runs, LOWER), RANGE(1, UNLIMITED)},
    {"quota", "at-once", NULL, FIELD_COUNT, POLICY(quota.at_once, LOWER), RANGE(1, UNLIMITED)},

    {"alerts", "command", NULL, FIELD_TEXT, POLICY(alerts.command, EQUAL)},
    {"alerts", "command-timeout", NULL, FIELD_DURATION, POLICY(alerts.command_timeout, HIGHER), RANGE(0.001, DAY)},
    {"alerts", "silence", NULL, FIELD_SET, POLICY(alerts.silenced, FEWER), .names = ALERT_NAMES},
    {"alerts", "window", NULL, FIELD_DURATION, POLICY(alerts.window, EQUAL), WINDOW},
    {"alerts", "repeated-failures", NULL, FIELD_COUNT, POLICY(alerts.repeated_failures, LOWER),
     RANGE(1, RECENT_RUNS_MAX)},
    {"alerts", "failure-rate", NULL, FIELD_NUMBER, POLICY(alerts.failure_rate, LOWER), RANGE(0, 1)},
    {"alerts", "failure-rate-runs", NULL, FIELD_COUNT, POLICY(alerts.failure_rate_runs, LOWER),
     RANGE(1, RECENT_RUNS_MAX)},
    {"alerts", "execution-rate", NULL, FIELD_COUNT, POLICY(alerts.execution_rate, LOWER), RANGE(1, UNLIMITED)},
    {"alerts", "resource-pressure", NULL, FIELD_NUMBER, POLICY(alerts.resource_pressure, LOWER), RANGE(0, 1)},
    {"alerts", "history-runs", NULL, FIELD_COUNT, POLICY(alerts.history_runs, LOWER), RANGE(1, UNLIMITED)},
    {"alerts", "unusual-risk", NULL, FIELD_NUMBER, POLICY(alerts.unusual_risk, LOWER), RANGE(0, 1)},
    {"alerts", "risky-programs", NULL, FIELD_WORDS, POLICY(alerts.risky_programs, MORE)},

    {"rule", "program", NULL, FIELD_WORDS, RULE(programs, MORE)},
    {"rule", "args", NULL, FIELD_PATTERNS, RULE(args, WIDER)},
    {"rule", "command", NULL, FIELD_PATTERNS, RULE(commands, MORE)},
    {"rule", "mentions", NULL, FIELD_WORDS, RULE(mentions, MORE)},
    {"rule", "operation", NULL, FIELD_SET, RULE(operations, WIDER), .names = OPERATION_NAMES},
    {"rule", "path", NULL, FIELD_WORDS, RULE(paths, MORE)},
    {"rule", "place", NULL, FIELD_CHOICE, RULE(place, LOWER), .names = PLACE_NAMES},
    {"rule", "python-import", NULL, FIELD_WORDS, RULE(imports[LANGUAGE_PYTHON], MORE)},
    {"rule", "python-call", NULL, FIELD_WORDS, RULE(calls[LANGUAGE_PYTHON], MORE)},
    {"rule", "node-import", NULL, FIELD_WORDS, RULE(imports[LANGUAGE_NODE], MORE)},
    {"rule", "node-call", NULL, FIELD_WORDS, RULE(calls[LANGUAGE_NODE], MORE)},
    {"rule", "shape", NULL, FIELD_SET, RULE(shapes, MORE), .names = SHAPE_NAMES},
    {"rule", "except", NULL, FIELD_WORDS, RULE(exceptions, FEWER)},
    {"rule", "except-command", NULL, FIELD_PATTERNS, RULE(excepted_commands, FEWER)},
    {"rule", "except-for-root", NULL, FIELD_WORDS, RULE(excepted_for_root, FEWER)},
    {"rule", "network", NULL, FIELD_SET, RULE(networks, WIDER), .names = NETWORK_MODE_NAMES},
    {"rule", "workspace-mode", NULL, FIELD_SET, RULE(workspace_modes, WIDER), .names = WORKSPACE_MODE_NAMES},
    {"rule", "allow-new-repository", NULL, FIELD_SWITCH, RULE(allows_new_repository, LOWER)},
    {"rule", "allow-loopback", NULL, FIELD_SWITCH, RULE(allows_loopback, LOWER)},
    {"rule", "allow-own", NULL, FIELD_SWITCH, RULE(allows_own, LOWER)},
    {"rule", "allow-git", NULL, FIELD_SWITCH, RULE(allows_git, LOWER)},
    {"rule", "action", NULL, FIELD_CHOICE, RULE(action, HIGHER), .names = RULE_ACTION_NAMES},
    {"rule", "fatal", NULL, FIELD_SWITCH, RULE(fatal, HIGHER)},
    {"rule", "risk", NULL, FIELD_NUMBER, RULE(risk, HIGHER), RANGE(0, 1)},
    {"rule", "message", NULL, FIELD_TEXT, RULE(message, ANY)},
    {"rule", "hint", NULL, FIELD_TEXT, RULE(hint, ANY)},
    {"rule", "example", NULL, FIELD_LINES, RULE(examples, ANY)},
    {"rule", "counterexample", NULL, FIELD_LINES, RULE(counterexamples, ANY)},
    {0},
};

/* The names at odd indexes mean yes. */
static const char *const SWITCH_NAMES[] = {"no", "yes", "false", "true", "off", "on", NULL};

const Field *field_in_section(const char *section, const char *key)
{
    for (const Field *field = FIELDS; field->section; field++)
        if ((equal(field->key, key) || (field->flag && equal(field->flag, key))) && equal(field->section, section))
            return field;
    return NULL;
}

const char *field_name_for_agent(const Field *field)
{
    return is_word_in(field->section, "trust quota") ? field->key : field->flag;
}

const Field *field_for_agent(const char *name)
{
    for (const Field *field = FIELDS; field->section; field++)
        if (field_name_for_agent(field) && equal(field_name_for_agent(field), name))
            return field;
    return NULL;
}

const Field *field_of_flag(const char *flag)
{
    for (const Field *field = FIELDS; field->section; field++)
        if (field->flag && equal(field->flag, flag))
            return field;
    return NULL;
}

bool field_is_list(const Field *field)
{
    return field->type >= FIELD_WORDS || field->type == FIELD_SET;
}

bool field_is_share(const Field *field, const char *value)
{
    return field->whole && ends_with(value, "%");
}

static bool store_share(Arena *arena, const Field *field, void *slot, const char *value, Error *error)
{
    double percent = 0;
    if (!parse_number(text_copy(arena, (Text){value, strlen(value) - 1}), &percent) || percent <= 0 || percent > 100)
        return fail(error, "'%s' is not a percentage above 0%% and up to 100%%", value);
    double share = fmin(fmax(field->whole() * percent / 100, field->minimum), field->maximum);
    /* Rounded, so that "policy show" prints it briefly and exactly. */
    if (field->type == FIELD_SIZE)
        *(uint64_t *)slot = (uint64_t)share / MIB * MIB;
    else
        *(double *)slot = round(share * 100) / 100;
    return true;
}

static const char *format_quantity(Arena *arena, FieldType type, double quantity)
{
    if (type == FIELD_SIZE)
        return format_size(arena, (uint64_t)quantity);
    char number[32];
    (void)snprintf(number, sizeof number, "%.12g%s", quantity, type == FIELD_DURATION ? "s" : "");
    return arena_string(arena, number);
}

static bool store_quantity(Arena *arena, const Field *field, void *slot, const char *value, Error *error)
{
    static const char *const forms[] = {[FIELD_SIZE] = "a size (k, m or g)",
                                        [FIELD_DURATION] = "a time (s, m or h)",
                                        [FIELD_NUMBER] = "a number",
                                        [FIELD_COUNT] = "a whole number"};
    uint64_t bytes = 0;
    double quantity = 0;
    if (field_is_share(field, value))
        return store_share(arena, field, slot, value, error);
    bool is_unlimited = field->maximum == UNLIMITED && strcasecmp(value, "unlimited") == 0;
    if (is_unlimited)
        quantity = UNLIMITED;
    bool parsed = is_unlimited                    ? true
                  : field->type == FIELD_SIZE     ? parse_size(value, &bytes)
                  : field->type == FIELD_DURATION ? parse_duration(value, &quantity)
                                                  : parse_number(value, &quantity);
    quantity += (double)bytes;
    if (!parsed || quantity < field->minimum || quantity > field->maximum ||
        (field->type == FIELD_COUNT && quantity != (unsigned)quantity))
        return fail(error, "'%s' is not %s from %s to %s", value, forms[field->type],
                    format_quantity(arena, field->type, field->minimum),
                    format_quantity(arena, field->type, field->maximum));
    if (field->type == FIELD_SIZE)
        *(uint64_t *)slot = bytes;
    else if (field->type == FIELD_COUNT)
        *(unsigned *)slot = (unsigned)quantity;
    else
        *(double *)slot = quantity;
    return true;
}

static bool choose(Arena *arena, const char *const *names, const char *value, unsigned *choice, Error *error)
{
    int index = name_index(names, value);
    if (index >= 0) {
        *choice = (unsigned)index;
        return true;
    }
    StringList known = {0};
    for (; *names; names++)
        LIST_ADD(arena, &known, *names);
    return fail(error, "'%s' is not one of: %s", value, list_join(arena, known, ", "));
}

static bool store_set(Arena *arena, const Field *field, Set *set, const char *value, Error *error)
{
    StringList words = list_split(arena, value, SEPARATORS);
    if (!words.count)
        *set = 0;
    FOR_EACH (word, words) {
        unsigned member = 0;
        if (!choose(arena, field->names, *word, &member, error))
            return false;
        *set |= SET_OF(member);
    }
    return true;
}

static bool is_variable(const char *value)
{
    const char *end = value;
    while (isalnum((unsigned char)*end) || *end == '_')
        end++;
    return end > value && !isdigit((unsigned char)*value) && (!*end || *end == '=');
}

static bool check_item(Arena *arena, FieldType type, const char *item, Error *error)
{
    HostRule rule;
    if (type == FIELD_HOSTS)
        return parse_host_rule(arena, item, &rule, error);
    if (type == FIELD_DENIALS)
        return (!equal(item, "*") || fail(error, "'*' is not a host; the network mode loopback denies every one")) &&
               parse_host_rule(arena, item, &rule, error);
    if (type == FIELD_CREDENTIALS)
        return parse_credential_rule(arena, item, &(CredentialRule){0}, error);
    if (type == FIELD_HTTP_RULES)
        return parse_http_rule(arena, item, &(HttpRule){0}, error);
    if (type == FIELD_PORTS)
        return equal(item, PUBLISH_ANY) || parse_port_pair(item, &(PortPair){0}, error);
    if (type == FIELD_RANGES)
        return parse_range(item, &rule.range) ||
               fail(error, "'%s' is not an address, or a range such as 10.0.0.0/8", item);
    return type != FIELD_VARIABLES || is_variable(item) || fail(error, "'%s' is not NAME or NAME=VALUE", item);
}

static bool store_list(Arena *arena, const Field *field, StringList *list, const char *value, Error *error)
{
    /* For other lists the empty value starts afresh, and a later layer may do that out of habit. */
    if (field->type == FIELD_DENIALS && !value[strspn(value, SEPARATORS)])
        return fail(error, "the host is missing; an empty value lifts no denial");
    if (!*value) {
        *list = (StringList){0};
        return true;
    }
    StringList added = field->type <= FIELD_RANGES ? list_split(arena, value, SEPARATORS) : (StringList){&value, 1, 0};
    FOR_EACH (item, added) {
        if (!check_item(arena, field->type, *item, error))
            return false;
        /* The last value given to a variable wins, so there a repeat matters. */
        if (field->type == FIELD_VARIABLES || !list_contains(*list, *item))
            LIST_ADD(arena, list, *item);
    }
    return true;
}

bool field_store(Arena *arena, const Field *field, void *owner, const char *value, Error *error)
{
    void *slot = (char *)owner + field->offset;
    unsigned choice = 0;
    switch (field->type) {
    case FIELD_SIZE:
    case FIELD_DURATION:
    case FIELD_NUMBER:
    case FIELD_COUNT:
        return store_quantity(arena, field, slot, value, error);
    case FIELD_SWITCH:
        if (!choose(arena, SWITCH_NAMES, value, &choice, error))
            return false;
        *(bool *)slot = choice % 2;
        return true;
    case FIELD_CHOICE:
        return choose(arena, field->names, value, slot, error);
    case FIELD_SET:
        return store_set(arena, field, slot, value, error);
    case FIELD_TEXT:
    case FIELD_PATH:
        *(const char **)slot = value;
        return *value || fail(error, "the value is missing");
    default:
        return store_list(arena, field, slot, value, error);
    }
}

double field_quantity(const Field *field, const void *owner)
{
    const void *slot = (const char *)owner + field->offset;
    if (field->type == FIELD_SWITCH)
        return *(const bool *)slot;
    if (field->type == FIELD_SIZE)
        return (double)*(const uint64_t *)slot;
    return field->type == FIELD_DURATION || field->type == FIELD_NUMBER ? *(const double *)slot
                                                                        : *(const unsigned *)slot;
}

bool field_exceeds(const Field *field, const Policy *policy, const Policy *ceiling)
{
    return field_quantity(field, policy) > field_quantity(field, ceiling);
}

size_t field_size(const Field *field)
{
    if (field->type >= FIELD_WORDS)
        return sizeof(StringList);
    if (field->type == FIELD_TEXT || field->type == FIELD_PATH)
        return sizeof(const char *);
    bool is_wide = field->type == FIELD_SIZE || field->type == FIELD_DURATION || field->type == FIELD_NUMBER;
    return is_wide ? sizeof(uint64_t) : field->type == FIELD_SWITCH ? sizeof(bool) : sizeof(unsigned);
}

void field_copy(const Field *field, void *owner, const void *source)
{
    void *slot = memcpy((char *)owner + field->offset, (const char *)source + field->offset, field_size(field));
    if (field->type >= FIELD_WORDS)
        ((StringList *)slot)->capacity = 0;
}

StringList field_items(Arena *arena, const Field *field, const void *owner)
{
    const void *slot = (const char *)owner + field->offset;
    StringList members = {0};
    if (field->type != FIELD_SET)
        return *(const StringList *)slot;
    for (unsigned member = 0; field->names[member]; member++)
        if (*(const Set *)slot & SET_OF(member))
            LIST_ADD(arena, &members, field->names[member]);
    return members;
}

StringList field_values(Arena *arena, const Field *field, const void *owner)
{
    const void *slot = (const char *)owner + field->offset;
    StringList values = {0};
    switch (field->type) {
    case FIELD_SIZE:
    case FIELD_DURATION:
    case FIELD_NUMBER:
    case FIELD_COUNT:
        LIST_ADD(arena, &values,
                 field->maximum == UNLIMITED && field_quantity(field, owner) == UNLIMITED
                     ? "unlimited"
                     : format_quantity(arena, field->type, field_quantity(field, owner)));
        return values;
    case FIELD_SWITCH:
        LIST_ADD(arena, &values, SWITCH_NAMES[*(const bool *)slot]);
        return values;
    case FIELD_CHOICE:
        LIST_ADD(arena, &values, field->names[*(const unsigned *)slot]);
        return values;
    case FIELD_TEXT:
    case FIELD_PATH:
        if (*(const char *const *)slot)
            LIST_ADD(arena, &values, *(const char *const *)slot);
        return values;
    default:
        return field_items(arena, field, owner);
    }
}
