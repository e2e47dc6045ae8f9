/* Runs at build time, and prints the built-in profiles in the form that builtin.h describes. */
#include "policy/builtin.h"
#include "policy/load.h"

#include <stdio.h>
#include <stdlib.h>

enum { WORD = sizeof(uintptr_t), WORDS_MAX = 5000 };

/* `at` is always an offset into `words`, in bytes. */
typedef struct {
    uintptr_t words[WORDS_MAX];
    WordBase bases[WORDS_MAX];
    size_t count;
    Builder *strings;
} Image;

static Error error;

static void require(bool succeeded)
{
    if (!succeeded) {
        warn_user("%s", error.message);
        exit(EXIT_FAILURE);
    }
}

/* Replaces builtin.c in this program. */
Policy builtin_profile(Arena *arena, const char *name)
{
    const char *layers[] = {"common", "rules", name};
    Policy policy = {.profile = name};
    for (size_t layer = 0; layer < COUNT_OF(layers); layer++)
        require(policy_apply_builtin(arena, arena_format(arena, "policies/%s.ini", layers[layer]), &policy, &error));
    return policy;
}

static void put_word(Image *image, size_t at, WordBase base, size_t value)
{
    image->words[at / WORD] = value;
    image->bases[at / WORD] = base;
}

static void put_string(Image *image, size_t at, const char *string)
{
    if (!string)
        return;
    Text wanted = {string, strlen(string) + 1};
    Builder *strings = image->strings;
    const char *known = strings->length ? memmem(strings->bytes, strings->length, string, wanted.length) : NULL;
    put_word(image, at, BASE_STRINGS, known ? (size_t)(known - strings->bytes) : strings->length);
    if (!known)
        builder_add(strings, wanted);
}

/* Returns where the items go. The capacity stays 0, so the list is copied when it grows. */
static size_t put_list(Image *image, size_t at, size_t count, size_t item_size)
{
    size_t items = image->count * WORD;
    image->count += count * item_size / WORD;
    require(image->count <= WORDS_MAX || fail(&error, "a profile is too large; raise WORDS_MAX"));
    if (count)
        put_word(image, at + offsetof(StringList, items), BASE_WORDS, items);
    put_word(image, at + offsetof(StringList, count), BASE_NONE, count);
    return items;
}

static void put_strings(Image *image, size_t at, const StringList *list)
{
    size_t items = put_list(image, at, list->count, WORD);
    for (size_t index = 0; index < list->count; index++)
        put_string(image, items + index * WORD, list->items[index]);
}

/* One field at a time: a copy of the whole struct would include its padding, which differs between builds. */
static void put_fields(Image *image, size_t at, const void *owner, bool is_rule)
{
    for (const Field *field = FIELDS; field->section; field++) {
        if (equal(field->section, "rule") != is_rule)
            continue;
        const void *slot = (const char *)owner + field->offset;
        if (field->type >= FIELD_WORDS)
            put_strings(image, at + field->offset, slot);
        else if (field->type == FIELD_TEXT || field->type == FIELD_PATH)
            put_string(image, at + field->offset, *(const char *const *)slot);
        else
            memcpy((char *)image->words + at + field->offset, slot, field_size(field));
    }
}

static void print_profile(const Policy *policy, Builder *strings)
{
    Image image = {.count = sizeof *policy / WORD, .strings = strings};
    put_string(&image, offsetof(Policy, profile), policy->profile);
    put_strings(&image, offsetof(Policy, emptied_lists), &policy->emptied_lists);
    put_strings(&image, offsetof(Policy, shares), &policy->shares);
    put_fields(&image, 0, policy, false);
    size_t at = put_list(&image, offsetof(Policy, rules), policy->rules.count, sizeof(Rule));
    FOR_EACH (rule, policy->rules) {
        put_string(&image, at + offsetof(Rule, id), rule->id);
        put_string(&image, at + offsetof(Rule, sha256), rule_sha256(strings->arena, policy, rule));
        put_fields(&image, at, rule, true);
        at += sizeof *rule;
    }
    printf("{\"%s\", %zu, {", policy->profile, image.count);
    for (size_t word = 0; word < image.count; word++)
        printf("%d,", image.bases[word]);
    printf("}, {");
    for (size_t word = 0; word < image.count; word++)
        printf("%#jx,", (uintmax_t)image.words[word]);
    printf("}},\n");
}

int main(void)
{
    static const char *const names[] = {"high", "medium", "low", "build", "dev", "task"};
    SCOPED_ARENA arena = {0};
    Builder strings = {.arena = &arena};
    /* Only "jailexec task" needs agents.ini, and parses it then. Here it is checked as a user's file is. */
    PolicySources sources = {0};
    require(policy_add_file(&arena, &sources, "policies/agents.ini", &error));

    printf(
        "static const struct { char name[16]; size_t count; uint8_t bases[%d]; uintptr_t words[%d]; } PROFILES[] = {\n",
        WORDS_MAX, WORDS_MAX);
    for (size_t index = 0; index < COUNT_OF(names); index++) {
        Policy policy;
        require(policy_load(&arena, &sources, names[index], NULL, &policy, &error));
        print_profile(&policy, &strings);
    }
    printf("};\nstatic const unsigned char STRINGS[] = {");
    for (size_t index = 0; index < strings.length; index++)
        printf("%d,", (unsigned char)strings.bytes[index]);
    return puts("};") < 0 || fflush(stdout) != 0;
}
