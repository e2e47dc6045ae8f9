/* Finds and reads the caller's settings files. One that a payload may have written is parsed in the role "files". */
#pragma once

#include "base/map.h"
#include "settings/formats/formats.h"
#include "settings/settings.h"
#include "store/files.h"

/* Set the first two fields, and end with reader_close. */
typedef struct {
    Arena *arena;
    const SettingsScope *scope;
    Settings settings; /* so far */
    Map certificates;  /* where the jail has each file or folder of them */
    size_t bytes_read;
    Files parser;
    bool has_failed;
    Error error;
} Reader;

typedef struct {
    const char *path; /* with links followed; NULL if nothing is there, or it is masked */
    bool is_folder;
    bool is_trusted; /* no payload can have written it, nor a link on the way */
} Found;

/* NULL if it is not set, or empty. */
const char *variable_value(const char *name);
/*
 * `spelling` is a path, which may start with "~", "$NAME" or "${NAME}". NULL if that variable is not set, but
 * XDG_CONFIG_HOME has its default.
 */
const char *expand_path(const Reader *reader, const char *spelling);
/* Takes NULL. */
Found find_file(const Reader *reader, const char *path);

/* These two return false if there is no such file. One that cannot be read is also noted, for `programs`. */
bool read_text(Reader *reader, Found file, const char *programs, Text *text);
bool read_entries(Reader *reader, Found file, Format format, const char *programs, Entries *entries);
void code_entries(Codec *codec, Entries *entries);

/* Whether one of the space-separated patterns matches. */
bool matches_one_of(const char *patterns, const char *key);

void note_source(Reader *reader, Source source);
void carry_variable(Reader *reader, const char *name, const char *value);
/* Returns its path in the jail. */
const char *carry_file(Reader *reader, CarriedFile file);

/* False if the role has failed meanwhile. */
bool reader_close(Reader *reader, Error *error);
