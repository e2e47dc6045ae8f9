#include "session/steering.h"

#include "base/units.h"

#include <signal.h>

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
