#include "meter/unix_sockets.h"

#include "base/fd.h"
#include "base/units.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

enum { PROTOCOLS_COUNT_COLUMN = 2, UNIX_INODE_COLUMN = 6 };

/* Empty after a failure. */
static Text read_table(Arena *arena, const Members *members, const char *name)
{
    Text table;
    return read_file(arena, AT_FDCWD, arena_format(arena, "%d/net/%s", members->init, name), 16 * MIB, &table)
               ? table
               : (Text){"", 0};
}

static const char *column_of(Arena *arena, Text line, size_t column)
{
    StringList columns = list_split(arena, text_copy(arena, line), " ");
    return column < columns.count ? columns.items[column] : "0";
}

/* The kernel counts a socket here until its memory is freed. */
static uint64_t count_all(const Members *members)
{
    SCOPED_ARENA arena = {0};
    uint64_t count = 0;
    for (Text rest = read_table(&arena, members, "protocols"); rest.length;) {
        Text line = text_take_line(&rest);
        if (text_starts_with(line, "UNIX"))
            count += strtoull(column_of(&arena, line, PROTOCOLS_COUNT_COLUMN), NULL, 10);
    }
    return count;
}

SocketCensus take_census(Arena *arena, const Members *members)
{
    SocketCensus census = {0};
    uint64_t all = members->has_own_network ? count_all(members) : 0;
    if (!all)
        return census;
    for (Text rest = read_table(arena, members, "unix"); rest.length;) {
        const char *inode = column_of(arena, text_take_line(&rest), UNIX_INODE_COLUMN);
        if (!strtoull(inode, NULL, 10) || map_get(&census.by_inode, inode))
            continue;
        map_put(arena, &census.by_inode, inode, arena);
        LIST_ADD(arena, &census.inodes, inode);
    }
    /* Sockets that closed while the table was read are missing from it, and from a second count too. */
    uint64_t all_after = all > census.inodes.count ? count_all(members) : all;
    all = MIN(all, all_after);
    census.without_inode = all - MIN(all, census.inodes.count);
    return census;
}

uint64_t count_unheld_sockets(const Members *members, const SocketCensus *before, const HeldSockets *held)
{
    SCOPED_ARENA arena = {0};
    StringList missed = {0};
    FOR_EACH (inode, before->inodes)
        if (!map_get(&held->by_inode, *inode))
            LIST_ADD(&arena, &missed, *inode);
    if (!missed.count && before->without_inode <= held->closed_peers)
        return 0;
    SocketCensus after = take_census(&arena, members);
    uint64_t without_inode = MIN(before->without_inode, after.without_inode);
    uint64_t count = without_inode - MIN(without_inode, held->closed_peers);
    FOR_EACH (inode, missed)
        count += map_get(&after.by_inode, *inode) != NULL;
    return count;
}
