/* A request's records, on their way to the ledger and to the caller. */
#pragma once

#include "session/state.h"

/* With --raw, prints the text on stderr. */
void print_for_people(Run *run, Text text);
/* Whether the request's records are to be stored. */
bool wants_ledger(const Run *run);
bool open_ledger(Run *run);
/* A record is stored before it is printed. These two print nothing that they could not store. */
bool emit_check(Run *run);
bool emit(Run *run, Text line);
void emit_result(Run *run);
/* Gives the lines, for a job, whose record goes to the session. */
Text store_result(Run *run);
