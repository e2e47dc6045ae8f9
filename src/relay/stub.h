/* The jail's name server. Only allowed names go further, and of a question nothing but its name. */
#pragma once

#include "relay/lookup.h"

typedef struct Question Question;
typedef struct Stream Stream;

/* Set the first two, and leave the rest zero. */
typedef struct {
    RelayContext *relay;
    Resolver *resolver;
    LIST_OF(Question) questions; /* that wait for a lookup */
    LIST_OF(Stream) streams;
    uint64_t streams_made;
} Stub;

/* Answers the questions that have come by UDP. */
void stub_serve(Stub *stub);
/* Connects the payload's socket, for questions by TCP. Returns 0 or the errno for the payload. */
int stub_connect(Stub *stub, int socket);
void stub_serve_stream(Stub *stub, size_t slot);
/* Answers the questions whose lookups have ended. */
void stub_answer_waiting(Stub *stub);
void stub_close(Stub *stub);
