/* From the check's findings to a decision. */
#pragma once

#include "audit/record/record.h"
#include "check/check.h"

/* `subject` takes the place of {} in the rule's message and hint. */
Finding make_finding(Arena *arena, const Rule *rule, const char *subject, StringList approved);
FindingList findings_of(Arena *arena, const Policy *policy, const CheckReport *report, StringList approved);

/* The first of the findings that refuse most firmly, or NULL if none refuses. */
const Finding *strictest_finding(FindingList findings);
Verdict verdict_of(FindingList findings);
double risk_of(FindingList findings);

/* The controlling terminal, if there is one and it is ours to read; else -1. */
int open_own_terminal(void);
/* Sets `was_asked` only if there is a terminal. */
bool ask_on_terminal(Arena *arena, const Event *event, int terminal, int cancellation, bool *was_asked);
