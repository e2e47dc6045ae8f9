#include "settings/settings.h"

#include "base/path.h"
#include "base/process.h"
#include "settings/build.h"
#include "settings/certificates.h"
#include "settings/credentials.h"
#include "settings/git.h"
#include "settings/packages.h"

#define LOCALE_VARIABLES                                                                                            \
    "LANG LANGUAGE LC_ALL LC_ADDRESS LC_COLLATE LC_CTYPE LC_IDENTIFICATION LC_MEASUREMENT LC_MESSAGES LC_MONETARY " \
    "LC_NAME LC_NUMERIC LC_PAPER LC_TELEPHONE LC_TIME"
#define EDITOR_VARIABLES "EDITOR VISUAL GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_MERGE_AUTOEDIT"

static void carry_plain_variables(Reader *reader)
{
    StringList names = list_split(reader->arena, LOCALE_VARIABLES " " EDITOR_VARIABLES " " GIT_IDENTITY_VARIABLES, " ");
    FOR_EACH (name, names) {
        const char *value = nonempty_variable(*name);
        if (value && (is_word_in(*name, GIT_IDENTITY_VARIABLES) || !may_hold_credential(reader->arena, value)))
            carry_variable(reader, *name, value);
    }
}

/* It is copied whole, so it must not be a link that a payload has led to another file, even in another workspace. */
static void carry_known_hosts(Reader *reader)
{
    Found file = find_file(reader, expand_path(reader, "~/.ssh/known_hosts"));
    Text text;
    if (file.is_trusted && strstr(path_name(file.path), "known_hosts") && read_text(reader, file, "ssh", &text))
        LIST_ADD(reader->arena, &reader->settings.seeds, (Seed){".ssh/known_hosts", .content = text});
}

bool read_settings(Arena *arena, const SettingsScope *scope, Settings *settings, Error *error)
{
    Reader reader = {arena, scope};
    carry_plain_variables(&reader);
    carry_build_variables(&reader);
    carry_certificate_variables(&reader);
    carry_git_settings(&reader, read_git_settings(&reader));
    carry_package_settings(&reader);
    if (scope->may_use_ssh)
        carry_known_hosts(&reader);
    *settings = reader.settings;
    return reader_close(&reader, error);
}
