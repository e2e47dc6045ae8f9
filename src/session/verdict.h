/* From the check's findings to a decision. */
#pragma once

#include "audit/record/record.h"
#include "check/check.h"

/* `subject` takes the place of {} in the rule's message and hint. */
Remark make_remark(Arena *arena, const Rule *rule, const char *subject, StringList approved);
RemarkList remarks_of(Arena *arena, const Policy *policy, const CheckReport *report, StringList approved);

/* The first of the remarks that refuse most firmly, or NULL if none refuses. */
const Remark *strictest_remark(RemarkList remarks);
Verdict verdict_of(RemarkList remarks);
double risk_of(RemarkList remarks);

/* Asks on the controlling terminal. Sets `was_asked` only if there is one, and it is ours to read. */
bool ask_on_terminal(Arena *arena, const Dossier *dossier, int cancellation, bool *was_asked);
