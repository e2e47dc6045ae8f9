/* The caller's own settings, less their credentials, in the form that the jail gets them. */
#pragma once

#include "model/plan.h"

typedef struct {
    const char *home;
    const char *folder;    /* where the payload will find the files below */
    const char *workspace; /* these two may be NULL */
    const char *copy;      /* where the payload works, if that is not at the workspace's own path */
    StringList writable;   /* where a payload may have written */
    StringList masked;     /* what the operator hides is not carried either */
    MountList mounts;
    bool copies_all_bundles; /* even the system's, as each is to gain the relay's authority */
    bool has_image;          /* so the host's compilers and libraries are not there */
    bool may_use_ssh;        /* git may, and some host is listed */
} SettingsScope;

typedef struct {
    const char *name; /* from the scope's folder */
    Text content;
    bool is_ignore_file; /* git reads only one, so the jail's own lines must be added to it */
} CarriedFile;

typedef enum {
    SOURCE_UNREAD,  /* a file that could not be carried; `text` says why */
    SOURCE_PLANTED, /* the same, but no flag is advised, as a payload may have chosen the file */
    SOURCE_MIRROR,  /* `text` is its URL or its path */
    SOURCE_LOGIN,   /* credentials that were left out */
    SOURCE_BUILD,   /* a setting that changes what is built, and was left out; `text` is its key */
} SourceKind;

/* What a run may have to be told about. */
typedef struct {
    SourceKind kind;
    const char *programs; /* the names of those that it matters to; NULL for all that use TLS */
    const char *origin;   /* the file or the variable */
    const char *text;
} Source;

typedef struct {
    LIST_OF(CarriedFile) files;
    Seeds seeds;
    StringList variables; /* NAME=VALUE */
    StringList folders;   /* to show, read-only: git's hooks and templates */
    MountList covers;     /* over private keys among the system's certificates */
    LIST_OF(Source) sources;
} Settings;

/* The name of git's settings among the files. It is always there. */
#define CARRIED_GIT_SETTINGS "gitconfig"

bool read_settings(Arena *arena, const SettingsScope *scope, Settings *settings, Error *error);
