/* Asking the person. The answer comes from the client itself, never from a tool's arguments, and serves once. */
#pragma once

#include "mcp/call.h"

void ask_person(Sink *out, Call *call);
void withdraw_question(Sink *out, const Call *call);
/* Both find the call that asked in the list `calls`. A modern client answers by sending the same call again. */
void receive_response(Call *calls, const json_t *message);
void resume_call(Sink *out, Call *calls, Asker *asker, Tool tool, const json_t *params);
