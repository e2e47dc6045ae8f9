#include "policy/policy.h"

#include <sys/param.h>

const char *const WORKSPACE_MODE_NAMES[] = {"none", "ro", "cow", "rw", NULL};
const char *const NETWORK_MODE_NAMES[] = {"none", "loopback", "allowlist", "public", NULL};
const char *const RISK_LEVEL_NAMES[] = {"high", "medium", "low", NULL};
const char *const ALERT_NAMES[] = {"repeated_failures", "privilege_escalation", "failure_rate", "execution_rate",
                                   "resource_pressure", "unusual_program",      "quarantine",   NULL};
const char *const ISOLATION_NAMES[] = {"auto", "namespaces", "landlock", "none", NULL};
const char *const LAYER_KIND_NAMES[] = {"auto", "overlay", "copy", NULL};
const char *const WATCH_MODE_NAMES[] = {"never", "auto", "always", NULL};
const char *const RULE_ACTION_NAMES[] = {"off", "note", "ask", "deny", NULL};
const char *const LANGUAGE_NAMES[] = {"bash", "python", "node", NULL};
const char *const OPERATION_NAMES[] = {"read", "write", "delete", "delete-tree", "change", "move", "list", "use", NULL};
const char *const PLACE_NAMES[] = {"anywhere", "outside", "escaped", NULL};
const char *const SHAPE_NAMES[] = {"syntax-error",   "nested-syntax-error",
                                   "loosening",      "fork-bomb",
                                   "endless-copy",   "foreign-code",
                                   "database-wipe",  "unknown-program",
                                   "unknown-code",   "unknown-target",
                                   "unknown-option", "anonymous",
                                   "unjustified",    NULL};

int name_index(const char *const *names, const char *name)
{
    for (int index = 0; names[index]; index++)
        if (strcasecmp(names[index], name) == 0)
            return index;
    return -1;
}

const char *profile_named(const char *name, Error *error)
{
    static const char *const given[] = {"high", "strict", "medium", "low", "trusted", "build", "dev", "task", NULL};
    static const char *const meant[] = {"high", "high", "medium", "low", "low", "build", "dev", "task"};
    int index = name_index(given, name);
    if (index >= 0)
        return meant[index];
    error_set(error, "there is no profile '%s'; use high, medium, low, build, dev or task", name);
    return NULL;
}

bool profile_tightens(const char *from, const char *to)
{
    static const char *const scale[] = {"dev", "low", "medium", "high", NULL};
    int start = name_index(scale, from);
    return equal(from, to) || (start >= 0 && name_index(scale, to) > start);
}

bool policy_inspects(const Policy *policy)
{
    return (policy->credentials.count || policy->http_rules.count) && policy->network >= NETWORK_ALLOWLIST;
}

unsigned policy_user(const Policy *policy)
{
    return policy->is_root ? 0 : policy->user;
}

Rule *policy_rule(const Policy *policy, const char *id)
{
    FOR_EACH (rule, policy->rules)
        if (equal(rule->id, id))
            return rule;
    return NULL;
}

bool rule_is_in_force(const Rule *rule, NetworkMode network, WorkspaceMode workspace_mode)
{
    return rule->action != RULE_OFF && (!rule->networks || rule->networks & SET_OF(network)) &&
           (!rule->workspace_modes || rule->workspace_modes & SET_OF(workspace_mode));
}

static void copy_rules(Arena *arena, Policy *policy)
{
    policy->rules.items = memcpy(arena_alloc_unset(arena, policy->rules.count, sizeof(Rule)), policy->rules.items,
                                 policy->rules.count * sizeof(Rule));
    policy->rules.capacity = 0;
}

void policy_copy_rules(Arena *arena, Policy *policy)
{
    if (policy->base && policy->rules.items == policy->base->rules.items)
        copy_rules(arena, policy);
}

bool policy_raise_rules(Arena *arena, Policy *policy, const Policy *ceiling)
{
    bool is_copied = false;
    for (size_t index = 0; index < policy->rules.count; index++) {
        const Rule *least = policy_rule(ceiling, policy->rules.items[index].id);
        if (!least || least->action <= policy->rules.items[index].action)
            continue;
        if (!is_copied)
            copy_rules(arena, policy);
        is_copied = true;
        policy->rules.items[index].action = least->action;
        policy->rules.items[index].sha256 = NULL;
    }
    return is_copied;
}

void policy_cap(Policy *policy, const Policy *ceiling)
{
    Limits *limits = &policy->limits;
    limits->timeout = MIN(limits->timeout, ceiling->limits.timeout);
    limits->cpu = MIN(limits->cpu, ceiling->limits.cpu);
    limits->memory = MIN(limits->memory, ceiling->limits.memory);
    limits->disk = MIN(limits->disk, ceiling->limits.disk);
    limits->max_output = MIN(limits->max_output, ceiling->limits.max_output);
    limits->total_output = MIN(limits->total_output, ceiling->limits.total_output);
    limits->processes = MIN(limits->processes, ceiling->limits.processes);
    limits->violations = MIN(limits->violations, ceiling->limits.violations);
    limits->ports = MIN(limits->ports, ceiling->limits.ports);
    limits->connections = MIN(limits->connections, ceiling->limits.connections);
    limits->upload = MIN(limits->upload, ceiling->limits.upload);
    /* Quota and quarantine belong to the agent, so a request for a tighter profile does not change them. */
    policy->quota = ceiling->quota;
    policy->trust.quarantine_after = ceiling->trust.quarantine_after;
    policy->workspace_mode = MIN(policy->workspace_mode, ceiling->workspace_mode);
    policy->network = MIN(policy->network, ceiling->network);
    policy->carries_settings = policy->carries_settings && ceiling->carries_settings;
    policy->watch_files = MAX(policy->watch_files, ceiling->watch_files);
    policy->shows_history = policy->shows_history && ceiling->shows_history;
    policy->scratch_executable = policy->scratch_executable && ceiling->scratch_executable;
    policy->has_extra_calls = policy->has_extra_calls && ceiling->has_extra_calls;
    policy->requires_namespaces = policy->requires_namespaces || ceiling->requires_namespaces;
    policy->has_path_hints = policy->has_path_hints && ceiling->has_path_hints;
    policy->requires_gate = policy->requires_gate || ceiling->requires_gate;
}
