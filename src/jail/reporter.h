/* The gate's and the relay's end of the channel to the front. If the front has gone, each function ends the process. */
#pragma once

#include "base/channel.h"
#include "model/protocol.h"

#include <pthread.h>

typedef struct {
    Channel channel;
    pthread_mutex_t sending; /* the meter's thread reports too */
    bool is_ending;          /* an order to stop or to finish has come, and so no more answers will */
    bool has_order;          /* it came in place of an answer, and has not been taken yet */
    Order order;
    bool may_leave; /* it is a session's worker, whose going ends only its command; that reads as an order to finish */
} Reporter;

#define NEW_REPORTER(front) ((Reporter){*(front), PTHREAD_MUTEX_INITIALIZER})

void report(Reporter *reporter, Report message);
/* Leaves the report out rather than wait for a front that does not read. */
void report_if_room(Reporter *reporter, Report message);
/* Call when another channel to the same front has failed. */
void reporter_lose(Reporter *reporter);
/* Waits for the answer, which is no once the command is ending. */
bool report_and_ask(Reporter *reporter, Report question);
/* Ends the command. It is a question, so that the payload does nothing more meanwhile. */
void report_limit(Reporter *reporter, Reason reason, const char *format, ...) __attribute__((format(printf, 3, 4)));

/* For when the front speaks unasked, which it does only to end the command. The order is kept for the next. */
void await_end(Reporter *reporter);
/* Call when the channel is readable, or `has_order` is set. */
Order next_order(Reporter *reporter, Arena *arena);
