/* What a driver is sent and answers: fields, each a name, a NUL, a value and a NUL. */
#pragma once

#include "base/queue.h"

void add_field(Queue *queue, const char *name, Text value);
/* Removes the first from `rest`, unless it is not whole yet. Both texts are followed by their NUL. */
bool take_field(Text *rest, Text *name, Text *value);
