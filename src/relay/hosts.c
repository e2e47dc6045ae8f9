#include "relay/hosts.h"

#include <strings.h>

AddressList addresses_in_hosts(Arena *arena, Text table, const char *name)
{
    AddressList found = {0};
    while (table.length) {
        SCOPED_ARENA scratch = {0};
        Address address;
        char *line = text_copy(&scratch, text_take_line(&table));
        *strchrnul(line, '#') = '\0';
        StringList words = list_split(&scratch, strcasestr(line, name) ? line : "", " \t\r");
        for (size_t index = 1; index < words.count; index++)
            if (strcasecmp(words.items[index], name) == 0 && parse_address(words.items[0], &address))
                LIST_ADD(arena, &found, address);
    }
    /* RFC 6761: this name is never asked of a server. */
    if (!found.count && equal(name, "localhost"))
        LIST_ADD(arena, &found, address_v4(INADDR_LOOPBACK));
    return found;
}
