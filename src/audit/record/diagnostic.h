/* What the records say, for a person. All of it is safe to print on a terminal. */
#pragma once

#include "audit/record/record.h"

/* The findings that stand in the way, as a compiler would print them. */
Text describe_findings(Arena *arena, const Event *event);
/* The same, with the code and who wants it run. */
Text describe_question(Arena *arena, const Event *event);
/* What the jail stopped, and why jailexec ended the run. */
Text describe_outcome(Arena *arena, const Event *event, size_t warnings_shown);
