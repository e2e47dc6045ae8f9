#include "relay/request.h"

/* The kernel's largest errno. */
enum { RESULT_MAX = 4095 };

void code_relay_request(Codec *codec, void *value)
{
    RelayRequest *request = value;
    CODE_ENUM(codec, request->kind, RELAY_CONNECT_TO_STUB);
    code_fd(codec, &request->socket);
    code_bytes(codec, request->destination.address.bytes, sizeof request->destination.address.bytes);
    CODE_INTEGER(codec, request->destination.port);
    CODE_INTEGER(codec, request->result);
    code_require(codec, request->destination.port <= PORT_MAX && request->result >= 0 && request->result <= RESULT_MAX);
}
