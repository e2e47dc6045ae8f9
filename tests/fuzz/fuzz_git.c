/* A git index and git's settings, both of which a payload can write. */
#include "fuzz.h"

#include "store/git/harmless.h"
#include "store/git/index.h"

static void check_entry(const IndexEntry *entry, void *context)
{
    const Text *input = context;
    REQUIRE(strlen(entry->path) <= input->length && text_end(entry->object_id) <= text_end(*input));
}

/* What is written back must read as it did, or mending a file could change its meaning. */
static void check_setting(Arena *arena, const GitSetting *setting)
{
    Builder text = {.arena = arena};
    GitSettings again = {0};
    git_config_add(&text, setting);
    REQUIRE(git_config_parse(arena, builder_text(&text), &again));
    if (!strchr(setting->key, '.'))
        return;
    REQUIRE(again.count == 1 && equal(again.items->key, setting->key) && !again.items->value == !setting->value);
    REQUIRE(!setting->value || equal(again.items->value, setting->value));
    REQUIRE(git_setting_is_harmless(again.items) == git_setting_is_harmless(setting));
}

void fuzz(Arena *arena, Text input)
{
    GitSettings settings = {0};
    Text staged;
    git_index_visit(input, check_entry, &input);
    REQUIRE(!git_index_staged(arena, input, &staged) || text_starts_with(input, "DIRC"));
    if (git_config_parse(arena, input, &settings))
        FOR_EACH (setting, settings)
            check_setting(arena, setting);
}
