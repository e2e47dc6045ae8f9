#include "plan/stand_ins.h"

#include <stdlib.h>

/* A stand-in is as long as its value. */
static Text with_stand_in(Arena *arena, Text text, const char *value, const char *stand_in)
{
    size_t length = strlen(value);
    if (!text.length || !memmem(text.start, text.length, value, length))
        return text;
    char *copy = text_copy(arena, text);
    for (char *at = copy; (at = memmem(at, (size_t)(copy + text.length - at), value, length)); at += length)
        memcpy(at, stand_in, length);
    return (Text){copy, text.length};
}

void plan_stand_ins(Planner *planner)
{
    Arena *arena = planner->arena;
    FOR_EACH (credential, planner->request->credentials) {
        int name_length = (int)strcspn(credential->rule, "=");
        LIST_ADD(arena, &planner->stand_ins,
                 arena_format(arena, "%.*s=%s", name_length, credential->rule, credential->stand_in));
        FOR_EACH (file, planner->settings.files)
            file->content = with_stand_in(arena, file->content, credential->value, credential->stand_in);
        FOR_EACH (seed, planner->settings.seeds)
            seed->content = with_stand_in(arena, seed->content, credential->value, credential->stand_in);
    }
}

static const char *stand_in_of(StringList stand_ins, const char *rule)
{
    size_t length = strcspn(rule, "=") + 1;
    FOR_EACH (assignment, stand_ins)
        if (strncmp(*assignment, rule, length) == 0)
            return *assignment + length;
    return NULL;
}

/* NULL leaves it out. */
static const char *without_value(Arena *arena, const char *variable, const char *rule, const char *stand_in,
                                 StringList *warnings)
{
    const char *name = arena_copy(arena, rule, strcspn(rule, "="));
    const char *value = getenv(name);
    int name_length = (int)strcspn(variable, "=");
    const char *content = variable + name_length + 1;
    if (!value || !strstr(content, value))
        return variable;
    LIST_ADD(arena, warnings,
             arena_format(arena, "%.*s holds the value of the credential %s, so %s", name_length, variable, name,
                          stand_in ? "the payload has the stand-in there too" : "it was not passed in"));
    return stand_in ? arena_format(arena, "%.*s=%s", name_length, variable,
                                   with_stand_in(arena, text_of(content), value, stand_in).start)
                    : NULL;
}

StringList without_credentials(Arena *arena, const Policy *policy, StringList stand_ins, StringList environment,
                               StringList *warnings)
{
    StringList kept = {0};
    FOR_EACH (each, environment) {
        const char *variable = *each;
        FOR_EACH (rule, policy->credentials)
            variable = variable ? without_value(arena, variable, *rule, stand_in_of(stand_ins, *rule), warnings) : NULL;
        if (variable)
            LIST_ADD(arena, &kept, variable);
    }
    return kept;
}
