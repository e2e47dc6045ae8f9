#include "task/keys.h"

#include "base/process.h"
#include "model/inspection.h"
#include "policy/http.h"

typedef struct {
    Arena *arena;
    SettingList *settings;
    Error *error;
} Setup;

typedef struct {
    const char *name;
    StringList hosts;
    const char *obstacle; /* why the relay could not fill it in; NULL if it can */
} Key;

static void set(const Setup *setup, const char *flag, const char *value)
{
    LIST_ADD(setup->arena, setup->settings, (Setting){field_of_flag(flag), value});
}

/* Passes the variable in, if it is set, and adds its host to the key's. */
static bool add_endpoint(const Setup *setup, const char *name, Key *key)
{
    Arena *arena = setup->arena;
    const char *url = nonempty_variable(name);
    HostRule rule;
    if (!url)
        return true;
    const char *start = strstr(url, "://") ? strstr(url, "://") + strlen("://") : "";
    const char *host = arena_copy(arena, start, strcspn(start, "/?#"));
    if (!parse_host_rule(arena, host, &rule, setup->error))
        return fail(setup->error, "%s is not a URL of the form https://HOST[:PORT]/PATH", name);
    bool is_localhost = rule.name && equal(rule.name, "localhost");
    bool is_plain = strncasecmp(url, "http://", strlen("http://")) == 0;
    const char *entry = is_localhost ? arena_format(arena, "127.0.0.1%s", strchrnul(host, ':')) : host;
    /* The relay fills a key in only where the Host header names what was dialled. */
    set(setup, "env",
        is_localhost && is_plain ? arena_format(arena, "%s=http://%s%s", name, entry, start + strlen(host)) : name);
    set(setup, "allow-host", entry);
    LIST_ADD(arena, &key->hosts, entry);
    if (is_localhost && !is_plain)
        key->obstacle = arena_format(arena, "%s names localhost over https; write 127.0.0.1", name);
    else if (is_plain && !is_localhost && (rule.name || !address_is_loopback(rule.range.first)))
        key->obstacle = arena_format(arena, "%s is not encrypted; use https, or a loopback address", name);
    return true;
}

static bool names_variable(StringList variables, const char *name)
{
    FOR_EACH (variable, variables)
        if (text_is((Text){*variable, strcspn(*variable, "=")}, name))
            return true;
    return false;
}

static const char *obstacle_to(Arena *arena, const Key *key, const char *rule, const Policy *policy)
{
    Error ignored;
    if (policy->isolation == ISOLATION_NONE)
        return "the isolation is none";
    if (strlen(nonempty_variable(key->name)) < CREDENTIAL_BYTES_MIN)
        return "it is shorter than 8 bytes";
    if (!key->hosts.count)
        return "its line in the policy names no host";
    return parse_credential_rule(arena, rule, &(CredentialRule){0}, &ignored)
               ? key->obstacle
               : "one of its hosts is a range, or a name without a dot";
}

/* A key that cannot be a credential is handed over, as the agent could not work otherwise. */
static void pass_key(const Setup *setup, const Key *key, const Policy *policy)
{
    Arena *arena = setup->arena;
    const char *rule = arena_format(arena, "%s=%s", key->name, list_join(arena, key->hosts, ","));
    const char *obstacle = obstacle_to(arena, key, rule, policy);
    bool is_handed_over = names_variable(policy->secrets, key->name) || names_variable(policy->variables, key->name);
    /* The operator has said where else it goes, and so never wants it in the jail. */
    bool is_kept_out = names_variable(policy->credentials, key->name);
    FOR_EACH (host, key->hosts)
        set(setup, "allow-host", *host);
    if (!is_handed_over && (!obstacle || is_kept_out)) {
        if (key->hosts.count)
            set(setup, "credential", rule);
        return;
    }
    set(setup, "secret", key->name);
    if (!is_handed_over)
        warn_user("warning: the agent gets %s itself and not a stand-in, as %s; --secret %s accepts this", key->name,
                  obstacle, key->name);
}

bool pass_keys(Arena *arena, const TaskAgent *agent, const Policy *policy, SettingList *settings, Error *error)
{
    Setup setup = {arena, settings, error};
    StringList missing = {0};
    Key common = {0};
    FOR_EACH (name, agent->endpoints)
        if (!add_endpoint(&setup, *name, &common))
            return false;
    FOR_EACH (line, agent->keys) {
        StringList words = list_split(arena, *line, " \t");
        StringList places = list_from(words, 1);
        Key key = {words.items[0], .obstacle = common.obstacle};
        list_extend(arena, &key.hosts, common.hosts);
        FOR_EACH (place, places) {
            if (**place != '$')
                LIST_ADD(arena, &key.hosts, *place);
            else if (!add_endpoint(&setup, *place + 1, &key))
                return false;
        }
        if (nonempty_variable(key.name))
            pass_key(&setup, &key, policy);
        else
            LIST_ADD(arena, &missing, key.name);
    }
    return !missing.count || missing.count < agent->keys.count ||
           fail(error, "the agent %s needs a key for its model; set %s", agent->name,
                list_join(arena, missing, " or "));
}
