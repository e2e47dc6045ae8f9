#include "policy/load.h"

#include "base/fd.h"
#include "base/units.h"
#include "policy/builtin.h"
#include "policy/http.h"
#include "policy/lock.h"

#include <errno.h>
#include <fcntl.h>

#define POLICY_FILE_MAX MIB
#define DEFAULT_RISK 0.5

typedef struct {
    Arena *arena;
    Policy *policy;
    Error *error;
    Rule *rule; /* of the current [rule] section */
    bool lists_hosts;
    bool inspects_hosts; /* both are about the current layer: the files, the agent's section or the flags */
    bool sets_network;
    Edits edits;             /* kept only if there are locks */
    const char *hosts_place; /* where a host was last named */
} Loader;

/* A ';' or '#' can be part of a text, a line or a variable. In other values it is a comment that would be stored. */
static bool has_stray_comment(const Field *field, const char *value)
{
    if (field->type == FIELD_TEXT || field->type == FIELD_LINES || field->type == FIELD_VARIABLES)
        return false;
    for (const char *at = value; (at = strpbrk(at, ";#")); at++)
        if (at == value || is_one_of(at[-1], " \t"))
            return true;
    return false;
}

static bool is_quoted(const Field *field, const char *value)
{
    bool literal = field->type == FIELD_TEXT || field->type == FIELD_LINES;
    return !literal && is_one_of(*value, "\"'");
}

/* Text pasted from a web page often has no-break spaces. One in the middle of a path may be part of its name. */
static bool has_stray_no_break_space(const Field *field, const char *value)
{
    static const char space[] = "\xC2\xA0";
    if (field->type == FIELD_PATH || field->type == FIELD_PATHS)
        return starts_with(value, space) || ends_with(value, space);
    return field->type == FIELD_WORDS && strstr(value, space);
}

static bool is_written_plainly(const Field *field, const IniEntry *entry, Error *error)
{
    if (has_stray_comment(field, entry->value))
        return fail(error, "%s: a comment must stand on a line of its own", entry->key);
    if (has_stray_no_break_space(field, entry->value))
        return fail(error, "%s: the value has a no-break space (U+00A0); type a plain one", entry->key);
    if (is_quoted(field, entry->value))
        return fail(error, "%s: write the value without quotes", entry->key);
    return true;
}

bool policy_read(Arena *arena, PolicySources *sources, const char *path, PolicyFile kind, Error *error)
{
    Text text;
    if (!read_file(arena, AT_FDCWD, path, POLICY_FILE_MAX, &text))
        return errno == EFBIG ? fail(error, "%s: a policy file is limited to 1 MiB", path)
                              : fail_errno(error, "cannot read the policy %s", path);
    size_t first = sources->entries.count;
    if (!ini_read(arena, path, text, &sources->entries, error))
        return false;
    for (size_t index = first; index < sources->entries.count; index++) {
        IniEntry *entry = &sources->entries.items[index];
        entry->source = kind;
        /* These two are no fields, and are used before the fields are checked. */
        if ((sets_profile(entry) || is_lock(entry)) && !is_written_plainly(&(Field){.type = FIELD_WORDS}, entry, error))
            return fail(error, "%s:%u: %s", path, entry->line, error->message);
    }
    return true;
}

bool policy_add_file(Arena *arena, PolicySources *sources, const char *path, Error *error)
{
    LIST_ADD(arena, &sources->files, path);
    return policy_read(arena, sources, path, POLICY_NAMED, error);
}

static bool is_for_agent(const IniEntry *entry, const char *agent)
{
    return agent && equal(entry->section, "agent") && equal(entry->label, agent);
}

bool sets_profile(const IniEntry *entry)
{
    return entry->key && ((equal(entry->section, "profile") && is_word_in(entry->key, "name profile")) ||
                          (equal(entry->section, "agent") && equal(entry->key, "profile")));
}

const Field *field_of_entry(const IniEntry *entry)
{
    return is_word_in(entry->section, "agent task") ? field_for_agent(entry->key)
                                                    : field_in_section(entry->section, entry->key);
}

static const char *place_of(Arena *arena, const IniEntry *entry)
{
    return arena_format(arena, "%s:%u", entry->file, entry->line);
}

static bool fail_at(const IniEntry *entry, Error *error)
{
    return fail(error, "%s:%u: %s", entry->file, entry->line, error->message);
}

bool policy_has_agent(const PolicySources *sources, const char *agent)
{
    FOR_EACH (entry, sources->entries)
        if (is_for_agent(entry, agent))
            return true;
    return false;
}

const char *profile_to_load(const char *profile)
{
    return equal(profile, AUTO_PROFILE) ? RISK_LEVEL_NAMES[RISK_MEDIUM] : profile;
}

static const char *profile_or_auto(const char *name, Error *error)
{
    return strcasecmp(name, AUTO_PROFILE) == 0 ? AUTO_PROFILE : profile_named(name, error);
}

const char *policy_profile_for(const PolicySources *sources, const char *agent, Error *error)
{
    const char *general = "medium";
    const char *own = NULL;
    FOR_EACH (entry, sources->entries) {
        if (!sets_profile(entry))
            continue;
        const char *profile = profile_or_auto(entry->value, error);
        if (!profile) {
            fail_at(entry, error);
            return NULL;
        }
        if (is_for_agent(entry, agent))
            own = profile;
        else if (equal(entry->section, "profile"))
            general = profile;
    }
    if (sources->profile)
        return profile_or_auto(sources->profile, error);
    return own ? own : general;
}

static bool is_rule_id(const char *id)
{
    const char *dot = strchr(id, '.');
    return dot && dot > id && dot[1] && !id[strspn(id, "abcdefghijklmnopqrstuvwxyz0123456789._-")];
}

static bool open_rule(Loader *loader, const IniEntry *entry, bool built_in)
{
    const char *id = lower_case(loader->arena, entry->label);
    policy_copy_rules(loader->arena, loader->policy);
    Rule *rule = policy_rule(loader->policy, id);
    if (!rule) {
        if (!built_in && !is_rule_id(id))
            return fail(loader->error, "'%s' is not a rule id; write [rule family.name]", entry->label);
        size_t index = LIST_ADD(loader->arena, &loader->policy->rules,
                                (Rule){.id = id, .action = RULE_DENY, .risk = DEFAULT_RISK});
        rule = &loader->policy->rules.items[index];
    }
    loader->rule = rule;
    rule->sha256 = NULL;
    rule->origin = built_in ? NULL : place_of(loader->arena, entry);
    return true;
}

static bool open_section(Loader *loader, const IniEntry *entry, bool built_in)
{
    if (equal(entry->section, "rule"))
        return open_rule(loader, entry, built_in);
    if (equal(entry->section, "agent"))
        return *entry->label || fail(loader->error, "the agent's id is missing; write [agent ID]");
    if (equal(entry->section, "task"))
        return *entry->label || fail(loader->error, "the agent's name is missing; write [task NAME]");
    if (*entry->label ||
        !is_word_in(entry->section,
                    "profile limits workspace network environment jail session ledger trust quota alerts"))
        return fail(loader->error,
                    "unknown section [%s%s%s]; the sections are profile, limits, workspace, network, environment, "
                    "jail, session, ledger, trust, quota, alerts, rule ID, agent ID and task NAME",
                    entry->section, *entry->label ? " " : "", entry->label);
    return true;
}

static bool fail_unknown_key(Loader *loader, const IniEntry *entry)
{
    bool of_agent = is_word_in(entry->section, "agent task");
    StringList keys = {0};
    if (equal(entry->section, "task"))
        keys = list_split(loader->arena, TASK_KEYS, " ");
    else if (of_agent || equal(entry->section, "profile"))
        LIST_ADD(loader->arena, &keys, of_agent ? "profile" : "name");
    for (const Field *field = FIELDS; field->section; field++)
        if (of_agent ? field_name_for_agent(field) != NULL : equal(field->section, entry->section))
            LIST_ADD(loader->arena, &keys, of_agent ? field_name_for_agent(field) : field->key);
    return fail(loader->error, "unknown key '%s' in [%s]; its keys are %s", entry->key, entry->section,
                list_join(loader->arena, keys, ", "));
}

static bool store(Loader *loader, const Field *field, Rule *rule, const char *value, const char *place)
{
    if (loader->policy->locks.count)
        LIST_ADD(loader->arena, &loader->edits, (Edit){field, rule ? rule->id : NULL, value, place});
    if (field->type == FIELD_HOSTS || field->type == FIELD_CREDENTIALS || field->type == FIELD_HTTP_RULES)
        loader->hosts_place = place;
    loader->lists_hosts = loader->lists_hosts || (field->type == FIELD_HOSTS && *value);
    loader->inspects_hosts =
        loader->inspects_hosts || ((field->type == FIELD_CREDENTIALS || field->type == FIELD_HTTP_RULES) && *value);
    loader->sets_network = loader->sets_network || (field->type == FIELD_CHOICE && field->names == NETWORK_MODE_NAMES);
    return field_store(loader->arena, field, rule ? (void *)rule : loader->policy, value, loader->error);
}

/*
 * A layer that lists hosts and sets no network mode selects the mode allowlist. A credential or a rule for requests
 * does so too, but leaves the mode public as it is.
 */
static bool end_layer(Loader *loader)
{
    bool needs_way_out = loader->inspects_hosts && loader->policy->network < NETWORK_ALLOWLIST;
    if ((loader->lists_hosts || needs_way_out) && !loader->sets_network) {
        loader->policy->network = NETWORK_ALLOWLIST;
        LIST_ADD(loader->arena, &loader->edits, (Edit){field_of_flag("network"), NULL, "", loader->hosts_place});
    }
    loader->lists_hosts = loader->inspects_hosts = loader->sets_network = false;
    return true;
}

static bool apply_key(Loader *loader, const IniEntry *entry, bool built_in)
{
    if (equal(entry->section, "task") && equal(entry->key, "argv") && strpbrk(entry->value, "\"'"))
        return fail(loader->error, "argv: its words are split at spaces, and take no quotes; put more in a script");
    if (is_lock(entry) || sets_profile(entry) || (equal(entry->section, "task") && is_word_in(entry->key, TASK_KEYS)))
        return true;
    const Field *field = field_of_entry(entry);
    if (!field)
        return fail_unknown_key(loader, entry);
    if (!is_written_plainly(field, entry, loader->error))
        return false;

    /* Built-in profiles are read on the machine that builds jailexec, whose size must not be stored. */
    if (built_in && field_is_share(field, entry->value)) {
        LIST_ADD(loader->arena, &loader->policy->shares, field->flag);
        LIST_ADD(loader->arena, &loader->policy->shares, entry->value);
        return true;
    }
    Rule *rule = equal(entry->section, "rule") ? loader->rule : NULL;
    if (built_in && field_is_list(field) && !*entry->value)
        LIST_ADD(loader->arena, &loader->policy->emptied_lists,
                 arena_format(loader->arena, "%s %s", rule ? rule->id : field->section, field->key));
    return store(loader, field, rule, entry->value, place_of(loader->arena, entry)) ||
           fail(loader->error, "%s: %s", entry->key, loader->error->message);
}

static bool apply_entry(Loader *loader, const IniEntry *entry, bool built_in)
{
    bool applied = entry->key ? apply_key(loader, entry, built_in) : open_section(loader, entry, built_in);
    return applied || fail_at(entry, loader->error);
}

bool policy_apply_builtin(Arena *arena, const char *path, Policy *policy, Error *error)
{
    PolicySources sources = {0};
    Loader loader = {arena, policy, error};
    if (!policy_add_file(arena, &sources, path, error))
        return false;
    FOR_EACH (entry, sources.entries)
        if (!apply_entry(&loader, entry, true))
            return false;
    return end_layer(&loader);
}

/* Sections for other agents are only checked. The agent's own is applied last, so that it overrides the rest. */
static bool apply_files(Loader *loader, IniEntries entries, const char *agent)
{
    Policy unused = {0};
    Loader for_others = {loader->arena, &unused, loader->error};
    FOR_EACH (entry, entries) {
        if (entry > entries.items && entry->source != entry[-1].source)
            end_layer(loader);
        if (!apply_entry(is_word_in(entry->section, "agent task") ? &for_others : loader, entry, false))
            return false;
    }
    end_layer(loader);
    FOR_EACH (entry, entries)
        if (is_for_agent(entry, agent) && !apply_entry(loader, entry, false))
            return false;
    return end_layer(loader);
}

static bool has_subject(const Rule *rule)
{
    size_t count = rule->programs.count + rule->commands.count + rule->mentions.count + rule->paths.count;
    for (size_t language = 0; language < LANGUAGE_UNKNOWN; language++)
        count += rule->imports[language].count + rule->calls[language].count;
    return count || rule->shapes;
}

static const char *problem_with_rule(const Rule *rule)
{
    if (!has_subject(rule))
        return "is not a built-in rule and matches nothing; give it a program, command, path, import or call";
    if (rule->args.count && !rule->programs.count)
        return "has args but no program";
    if ((rule->operations || rule->place) && !rule->paths.count)
        return "has an operation or a place but no path";
    if (equal(rule->id, "request.loosens") && rule->action != RULE_DENY)
        return "cannot be relaxed: raise the limits on the command line instead";
    if (equal(rule->id, "syntax") && (rule->action != RULE_DENY || !(rule->shapes & SET_OF(SHAPE_SYNTAX_ERROR)) ||
                                      rule->networks || rule->workspace_modes))
        return "cannot be relaxed: code that was not read was not checked. Use --audit-only to run it anyway";
    return NULL;
}

static bool find_reachable_hosts(Arena *arena, Policy *policy, Error *error)
{
    StringList entries = {0};
    CredentialRule credential;
    HttpRule rule;
    FOR_EACH (text, policy->credentials) {
        if (!parse_credential_rule(arena, *text, &credential, error))
            return false;
        list_extend(arena, &entries, credential.entries);
    }
    FOR_EACH (text, policy->http_rules) {
        if (!parse_http_rule(arena, *text, &rule, error))
            return false;
        LIST_ADD(arena, &entries, rule.entry);
    }
    policy->reachable_hosts = list_from(policy->allowed_hosts, 0);
    FOR_EACH (entry, entries)
        if (!list_contains(policy->reachable_hosts, *entry))
            LIST_ADD(arena, &policy->reachable_hosts, *entry);
    const char *flag = policy->credentials.count ? "credential" : "allow-http";
    return !entries.count || policy_inspects(policy) ||
           fail(error,
                "--%s needs a way out, and the network mode %s has none; leave one of them out, or empty the list "
                "with --%s ''",
                flag, NETWORK_MODE_NAMES[policy->network], flag);
}

static bool apply_flags(Loader *loader, const PolicySources *sources, bool only_own)
{
    FOR_EACH (flag, sources->flags) {
        const char *name = field_name_for_agent(flag->field);
        const char *place = sources->task ? arena_format(loader->arena, "the task's %s", name)
                                          : arena_format(loader->arena, "--%s", name);
        if ((flag->is_own || !only_own) && !store(loader, flag->field, NULL, flag->value, place))
            return fail(loader->error, "--%s: %s", name, loader->error->message);
    }
    return end_layer(loader);
}

static void start_from(Arena *arena, const char *profile, Policy *policy)
{
    Policy *base = NEW(arena, Policy);
    *policy = *base = builtin_profile(arena, profile);
    policy->base = base;
}

/* An [agent] or [task] section counts only for that agent or task. */
static bool is_scoped(const IniEntry *entry)
{
    return is_word_in(entry->section, "agent task");
}

/* The system's file alone: its general sections, and then `section` if that is one for an agent or a task. */
static PolicySources system_alone(Arena *arena, const PolicySources *sources, const IniEntry *section)
{
    PolicySources alone = {.flags = sources->flags};
    FOR_EACH (entry, sources->entries)
        if (entry->source == POLICY_OF_SYSTEM && (!is_scoped(entry) || is_same_section(entry, section)))
            LIST_ADD(arena, &alone.entries, *entry);
    return alone;
}

static const Policy *load_ceiling(Arena *arena, const PolicySources *alone, const char *profile, Error *error)
{
    Loader loader = {arena, NEW(arena, Policy), error};
    start_from(arena, profile, loader.policy);
    if (!apply_files(&loader, alone->entries, NULL))
        return NULL;
    FOR_EACH (entry, alone->entries)
        if (is_scoped(entry) && !apply_entry(&loader, entry, false))
            return NULL;
    end_layer(&loader);
    return apply_flags(&loader, alone, true) && find_reachable_hosts(arena, loader.policy, error) ? loader.policy
                                                                                                  : NULL;
}

/* `own` is the profile that the system's file names. With auto, that is as loose as trust can make it. */
static bool load_ceilings(Arena *arena, const PolicySources *alone, const char *own, const char *chosen,
                          Ceilings *ceilings, Error *error)
{
    ceilings->chosen = load_ceiling(arena, alone, chosen, error);
    if (!ceilings->chosen)
        return false;
    own = equal(own, AUTO_PROFILE) ? RISK_LEVEL_NAMES[ceilings->chosen->trust.ceiling] : own;
    ceilings->own = equal(own, chosen) ? ceilings->chosen : load_ceiling(arena, alone, own, error);
    return ceilings->own;
}

/* Trust never earns more than low, and may earn no more than high. No profile is looser than dev. */
static bool profile_keeps_lock(const char *locked, const char *profile)
{
    return equal(locked, profile) || equal(locked, "dev") ||
           profile_tightens(equal(locked, AUTO_PROFILE) ? "high" : locked,
                            equal(profile, AUTO_PROFILE) ? "low" : profile);
}

static const char *place_of_profile(Arena *arena, const PolicySources *sources, const char *agent)
{
    const IniEntry *last = NULL;
    if (sources->profile)
        return sources->task ? "a task" : "--profile or JAILEXEC_PROFILE";
    FOR_EACH (entry, sources->entries)
        if (sets_profile(entry) && (is_for_agent(entry, agent) || !(is_scoped(entry) || (last && is_scoped(last)))))
            last = entry;
    return last ? place_of(arena, last) : "the profile";
}

static bool keeps_profile(Arena *arena, const PolicySources *sources, const char *agent, const IniEntry *section,
                          const char *locked, Error *error)
{
    static const char *const profiles[] = {"high", "medium", "low", "build", "task", AUTO_PROFILE};
    bool is_set = false;
    FOR_EACH (entry, sources->entries)
        is_set =
            is_set || (entry->source == POLICY_OF_SYSTEM && sets_profile(entry) && is_same_section(entry, section));
    const char *chosen = policy_profile_for(sources, agent, error);
    if (!chosen || !is_set || profile_keeps_lock(locked, chosen))
        return chosen;
    StringList allowed = {0};
    for (size_t index = 0; index < COUNT_OF(profiles); index++)
        if (profile_keeps_lock(locked, profiles[index]))
            LIST_ADD(arena, &allowed, profiles[index]);
    return fail_locked(error, place_of_profile(arena, sources, agent), "[profile] name", section,
                       arena_format(arena, "must be %s, not %s", list_join(arena, allowed, " or "), chosen));
}

static bool keeps_program(Arena *arena, IniEntries entries, const IniEntry *task, Error *error)
{
    FOR_EACH (entry, entries)
        if (entry->source != POLICY_OF_SYSTEM && entry->key && is_same_section(entry, task) &&
            is_word_in(entry->key, TASK_KEYS))
            return fail_locked(error, place_of(arena, entry),
                               arena_format(arena, "[task %s] %s", task->label, entry->key), task,
                               "must stay as it is there");
    return true;
}

static bool add_locks(Arena *arena, const PolicySources *sources, const char *agent, Policy *policy, Error *error)
{
    IniEntries sections = {0};
    Ceilings general = {0};
    if (!find_locked_sections(arena, sources->entries, &sections, error))
        return false;
    FOR_EACH (section, sections) {
        bool is_task = equal(section->section, "task");
        if (is_task && !keeps_program(arena, sources->entries, section, error))
            return false;
        bool is_chosen =
            is_task ? sources->task && strcasecmp(sources->task, section->label) == 0 : is_for_agent(section, agent);
        if (is_scoped(section) && !is_chosen)
            continue;
        PolicySources alone = system_alone(arena, sources, section);
        const char *own = policy_profile_for(&alone, agent, error);
        Ceilings *ceilings = is_scoped(section) ? &(Ceilings){0} : &general;
        if (!own || !keeps_profile(arena, sources, agent, section, own, error) ||
            (!ceilings->own && !load_ceilings(arena, &alone, own, policy->profile, ceilings, error)))
            return false;
        lock_section(arena, alone.entries, section, *ceilings, policy);
    }
    tighten_to_locks(arena, policy);
    return true;
}

bool policy_load(Arena *arena, const PolicySources *sources, const char *profile, const char *agent, Policy *policy,
                 Error *error)
{
    Loader loader = {arena, policy, error};
    start_from(arena, profile_to_load(profile), policy);
    policy->files = sources->files;
    if (!add_locks(arena, sources, agent, policy, error) || !apply_files(&loader, sources->entries, agent) ||
        !apply_flags(&loader, sources, false) || !keeps_locks(arena, policy, loader.edits, error))
        return false;
    FOR_EACH (rule, policy->rules) {
        const char *problem = rule->origin ? problem_with_rule(rule) : NULL;
        if (problem)
            return fail(error, "%s: the rule %s %s", rule->origin, rule->id, problem);
    }
    return find_reachable_hosts(arena, policy, error);
}

bool policy_load_for(Arena *arena, const PolicySources *sources, const char *agent, Policy *policy, Error *error)
{
    const char *profile = policy_profile_for(sources, agent, error);
    return profile && policy_load(arena, sources, profile, agent, policy, error);
}
