/* The keys of a policy as a table: one place that knows each key's type, range and place in the struct. */
#pragma once

#include "policy/policy.h"

typedef enum {
    FIELD_SIZE,
    FIELD_DURATION,
    FIELD_NUMBER,
    FIELD_COUNT,
    FIELD_SWITCH,
    FIELD_CHOICE,
    FIELD_SET,
    FIELD_TEXT,
    FIELD_PATH,
    /* The rest are lists. */
    FIELD_WORDS,
    FIELD_HOSTS,
    FIELD_DENIALS, /* hosts too, but the list only grows */
    FIELD_PORTS,
    FIELD_RANGES,
    FIELD_PATTERNS, /* a line each */
    FIELD_LINES,
    FIELD_PATHS,
    FIELD_VARIABLES,
    FIELD_CREDENTIALS,
    FIELD_HTTP_RULES,
} FieldType;

/* Which values of a field are at least as tight as a locked one. See tighter.h. */
typedef enum {
    TIGHTER_EQUAL,
    TIGHTER_LOWER,  /* a lower number, an earlier choice, or no */
    TIGHTER_HIGHER, /* a higher number, a later choice, or yes */
    TIGHTER_FEWER,  /* a subset */
    TIGHTER_MORE,   /* a superset */
    TIGHTER_WIDER,  /* the same, but the empty list stands for all */
    TIGHTER_WITHIN, /* a folder in the locked one */
    TIGHTER_ANY,    /* it allows and forbids nothing */
} Tighter;

typedef struct {
    const char *section;
    const char *key;
    const char *flag; /* without its dashes, or NULL */
    FieldType type;
    size_t offset; /* in a Rule for the section "rule", else in a Policy */
    Tighter tighter;
    double minimum;
    double maximum;
    const char *const *names;
    double (*whole)(void); /* what 100% is, if the value may be a percentage */
} Field;

/* Ends with a field whose section is NULL. */
extern const Field FIELDS[];

const Field *field_in_section(const char *section, const char *key);
const Field *field_of_flag(const char *flag);
/* Its key in an [agent] section, or NULL if it has none. */
const char *field_name_for_agent(const Field *field);
const Field *field_for_agent(const char *name);
bool field_is_list(const Field *field);
/* Whether the value is a percentage of the machine, and so known only when jailexec runs. */
bool field_is_share(const Field *field, const char *value);

/* `owner` is the Policy or Rule. A value is added to a list, and the empty value empties it. */
bool field_store(Arena *arena, const Field *field, void *owner, const char *value, Error *error);
/* The bytes that it takes in its owner. */
size_t field_size(const Field *field);
void field_copy(const Field *field, void *owner, const void *source);
/* Of a number, a switch or a choice; of a set, its bits. */
double field_quantity(const Field *field, const void *owner);
/* Of a list. */
StringList field_items(Arena *arena, const Field *field, const void *owner);
/* The values that store the field as it is now: a list's items, and else at most one. */
StringList field_values(Arena *arena, const Field *field, const void *owner);
/* Whether the field, a limit or a mode, allows more in `policy` than in `ceiling`. */
bool field_exceeds(const Field *field, const Policy *policy, const Policy *ceiling);
