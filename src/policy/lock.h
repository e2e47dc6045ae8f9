/* What the system's file marks "locked = yes". Later layers may only tighten it; see TEAMS in jailexec-policy(5). */
#pragma once

#include "policy/field.h"
#include "policy/ini.h"

/* The policies that the system's file alone gives. Locked values are taken from them. */
typedef struct {
    const Policy *chosen; /* on the profile that is being loaded */
    const Policy *own;    /* on the profile that the file names, so that choosing another loosens nothing */
} Ceilings;

/* A layer's change to a field, kept so that an error can name its place. */
typedef struct {
    const Field *field;
    const char *rule; /* or NULL */
    const char *value;
    const char *place;
} Edit;

typedef LIST_OF(Edit) Edits;

bool is_lock(const IniEntry *entry);
bool is_same_section(const IniEntry *entry, const IniEntry *other);
/* The "locked = yes" of each section that is locked. Fails on one outside the system's file, or that locks nothing. */
bool find_locked_sections(Arena *arena, IniEntries entries, IniEntries *sections, Error *error);

/* Adds the locks of one such section to the policy's: on the keys that it sets, and on the other ways to the same. */
void lock_section(Arena *arena, IniEntries entries, const IniEntry *section, Ceilings ceilings, Policy *policy);
/* Gives a built-in profile the locked value wherever it is looser. */
void tighten_to_locks(Arena *arena, Policy *policy);
bool keeps_locks(Arena *arena, const Policy *policy, Edits edits, Error *error);

/* Fails with the sentence that all refusals of a lock share. `subject` is the locked key. */
bool fail_locked(Error *error, const char *place, const char *subject, const IniEntry *section, const char *allowed);

/* The "locked = yes" that holds the field or the rule, or with neither the profile's name; NULL if there is none. */
const IniEntry *lock_on(const Policy *policy, const Field *field, const Rule *rule);

/* Options that are no keys, and yet could undo a lock. */
bool locks_allow_audit_only(const Policy *policy, Error *error);
bool locks_allow_hooks(const Policy *policy, Error *error);
bool locks_allow_approval(const Policy *policy, const char *id, Error *error);
bool locks_allow_pruning(const Policy *policy, double age, Error *error);
