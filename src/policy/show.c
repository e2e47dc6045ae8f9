/* One policy has one text, whatever the order and the spelling of its files, so that its hash can be compared. */
#include "policy/load.h"
#include "policy/lock.h"

#include <sodium.h>
#include <stdlib.h>

enum { WIDTH = 96, USUAL_BYTES = 32 * 1024 };

typedef struct {
    Builder out;
    const Policy *policy;
    bool marks_locks;
} Shower;

/* Variables of one name keep their order, as the last value wins. */
static int compare_items(const Field *field, const char *first, const char *second)
{
    if (field->type != FIELD_VARIABLES)
        return strcmp(first, second);
    size_t lengths[] = {strcspn(first, "="), strcspn(second, "=")};
    int order = strncmp(first, second, lengths[0] < lengths[1] ? lengths[0] : lengths[1]);
    return order ? order : (lengths[0] > lengths[1]) - (lengths[0] < lengths[1]);
}

static bool is_overridden(const Field *field, StringList items, size_t index)
{
    for (size_t later = index + 1; later < items.count; later++)
        if (equal(items.items[later], items.items[index]) ||
            (field->type == FIELD_VARIABLES && strchr(items.items[later], '=') &&
             !compare_items(field, items.items[later], items.items[index])))
            return true;
    return false;
}

/* An insertion sort, as it is stable. */
static void add_in_order(Arena *arena, const Field *field, StringList *list, const char *item)
{
    size_t place = LIST_ADD(arena, list, item);
    for (; place && compare_items(field, list->items[place - 1], item) > 0; place--)
        list->items[place] = list->items[place - 1];
    list->items[place] = item;
}

/* The profile's items in the profile's order, and then the others, sorted. Returns whether none of those is missing. */
static bool put_in_order(Arena *arena, const Field *field, StringList built_in, StringList *items)
{
    StringList given = {0};
    StringList ordered = {0};
    StringList added = {0};
    bool is_of_hosts = field->type == FIELD_HOSTS || field->type == FIELD_DENIALS;
    FOR_EACH (item, *items)
        LIST_ADD(arena, &given, is_of_hosts ? lower_case(arena, *item) : *item);
    size_t count = 0;
    for (size_t index = 0; index < given.count; index++)
        if (!is_overridden(field, given, index))
            given.items[count++] = given.items[index];
    given.count = count;
    FOR_EACH (item, built_in)
        if (list_contains(given, *item))
            LIST_ADD(arena, &ordered, *item);
    bool is_whole = ordered.count == built_in.count;
    FOR_EACH (item, given)
        if (!list_contains(built_in, *item))
            add_in_order(arena, field, &added, *item);
    list_extend(arena, &ordered, added);
    *items = ordered;
    return is_whole;
}

static void start_line(Builder *out, const Field *field)
{
    builder_add_string(out, field->key);
    builder_add_string(out, " =");
}

static void show_values(Builder *out, const Field *field, StringList values)
{
    bool shares_lines = field->type == FIELD_WORDS || field->type == FIELD_SET;
    size_t start = 0;
    FOR_EACH (value, values) {
        Text text = text_of(*value);
        if (value == values.items || !shares_lines || out->length - start + text.length > WIDTH) {
            if (value > values.items)
                builder_add_char(out, '\n');
            start_line(out, field);
            start = out->length;
        }
        /* After a space it would read as a comment or a quotation. */
        builder_add_string(out, shares_lines && is_one_of(**value, ";#\"'") ? " ," : " ");
        builder_add(out, text);
    }
    if (values.count)
        builder_add_char(out, '\n');
}

static bool is_emptied_by_profile(const Policy *policy, const Field *field, const Rule *rule)
{
    FOR_EACH (list, policy->emptied_lists) {
        const char *space = strchr(*list, ' ');
        if (equal(space + 1, field->key) && text_is(text_between(*list, space), rule ? rule->id : field->section))
            return true;
    }
    return false;
}

static void show_list(Shower *shower, const Field *field, const Rule *rule, const void *base)
{
    Arena *arena = shower->out.arena;
    StringList items = field_items(arena, field, rule ? (const void *)rule : shower->policy);
    StringList built_in = field_items(arena, field, base);
    bool is_unchanged = items.items == built_in.items && items.count == built_in.count;
    bool is_whole = is_unchanged || put_in_order(arena, field, built_in, &items);
    if (!is_whole || is_emptied_by_profile(shower->policy, field, rule)) {
        start_line(&shower->out, field);
        builder_add_char(&shower->out, '\n');
    }
    show_values(&shower->out, field, items);
}

static void mark_lock(Shower *shower, const char *what, const Field *field, const Rule *rule)
{
    const IniEntry *lock = shower->marks_locks ? lock_on(shower->policy, field, rule) : NULL;
    if (lock)
        builder_format(&shower->out, "# %s is locked by %s:%u\n", what, lock->file, lock->line);
}

/* A rule's switch or place is left out while it has its default value, there and in the profile. */
static void show_field(Shower *shower, const Field *field, const Rule *rule, const void *base)
{
    const void *owner = rule ? (const void *)rule : shower->policy;
    bool has_default = rule && (field->type == FIELD_SWITCH || field->names == PLACE_NAMES);
    if (field_is_list(field))
        show_list(shower, field, rule, base);
    else if (!has_default || field_quantity(field, owner) != 0 || field_quantity(field, base) != 0)
        show_values(&shower->out, field, field_values(shower->out.arena, field, owner));
}

static void show_rule(Shower *shower, const Field *fields, const Rule *rule, const Rule *base)
{
    builder_add_string(&shower->out, "\n[rule ");
    builder_add_string(&shower->out, rule->id);
    builder_add_string(&shower->out, "]\n");
    mark_lock(shower, "this rule", NULL, rule);
    for (const Field *field = fields; field->section; field++)
        show_field(shower, field, rule, base);
}

static int compare_rules(const void *one, const void *other)
{
    return strcmp((*(const Rule *const *)one)->id, (*(const Rule *const *)other)->id);
}

/* The built-in ones come first, in a policy as in its base. */
static void show_rules(Shower *shower, const Field *fields)
{
    const Policy *policy = shower->policy;
    LIST_OF(const Rule *) added = {0};
    for (size_t index = 0; index < policy->rules.count; index++) {
        if (index < policy->base->rules.count)
            show_rule(shower, fields, &policy->rules.items[index], &policy->base->rules.items[index]);
        else
            LIST_ADD(shower->out.arena, &added, &policy->rules.items[index]);
    }
    if (added.count)
        qsort(added.items, added.count, sizeof *added.items, compare_rules);
    FOR_EACH (rule, added)
        show_rule(shower, fields, *rule, &(Rule){0});
}

static Text show(Arena *arena, const Policy *policy, bool marks_locks)
{
    Shower shower = {{arena, arena_alloc_unset(arena, USUAL_BYTES, 1), 0, USUAL_BYTES}, policy, marks_locks};
    builder_add_string(&shower.out, "[profile]\n");
    mark_lock(&shower, "name", NULL, NULL);
    builder_format(&shower.out, "name = %s\n", policy->profile);
    const Field *field = FIELDS;
    for (; !equal(field->section, "rule"); field++) {
        if (field == FIELDS || !equal(field->section, field[-1].section))
            builder_format(&shower.out, "\n[%s]\n", field->section);
        mark_lock(&shower, field->key, field, NULL);
        show_field(&shower, field, NULL, policy->base);
    }
    show_rules(&shower, field);
    return builder_text(&shower.out);
}

Text policy_show(Arena *arena, const Policy *policy)
{
    return show(arena, policy, true);
}

const char *policy_sha256(Arena *arena, const Policy *policy)
{
    SCOPED_ARENA scratch = {0};
    Text text = show(&scratch, policy, false);
    unsigned char digest[crypto_hash_sha256_BYTES];
    if (crypto_hash_sha256(digest, (const unsigned char *)text.start, text.length) != 0)
        abort();
    return sodium_bin2hex(arena_alloc(arena, 2 * sizeof digest + 1, 1), 2 * sizeof digest + 1, digest, sizeof digest);
}
