#include "policy/lock.h"

#include "policy/load.h"
#include "policy/tighter.h"

/* On one field of the policy, on all of a rule, or with neither on the profile's name. */
struct Lock {
    const IniEntry *section; /* its "locked = yes" */
    const Policy *ceiling;
    const Field *field;
    const Rule *rule;    /* the ceiling's */
    const char *because; /* why it holds, where the locked section does not show that; or NULL */
};

/* Setting one of the `keys` of a locked section also locks the keys `also` of `other`. A "*" is every key. */
static const struct {
    const char *section, *keys, *other, *also;
} SIDE_DOORS[] = {
    {"limits", "total-output", "limits", "max-output"},
    {"network", "*", "network", "allow deny allow-private publish credential allow-http lend-socket"},
    {"network", "allow", "network", "mode"},
    {"workspace", "*", "workspace", "ro rw mask guard secret-files dependency-folders mask-budget"},
    {"workspace", "*", "jail", "system public-folders system-secrets"},
    {"jail", "system public-folders system-secrets", "jail", "system public-folders system-secrets"},
    {"environment", "env secret inherit", "environment", "env secret inherit"},
    {"ledger", "*", "ledger", "*"},
    {"quota", "*", "quota", "window"},
    {"trust", "quarantine-after", "trust", "quarantine-window severe-risk"},
    {"alerts", "command", "alerts", "command-timeout silence"},
    {"profile", "*", "limits", "*"},
    {"profile", "*", "quota", "*"},
    {"profile", "*", "trust", "*"},
    {"profile", "*", "workspace", "mode show-history"},
    {"profile", "*", "network", "mode"},
    {"profile", "*", "environment", "caller-settings"},
    {"profile", "*", "jail", "scratch-exec extra-calls path-hints require-gate require-namespaces watch-files"},
};

bool is_lock(const IniEntry *entry)
{
    return entry->key && equal(entry->key, "locked");
}

bool is_same_section(const IniEntry *entry, const IniEntry *other)
{
    return equal(entry->section, other->section) &&
           (equal(entry->section, "agent") ? strcmp : strcasecmp)(entry->label, other->label) == 0;
}

static bool is_key_of(const IniEntry *entry, const IniEntry *section)
{
    return entry->source == POLICY_OF_SYSTEM && entry->key && !is_lock(entry) && is_same_section(entry, section);
}

static bool locks_something(IniEntries entries, const IniEntry *section)
{
    FOR_EACH (entry, entries)
        if (is_key_of(entry, section))
            return true;
    return is_word_in(section->section, "network workspace rule task");
}

bool find_locked_sections(Arena *arena, IniEntries entries, IniEntries *sections, Error *error)
{
    FOR_EACH (entry, entries) {
        bool is_locked = false;
        if (!is_lock(entry))
            continue;
        if (entry->source != POLICY_OF_SYSTEM)
            return fail(error, "%s:%u: 'locked' belongs in " SYSTEM_POLICY ", the only file that can lock", entry->file,
                        entry->line);
        if (!field_store(arena, &(Field){.type = FIELD_SWITCH}, &is_locked, entry->value, error))
            return fail(error, "%s:%u: locked: %s", entry->file, entry->line, error->message);
        if (is_locked && !locks_something(entries, entry))
            return fail(error, "%s:%u: this locks nothing; a lock holds the keys that its section sets", entry->file,
                        entry->line);
        if (is_locked)
            LIST_ADD(arena, sections, *entry);
    }
    return true;
}

typedef struct {
    Arena *arena;
    const IniEntry *section;
    Policy *chosen;
    const Policy *own;
    Policy *policy;
} Locker;

/* A list such as public-folders, to which a looser built-in profile may add. */
static bool is_widened_by_profiles(const Field *field)
{
    return field && field->type == FIELD_WORDS && field->tighter == TIGHTER_FEWER;
}

static void add_lock(const Locker *locker, Lock lock)
{
    lock.section = locker->section;
    if (is_widened_by_profiles(lock.field))
        lock.ceiling = locker->own;
    FOR_EACH (known, locker->policy->locks)
        if (known->section == lock.section && known->ceiling == lock.ceiling && known->field == lock.field &&
            known->rule == lock.rule)
            return;
    LIST_ADD(locker->arena, &locker->policy->locks, lock);
}

static bool names_key(const char *keys, const char *key)
{
    return equal(keys, "*") || is_word_in(key, keys);
}

static void close_side_doors(const Locker *locker, const char *section, const char *key)
{
    const Policy *ceiling = equal(section, "profile") ? locker->own : locker->chosen;
    for (size_t door = 0; door < COUNT_OF(SIDE_DOORS); door++) {
        if (!equal(SIDE_DOORS[door].section, section) || !names_key(SIDE_DOORS[door].keys, key))
            continue;
        for (const Field *field = FIELDS; field->section; field++)
            if (equal(field->section, SIDE_DOORS[door].other) && names_key(SIDE_DOORS[door].also, field->key))
                add_lock(locker, (Lock){.ceiling = ceiling, .field = field});
    }
}

/* A rule that is off has nothing to hold, and a stricter profile must be free to give it its exceptions. */
static void lock_rule(const Locker *locker, const Rule *rule)
{
    if (rule->action != RULE_OFF)
        add_lock(locker, (Lock){.ceiling = locker->own, .rule = rule});
}

static void lock_root(const Locker *locker, const char *because)
{
    add_lock(locker, (Lock){.ceiling = locker->chosen, .field = field_of_flag("root"), .because = because});
}

/* To root, the image's paths are the payload's own. */
static void lock_root_if_spared(const Locker *locker, const Rule *rule, bool accepts_exceptions)
{
    if (rule->action != RULE_OFF && (rule->allows_own || (rule->excepted_for_root.count && !accepts_exceptions)))
        lock_root(locker, arena_format(locker->arena, "the rule %s spares root", rule->id));
}

static void lock_key(const Locker *locker, const IniEntry *entry)
{
    const Field *field = field_of_entry(entry);
    if (field) {
        add_lock(locker, (Lock){.ceiling = locker->chosen, .field = field});
        close_side_doors(locker, field->section, field->key);
        if (field == field_in_section("jail", "user"))
            lock_root(locker, "root is another user than the locked one");
    } else if (sets_profile(entry)) {
        add_lock(locker, (Lock){.ceiling = locker->own});
        close_side_doors(locker, "profile", entry->key);
        FOR_EACH (rule, locker->own->rules) {
            lock_rule(locker, rule);
            lock_root_if_spared(locker, rule, false);
        }
    }
}

static bool sets_key(IniEntries entries, const IniEntry *section, const char *key)
{
    FOR_EACH (entry, entries)
        if (is_key_of(entry, section) && equal(entry->key, key))
            return true;
    return false;
}

static bool locks_network_mode(const Locker *locker)
{
    FOR_EACH (lock, locker->policy->locks)
        if (lock->ceiling == locker->chosen && lock->field == field_of_flag("network"))
            return true;
    return false;
}

void lock_section(Arena *arena, IniEntries entries, const IniEntry *section, Ceilings ceilings, Policy *policy)
{
    Locker locker = {arena, section, NEW(arena, Policy), ceilings.own, policy};
    *locker.chosen = *ceilings.chosen;
    if (equal(section->section, "rule")) {
        const Rule *rule = policy_rule(ceilings.own, lower_case(arena, section->label));
        lock_rule(&locker, rule);
        lock_root_if_spared(&locker, rule, sets_key(entries, section, "except-for-root"));
    } else {
        close_side_doors(&locker, section->section, "");
        FOR_EACH (entry, entries)
            if (is_key_of(entry, section))
                lock_key(&locker, entry);
    }
    /* While the mode is free, a listed host is measured against the loosest one. */
    if (!locks_network_mode(&locker))
        locker.chosen->network = NETWORK_PUBLIC;
    Policy *jailed = NEW(arena, Policy);
    jailed->isolation = ceilings.chosen->isolation == ISOLATION_NONE ? ISOLATION_NONE : ISOLATION_LANDLOCK;
    add_lock(&locker,
             (Lock){.ceiling = jailed, .field = field_of_flag("isolation"), .because = "no lock holds without a jail"});
}

static bool holds_field(const Lock *lock, const Field *field)
{
    return lock->rule ? equal(field->section, "rule") : field == lock->field;
}

static void keep_locked_items(Arena *arena, const Lock *lock, Policy *policy)
{
    StringList locked = field_items(arena, lock->field, lock->ceiling);
    StringList *items = (StringList *)((char *)policy + lock->field->offset);
    StringList kept = {0};
    FOR_EACH (item, *items)
        if (list_contains(locked, *item))
            LIST_ADD(arena, &kept, *item);
    *items = kept;
}

void tighten_to_locks(Arena *arena, Policy *policy)
{
    FOR_EACH (lock, policy->locks) {
        if (lock->rule)
            policy_copy_rules(arena, policy);
        void *owner = lock->rule ? (void *)policy_rule(policy, lock->rule->id) : policy;
        const void *locked = lock->rule ? (const void *)lock->rule : lock->ceiling;
        if (is_widened_by_profiles(lock->field))
            keep_locked_items(arena, lock, policy);
        /* Any other list of the policy is locked as the chosen profile has it, so that profile cannot be looser. */
        if (!owner || (lock->field && field_is_list(lock->field)))
            continue;
        for (const Field *field = FIELDS; field->section; field++) {
            if (!holds_field(lock, field) || !field_loosening(arena, field, owner, locked).allowed)
                continue;
            field_copy(field, owner, locked);
            if (lock->rule)
                ((Rule *)owner)->sha256 = NULL;
        }
    }
}

bool fail_locked(Error *error, const char *place, const char *subject, const IniEntry *section, const char *allowed)
{
    return fail_as(error, ERROR_FORBIDDEN, "%s: %s is locked by %s:%u, and %s", place, subject, section->file,
                   section->line, allowed);
}

/* The last change that names the item, or else the last of all. An item that was lost is "", as in an emptied list. */
static const char *place_to_blame(Edits edits, const Lock *lock, const Field *field, const char *item)
{
    const char *last = "the profile";
    const char *naming = NULL;
    FOR_EACH (edit, edits) {
        if (edit->field != field || (lock->rule && !equal(edit->rule, lock->rule->id)))
            continue;
        last = edit->place;
        if (item && (*item ? strstr(edit->value, item) != NULL : !*edit->value))
            naming = edit->place;
    }
    return naming ? naming : last;
}

static bool keeps_lock(Arena *arena, const Policy *policy, const Lock *lock, Edits edits, Error *error)
{
    const void *owner = lock->rule ? (const void *)policy_rule(policy, lock->rule->id) : policy;
    const void *locked = lock->rule ? (const void *)lock->rule : lock->ceiling;
    for (const Field *field = FIELDS; field->section; field++) {
        Loosening found = holds_field(lock, field) ? field_loosening(arena, field, owner, locked) : (Loosening){0};
        if (!found.allowed)
            continue;
        const char *subject = lock->rule ? arena_format(arena, "[rule %s] %s", lock->rule->id, field->key)
                                         : arena_format(arena, "[%s] %s", field->section, field->key);
        return fail_locked(error, place_to_blame(edits, lock, field, found.item), subject, lock->section,
                           lock->because ? arena_format(arena, "%s, as %s", found.allowed, lock->because)
                                         : found.allowed);
    }
    return true;
}

bool keeps_locks(Arena *arena, const Policy *policy, Edits edits, Error *error)
{
    FOR_EACH (lock, policy->locks)
        if (!keeps_lock(arena, policy, lock, edits, error))
            return false;
    return true;
}

const IniEntry *lock_on(const Policy *policy, const Field *field, const Rule *rule)
{
    FOR_EACH (lock, policy->locks)
        if (lock->field == field && (rule ? lock->rule && equal(lock->rule->id, rule->id) : !lock->rule))
            return lock->section;
    return NULL;
}

bool locks_allow_audit_only(const Policy *policy, Error *error)
{
    SCOPED_ARENA arena = {0};
    FOR_EACH (lock, policy->locks) {
        const char *subject = NULL;
        if (lock->rule && lock->rule->action >= RULE_ASK)
            subject = arena_format(&arena, "[rule %s] action", lock->rule->id);
        else if (lock->field && is_word_in(lock->field->key, "violations ports"))
            subject = arena_format(&arena, "[limits] %s", lock->field->key);
        if (subject)
            return fail_locked(error, "--audit-only, or a task's level 4", subject, lock->section,
                               "must be enforced; 'jailexec check' shows findings without running anything");
    }
    return true;
}

bool locks_allow_hooks(const Policy *policy, Error *error)
{
    const IniEntry *section = lock_on(policy, field_of_flag("guard"), NULL);
    return !section || fail_locked(error, "--include-hooks", "[workspace] guard", section,
                                   "the guards must stay; make such a change yourself, outside the jail");
}

bool locks_allow_approval(const Policy *policy, const char *id, Error *error)
{
    SCOPED_ARENA arena = {0};
    FOR_EACH (lock, policy->locks)
        if (lock->rule && lock->rule->action == RULE_DENY && equal(lock->rule->id, id))
            return fail_locked(error, "--approve", arena_format(&arena, "[rule %s] action", id), lock->section,
                               "must be deny; only a rule that asks can be approved");
    return true;
}

bool locks_allow_pruning(const Policy *policy, double age, Error *error)
{
    SCOPED_ARENA arena = {0};
    const Field *keep = field_in_section("ledger", "keep");
    FOR_EACH (lock, policy->locks)
        if (lock->field == keep && age < lock->ceiling->ledger.keep)
            return fail_locked(
                error, "--older-than", "[ledger] keep", lock->section,
                arena_format(&arena, "records must stay for %s", field_values(&arena, keep, lock->ceiling).items[0]));
    return true;
}
