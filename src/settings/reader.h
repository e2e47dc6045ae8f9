/* Finds and reads the caller's settings files. One that a payload may have written is parsed in the role "files". */
#pragma once

#include "base/map.h"
#include "settings/formats/formats.h"
#include "settings/settings.h"
#include "store/files.h"
#include "store/view.h"

/* Set the first two fields, and end with reader_close. */
typedef struct {
    Arena *arena;
    const SettingsScope *scope;
    Settings settings; /* so far */
    Map certificates;  /* where the jail has each file or folder of them */
    size_t bytes_read;
    size_t spent; /* on lookups, in the unit of a view's budget */
    Files parser;
    bool has_failed;
    Error error;
} Reader;

typedef struct {
    const char *path; /* with links followed; NULL if nothing is there, or it is masked */
    bool is_folder;
    bool is_trusted; /* it lies outside this run's writable folders, and so does each link on the way */
} Found;

/*
 * `spelling` is a path, which may start with "~", "$NAME" or "${NAME}". NULL if that variable is not set, but
 * XDG_CONFIG_HOME has its default.
 */
const char *expand_path(const Reader *reader, const char *spelling);
/* A payload chooses how many paths there are, and how long their links are. Past a budget, the reader fails. */
bool reader_spend(Reader *reader, size_t cost, const char *cause);
/* As view_resolve does on the host, within that budget. */
Resolved reader_resolve(Reader *reader, const char *folder, const char *path);
bool has_writable_link(const SettingsScope *scope, const Resolved *found);
/* Takes NULL. */
Found find_file(Reader *reader, const char *path);
/*
 * The same, but where a payload may have given the path (`is_planted`) or a link in it, only what the jail shows is
 * found. Any other path is noted for `programs`, whether or not it exists.
 */
Found find_shown_file(Reader *reader, const char *path, bool is_planted, const char *programs);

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

/* False if the role has failed meanwhile, or the budget has run out. */
bool reader_close(Reader *reader, Error *error);
