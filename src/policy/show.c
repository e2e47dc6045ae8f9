/* One policy has one text, whatever the order and the spelling of its files, so that its hash can be compared. */
#include "policy/load.h"
#include "policy/lock.h"

#include <sodium.h>
#include <stdlib.h>

enum { WIDTH = 96 };

typedef struct {
    Builder out;
    const Policy *policy;
    Builder *hashes; /* if set, it gets a line for each section, and locks are not marked */
} Shower;

/* After a space it would read as a comment or a quotation. */
static bool needs_comma(const char *word)
{
    return is_one_of(*word, ";#\"'");
}

/* Variables of one name keep their order, as the last value wins. */
static int compare_items(const Field *field, const char *first, const char *second)
{
    if (needs_comma(first) != needs_comma(second))
        return needs_comma(first) - needs_comma(second);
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
        builder_add_string(out, shares_lines && needs_comma(*value) ? " ," : " ");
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
    const void *owner = rule ? (const void *)rule : shower->policy;
    StringList items = field_items(arena, field, owner);
    bool is_same_set = field->type == FIELD_SET && field_quantity(field, owner) == field_quantity(field, base);
    StringList built_in = is_same_set ? items : field_items(arena, field, base);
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
    const IniEntry *lock = shower->hashes ? NULL : lock_on(shower->policy, field, rule);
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

static void show_rule(Shower *shower, size_t index)
{
    static const Rule none;
    const Policy *policy = shower->policy;
    const Rule *rule = &policy->rules.items[index];
    builder_format(&shower->out, "[rule %s]\n", rule->id);
    mark_lock(shower, "this rule", NULL, rule);
    for (const Field *field = FIELDS; field->section; field++)
        if (equal(field->section, "rule"))
            show_field(shower, field, rule,
                       index < policy->base->rules.count ? &policy->base->rules.items[index] : &none);
}

static const char *hash_of_text(Arena *arena, Text text)
{
    unsigned char digest[crypto_hash_sha256_BYTES];
    if (crypto_hash_sha256(digest, (const unsigned char *)text.start, text.length) != 0)
        abort();
    return sodium_bin2hex(arena_alloc(arena, 2 * sizeof digest + 1, 1), 2 * sizeof digest + 1, digest, sizeof digest);
}

static void add_hash(Builder *hashes, const char *hash)
{
    builder_add_string(hashes, hash);
    builder_add_string(hashes, "  -\n");
}

static void end_section(Shower *shower)
{
    if (!shower->hashes) {
        builder_add_char(&shower->out, '\n');
        return;
    }
    add_hash(shower->hashes, hash_of_text(shower->out.arena, builder_text(&shower->out)));
    shower->out.length = 0;
}

static int compare_rules(const void *one, const void *other)
{
    return strcmp((*(const Rule *const *)one)->id, (*(const Rule *const *)other)->id);
}

/* The built-in ones keep their order, and the others follow by name. */
static void show_rules(Shower *shower)
{
    const Policy *policy = shower->policy;
    size_t built_in = policy->base->rules.count;
    LIST_OF(const Rule *) rules = {0};
    FOR_EACH (rule, policy->rules)
        LIST_ADD(shower->out.arena, &rules, rule);
    if (rules.count > built_in)
        qsort(rules.items + built_in, rules.count - built_in, sizeof(const Rule *), compare_rules);
    FOR_EACH (rule, rules) {
        if (shower->hashes && (*rule)->sha256) {
            add_hash(shower->hashes, (*rule)->sha256);
            continue;
        }
        show_rule(shower, (size_t)(*rule - policy->rules.items));
        end_section(shower);
    }
}

static void show_all(Shower *shower)
{
    builder_add_string(&shower->out, "[profile]\n");
    mark_lock(shower, "name", NULL, NULL);
    builder_format(&shower->out, "name = %s\n", shower->policy->profile);
    for (const Field *field = FIELDS; !equal(field->section, "rule"); field++) {
        if (field == FIELDS || !equal(field->section, field[-1].section)) {
            end_section(shower);
            builder_format(&shower->out, "[%s]\n", field->section);
        }
        mark_lock(shower, field->key, field, NULL);
        show_field(shower, field, NULL, shower->policy->base);
    }
    end_section(shower);
    show_rules(shower);
}

Text policy_show(Arena *arena, const Policy *policy)
{
    Shower shower = {{arena}, policy};
    show_all(&shower);
    return text_of(arena_copy(arena, shower.out.bytes, shower.out.length - strlen("\n")));
}

const char *rule_sha256(Arena *arena, const Policy *policy, const Rule *rule)
{
    Shower shower = {{arena}, policy, &(Builder){0}};
    show_rule(&shower, (size_t)(rule - policy->rules.items));
    return hash_of_text(arena, builder_text(&shower.out));
}

const char *policy_sha256(Arena *arena, const Policy *policy)
{
    SCOPED_ARENA scratch = {0};
    Builder hashes = {&scratch};
    show_all(&(Shower){{&scratch}, policy, &hashes});
    return hash_of_text(arena, builder_text(&hashes));
}
