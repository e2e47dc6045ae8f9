/* What a caller can do to a command while it runs. Each message is answered with an errno, which is 0 for success. */
#pragma once

#include "base/channel.h"

/* A message of this size fits into an empty socket, so a sender that awaits each answer never blocks. */
enum { STEERED_BYTES_MAX = 64 * 1024 };

typedef enum { STEER_INPUT, STEER_SIGNAL, STEER_RESIZE, STEER_CANCEL } SteeringKind;

typedef struct {
    SteeringKind kind;
    Text data;
    bool ends_input;
    int signal;
    unsigned short rows;
    unsigned short columns;
} Steering;

Channel steering_channel(int socket);
Coder code_steering;
/* The value is an int. */
Coder code_errno;

/* Drops what has been sent and not received. The socket may be -1. */
void steering_discard(int socket);
/* Tells a worker that its check record has reached the reader. It comes before any steering. */
bool steering_send_receipt(int socket);
/* It gives up, and returns true, once `cancellation` is readable. */
bool steering_await_receipt(int socket, int cancellation);
