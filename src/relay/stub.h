/* The jail's name server. Only allowed names go further, and of a question nothing but its name. */
#pragma once

#include "relay/lookup.h"

typedef struct Asker Asker;
typedef struct Question Question;
typedef struct Stream Stream;

/* Set the first three, and leave the rest zero. */
typedef struct {
    RelayContext *relay;
    Resolver *resolver;
    RelayAccount *unclaimed;     /* pays for the questions that no command has announced */
    LIST_OF(Asker) askers;       /* oldest first */
    LIST_OF(Question) questions; /* that wait for a lookup */
    LIST_OF(Stream) streams;
    uint64_t streams_made;
} Stub;

/* Answers the questions that have come by UDP. */
void stub_serve(Stub *stub);
/*
 * The socket's questions are charged to the account. The first takes a UDP socket that is connected already, and the
 * second connects one for TCP. They return 0 or the errno for the payload.
 */
int stub_expect(Stub *stub, int socket, RelayAccount *account);
int stub_connect(Stub *stub, int socket, RelayAccount *account);
/* For an account that is about to be freed. */
void stub_forget(Stub *stub, const RelayAccount *account);
void stub_serve_stream(Stub *stub, size_t slot);
/* Answers the questions whose lookups have ended. */
void stub_answer_waiting(Stub *stub);
void stub_close(Stub *stub);
