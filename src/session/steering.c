#include "session/steering.h"

#include "base/units.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#define STEERING_PATIENCE 10

Channel steering_channel(int socket)
{
    return (Channel){socket, STEERED_BYTES_MAX + KIB, STEERING_PATIENCE};
}

void code_steering(Codec *codec, void *value)
{
    Steering *steering = value;
    CODE_ENUM(codec, steering->kind, STEER_CANCEL);
    code_text(codec, &steering->data);
    code_bool(codec, &steering->ends_input);
    CODE_INTEGER(codec, steering->signal);
    code_require(codec, steering->signal >= 0 && steering->signal < NSIG);
    CODE_INTEGER(codec, steering->rows);
    CODE_INTEGER(codec, steering->columns);
}

void code_errno(Codec *codec, void *value)
{
    CODE_INTEGER(codec, *(int *)value);
}

void steering_discard(int socket)
{
    char ignored[4 * KIB];
    while (socket >= 0 && recv(socket, ignored, sizeof ignored, MSG_DONTWAIT) > 0)
        continue;
}

bool steering_send_receipt(int socket)
{
    return send(socket, "", 1, MSG_DONTWAIT | MSG_NOSIGNAL) == 1;
}

bool steering_await_receipt(int socket, int cancellation)
{
    struct pollfd events[] = {{socket, POLLIN}, {cancellation, POLLIN}};
    return TEMP_FAILURE_RETRY(poll(events, COUNT_OF(events), -1)) > 0 &&
           (events[1].revents || recv(socket, &(char){0}, 1, MSG_DONTWAIT) == 1);
}
