/* The caller's settings files, which a payload can write if they lie in the workspace. The first byte is the format. */
#include "fuzz.h"

#include "settings/credentials.h"
#include "settings/formats/document.h"

void fuzz(Arena *arena, Text input)
{
    Entries entries = {0};
    Entries again = {0};
    Document document = {0};
    Format format = input.length ? (unsigned char)*input.start % (FORMAT_PEM + 1) : FORMAT_GIT;
    if (!input.length || parse_entries(arena, format, text_after(input, 1), &entries))
        return;
    FOR_EACH (entry, entries) {
        REQUIRE(entry->key.count && entry->key.count <= KEY_PARTS_MAX);
        if (!entry->value)
            continue;
        REQUIRE(format != FORMAT_PEM || !strstr(entry->value, "KEY-----"));
        (void)may_hold_credential(arena, addresses_without_credentials(arena, entry->value));
        document_add(arena, &document, entry, 1);
    }
    if (format != FORMAT_GIT && format != FORMAT_PEM)
        (void)parse_entries(arena, format, document_text(arena, &document, format), &again);
}
