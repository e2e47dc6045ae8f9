#include "session/live/fields.h"

void add_field(Queue *queue, const char *name, Text value)
{
    queue_add(queue, (Text){name, strlen(name) + 1});
    queue_add(queue, value);
    queue_add(queue, (Text){"", 1});
}

bool take_field(Text *rest, Text *name, Text *value)
{
    const char *first = rest->length ? memchr(rest->start, '\0', rest->length) : NULL;
    const char *second = first ? memchr(first + 1, '\0', (size_t)(text_end(*rest) - first - 1)) : NULL;
    if (!second)
        return false;
    *name = text_between(rest->start, first);
    *value = text_between(first + 1, second);
    *rest = text_between(second + 1, text_end(*rest));
    return true;
}
