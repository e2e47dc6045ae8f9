#include "policy/load.h"

static void show_field(Builder *out, const Policy *policy, const Field *field, const Rule *rule)
{
    const char *list = arena_format(out->arena, "%s %s", rule ? rule->id : field->section, field->key);
    if (list_contains(policy->emptied_lists, list))
        builder_format(out, "%s =\n", field->key);
    StringList values = field_values(out->arena, field, rule ? (const void *)rule : policy);
    FOR_EACH (value, values)
        builder_format(out, "%s = %s\n", field->key, *value);
}

/* For a built-in rule, a switch or a place that has its default value is left out. */
static bool is_worth_showing(Arena *arena, const Field *field, const Rule *rule)
{
    if (rule->origin || (field->type != FIELD_SWITCH && field->names != PLACE_NAMES))
        return true;
    return !is_word_in(field_values(arena, field, rule).items[0], "no anywhere");
}

Text policy_show(Arena *arena, const Policy *policy)
{
    Builder out = {.arena = arena};
    builder_format(&out, "[profile]\nname = %s\n", policy->profile);
    const Field *field = FIELDS;
    for (; !equal(field->section, "rule"); field++) {
        if (field == FIELDS || !equal(field->section, field[-1].section))
            builder_format(&out, "\n[%s]\n", field->section);
        show_field(&out, policy, field, NULL);
    }
    FOR_EACH (rule, policy->rules) {
        builder_format(&out, "\n[rule %s]\n", rule->id);
        for (const Field *key = field; key->section; key++)
            if (is_worth_showing(arena, key, rule))
                show_field(&out, policy, key, rule);
    }
    return builder_text(&out);
}
