/* The front's side of the checker. One serves many requests, and is started again when it has failed. */
#pragma once

#include "check/check.h"
#include "check/complaints.h"
#include "check/reply/reply.h"
#include "jail/role.h"

/* Zero-initialise it. */
typedef struct {
    RoleProcess process;
    const Rule *rules; /* that it has been sent */
    /* The question that is open. Both must last until it is answered. */
    const CheckContext *context;
    const CheckInput *input;
    double deadline;
    bool has_waited; /* it was there before the question */
} Checker;

/* Starts it ahead of its first question. A failure shows then. */
void checker_prepare(Checker *checker);

/* A failure has the code ERROR_UNCHECKABLE if the code may be its cause. Any other is the host's. */
bool checker_check(Checker *checker, const CheckContext *context, const CheckInput *input, CheckReport *report,
                   Error *error);

/*
 * The same in two steps, for an event loop. Take the answer when the channel is readable, or at the deadline. If
 * `input` is still set after that, a new checker has been asked, and the wait begins again.
 */
bool checker_ask(Checker *checker, const CheckContext *context, const CheckInput *input, Error *error);
bool checker_take_answer(Checker *checker, CheckReport *report, Error *error);

/* Asks for the code in a text that may be a model's reply. The pieces lie within the text, in order. */
bool checker_read_reply(Checker *checker, Arena *arena, const CheckContext *context, Text text, Language wanted,
                        Reply *reply, Error *error);

/* A checker that fails at this is stopped. */
bool checker_find_complaints(Checker *checker, Arena *arena, Text output, Text code, Complaints *complaints);

/* Lets it end by itself, while other work goes on. Only checker_stop may follow. */
void checker_dismiss(Checker *checker);
void checker_stop(Checker *checker);
