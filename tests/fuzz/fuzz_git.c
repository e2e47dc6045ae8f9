/* A git index and git's settings, both of which a payload can write. */
#include "fuzz.h"

#include "store/git/harmless.h"
#include "store/git/split.h"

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

/* An index that is split takes itself for its shared part. */
static void check_index(Arena *arena, Text input)
{
    GitIndex index;
    GitIndex again;
    if (!git_index_parse(arena, input, &index) ||
        (git_shared_index_name(arena, &index) && !git_index_join(arena, &index, input)))
        return;
    REQUIRE(git_index_staged(arena, &index).length >= index.entries.count);
    REQUIRE(git_index_parse(arena, git_index_narrowed(arena, &index, "src"), &again));
    REQUIRE(again.entries.count == index.entries.count);
}

void fuzz(Arena *arena, Text input)
{
    GitSettings settings = {0};
    git_index_visit(input, check_entry, &input);
    check_index(arena, input);
    if (git_config_parse(arena, input, &settings))
        FOR_EACH (setting, settings)
            check_setting(arena, setting);
}
