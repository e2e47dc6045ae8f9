#include "settings/formats/document.h"

#include <ctype.h>

void document_add(Arena *arena, Document *document, const Entry *entry, unsigned file)
{
    FOR_EACH (part, entry->key) {
        const char *name = is_list_item(*part) ? arena_format(arena, "%s.%u", *part, file) : *part;
        Document *member = map_get(&document->by_name, name);
        if (document->entry.value ||
            (document->members.count && is_list_item(document->members.items[0]->name) != is_list_item(name)))
            return;
        if (!member) {
            member = NEW(arena, Document);
            *member = (Document){name, .file = file};
            LIST_ADD(arena, &document->members, member);
            map_put(arena, &document->by_name, name, member);
        }
        document = member;
    }
    if (document->file == file && !document->members.count)
        document->entry = *entry;
}

static bool is_list(const Document *document)
{
    return document->members.count && is_list_item(document->members.items[0]->name);
}

static bool is_made_of(const char *word, const char *marks)
{
    for (const char *at = word; *at; at++)
        if (!isalnum((unsigned char)*at) && !is_one_of(*at, marks))
            return false;
    return *word;
}

/* JSON's quoting, which TOML, YAML, npm and yarn all read. */
static void add_word(Builder *out, const char *word, bool is_bare)
{
    if (is_bare) {
        builder_add_string(out, word);
        return;
    }
    builder_add_char(out, '"');
    for (const char *at = word; *at; at++)
        if (iscntrl((unsigned char)*at))
            builder_format(out, "\\u%04x", (unsigned)*at);
        else
            builder_format(out, "%s%c", is_one_of(*at, "\"\\") ? "\\" : "", *at);
    builder_add_char(out, '"');
}

static void add_scalar(Builder *out, const Entry *entry)
{
    add_word(out, entry->value, entry->is_bare && is_made_of(entry->value, "_."));
}

static void add_lines(Builder *out, const Document *document, const char *name, Format format)
{
    const Entry *entry = &document->entry;
    FOR_EACH (member, document->members) {
        if (!name && format == FORMAT_INI)
            builder_format(out, "[%s]\n", (*member)->name);
        add_lines(out, *member, is_list_item((*member)->name) ? name : (*member)->name, format);
    }
    if (!entry->value || !name)
        return;
    add_word(out, name, format != FORMAT_WORDS || is_made_of(name, "-_"));
    builder_add_char(out, format == FORMAT_WORDS ? ' ' : '=');
    if (format == FORMAT_WORDS)
        add_scalar(out, entry);
    else
        add_word(out, entry->value, entry->is_bare && !strchr(entry->value, '\n'));
    builder_add_char(out, '\n');
}

static void add_toml(Builder *out, const Document *document, bool is_top)
{
    if (document->entry.value) {
        add_scalar(out, &document->entry);
        return;
    }
    builder_add_string(out, is_top ? "" : is_list(document) ? "[" : "{");
    FOR_EACH (member, document->members) {
        builder_add_string(out, is_top || member == document->members.items ? "" : ", ");
        if (!is_list(document)) {
            add_word(out, (*member)->name, is_made_of((*member)->name, "-_"));
            builder_add_string(out, " = ");
        }
        add_toml(out, *member, false);
        builder_add_string(out, is_top ? "\n" : "");
    }
    builder_add_string(out, is_top ? "" : is_list(document) ? "]" : "}");
}

/* Ruby's tools have readers of their own, which want bare keys and a list at its key's column. */
static void add_yaml(Builder *out, const Document *document, int indent)
{
    FOR_EACH (each, document->members) {
        const Document *member = *each;
        bool is_item = is_list_item(member->name);
        builder_format(out, "%*s%s", indent, "", is_item ? "-" : "");
        if (!is_item) {
            add_word(out, member->name, is_made_of(member->name, "-_.:/"));
            builder_add_char(out, ':');
        }
        if (member->entry.value) {
            builder_add_char(out, ' ');
            add_scalar(out, &member->entry);
        }
        builder_add_char(out, '\n');
        add_yaml(out, member, is_list(member) && !is_item ? indent : indent + 2);
    }
}

static void add_xml(Builder *out, const Document *element)
{
    for (const char *at = element->entry.value; at && *at; at++)
        builder_format(out, is_one_of(*at, "&<>") ? "&#%d;" : "%c", *at);
    FOR_EACH (kind, element->members) {
        FOR_EACH (item, (*kind)->members) {
            builder_format(out, "<%s>%s", (*kind)->name, (*item)->members.count ? "\n" : "");
            add_xml(out, *item);
            builder_format(out, "</%s>\n", (*kind)->name);
        }
    }
}

Text document_text(Arena *arena, const Document *document, Format format)
{
    Builder out = {.arena = arena};
    if (format == FORMAT_TOML) {
        add_toml(&out, document, true);
    } else if (format == FORMAT_YAML) {
        builder_add_string(&out, "---\n");
        add_yaml(&out, document, 0);
    } else if (format == FORMAT_XML) {
        add_xml(&out, document);
    } else {
        add_lines(&out, document, NULL, format);
    }
    return builder_text(&out);
}
