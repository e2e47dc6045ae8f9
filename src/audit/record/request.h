/* One thing to check or run, and its JSON form. */
#pragma once

#include "audit/record/json.h"
#include "audit/record/lines.h"
#include "base/units.h"
#include "policy/load.h"

#define CODE_BYTES_MAX (8 * MIB)
#define REQUEST_BYTES_MAX (64 * MIB)
#define REQUEST_LIMITS ((LineLimits){REQUEST_BYTES_MAX, JSON_VALUES_MAX})

typedef struct {
    const char *id;
    bool id_is_number;
    const char *meta; /* as JSON, or NULL */

    bool is_program;
    StringList argv; /* the program and its arguments, or else the script's arguments */
    Text code;
    const char *file; /* that the code was read from, or NULL */
    Language language;

    int input; /* the payload's stdin; with -1, `input_text` is */
    Text input_text;

    double usual_timeout; /* 0, or the timeout unless the policy's is lower */
    StringList approved;  /* rules, by a person whom the caller has asked */
    const char *obstacle; /* why nobody approves any more; NULL asks on the terminal */

    /* These come from the untrusted side. Each may be absent. */
    const char *profile;
    SettingList settings;
    const char *agent;
    const char *justification;
} Request;

/* A request with nothing but a fresh id. */
Request request_new(Arena *arena);
/* The same, with the id of a line that could not be read, if it shows one. */
Request request_of_outline(Arena *arena, const Outline *outline);

/* After a failure the request still has its id and meta, if the line gave them. */
bool request_parse(Arena *arena, Text line, Request *request, Error *error);
/* Whether text that was given as code is really one or more requests. */
bool is_request_text(Text text);

/* Takes a language's name or a common alias, in any letter case. */
bool parse_language(const char *name, Language *language, Error *error);
