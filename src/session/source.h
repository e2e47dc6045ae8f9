/* Turns the text of a request into the code that is checked and run. */
#pragma once

#include "audit/record/request.h"
#include "model/finding.h"
#include "session/checker.h"

/*
 * Removes a BOM and CRLF line ends, and has the checker take the code out of a model's reply. Fills in the submission's
 * code and input, and its language if that is unknown and anything names it.
 */
bool clean_source(Arena *arena, Checker *checker, const CheckContext *context, Submission *submission, Error *error);

/* Turns a finding's place in the code into its place in the input. */
void locate_in_input(const Submission *submission, Finding *finding);
