/* What the check found, and the verdict that follows. Plain data. */
#pragma once

#include "policy/policy.h"

typedef enum { VERDICT_ALLOW, VERDICT_ASK, VERDICT_DENY } Verdict;

typedef struct {
    const Rule *rule;
    unsigned line;
    unsigned column;
    const char *text;
    const char *message;
    const char *hint; /* may be NULL */
    bool is_approved;
} Finding;

typedef LIST_OF(Finding) FindingList;

typedef struct {
    Language language; /* as it was given or detected */
    bool is_module;    /* Node code that must run as an ES module */
    Verdict verdict;
    double risk;
    FindingList findings;
    unsigned findings_omitted;
} Assessment;
