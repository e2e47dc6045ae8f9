/* Whether the server at an address is the jail's, and not the host's. */
#include "base/fd.h"
#include "gate/gate.h"
#include "meter/members.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>

enum { TABLE_BYTES_MAX = 64 * 1024 * 1024 };

static bool read_table(Arena *arena, const char *name, StringList *lines)
{
    Text table;
    if (!read_file(arena, AT_FDCWD, arena_format(arena, "/proc/net/%s", name), TABLE_BYTES_MAX, &table))
        return false;
    list_extend(arena, lines, list_split(arena, table.start, "\n"));
    return true;
}

/*
 * Every listener on that port must be the jail's, as we cannot tell which the kernel would choose. Only 127.0.0.1
 * counts: Docker redirects another loopback address to its resolver.
 */
bool is_own_port(const Gate *gate, Arena *arena, const struct sockaddr_in *server)
{
    enum { LOCAL = 1, STATE = 3, INODE = 9 };
    bool is_served = false;
    const char *ending = arena_format(arena, ":%04X", ntohs(server->sin_port));
    const char *serving = arena_format(arena, "%08X%s 00000000%s", server->sin_addr.s_addr, ending, ending);
    StringList lines = {0};
    if (server->sin_family != AF_INET || server->sin_addr.s_addr != htonl(INADDR_LOOPBACK) ||
        !read_table(arena, "tcp", &lines) || (!read_table(arena, "tcp6", &lines) && errno != ENOENT))
        return false;
    FOR_EACH (line, lines) {
        StringList columns = list_split(arena, strstr(*line, ending) ? *line : "", " ");
        if (columns.count <= INODE || !ends_with(columns.items[LOCAL], ending) || !equal(columns.items[STATE], "0A"))
            continue;
        if (!members_hold(gate->watch->jail, is_socket, columns.items[INODE]))
            return false;
        is_served = is_served || is_word_in(columns.items[LOCAL], serving);
    }
    return is_served;
}

/* The table shows a name as it is, so a payload could write whole lines into it. One line of the host's is a no. */
bool is_own_abstract_name(const Gate *gate, Arena *arena, Text name)
{
    enum { FLAGS = 3, INODE = 6, NAME };
    char *shown = text_copy(arena, name);
    bool is_served = false;
    for (size_t index = 0; index < name.length; index++)
        shown[index] = (char)(shown[index] ? shown[index] : '@');
    StringList lines = {0};
    if (!read_table(arena, "unix", &lines))
        return false;
    FOR_EACH (line, lines) {
        StringList columns = list_split(arena, *line, " ");
        if (columns.count <= NAME || !ends_with(*line, arena_format(arena, " %s", shown)) ||
            equal(columns.items[FLAGS], "00000000"))
            continue;
        if (!members_hold(gate->watch->jail, is_socket, columns.items[INODE]))
            return false;
        is_served = true;
    }
    return is_served;
}

/* A socket is the jail's if it lies where only the jail writes. In a host's folder, the jail must have bound it. */
bool is_own_socket_file(const Gate *gate, Arena *arena, int file)
{
    const JailPlan *plan = gate->watch->plan;
    struct statx status;
    const char *real = fd_real_path(arena, file);
    const char *path = real;
    const Mount *mount = real ? plan_locate(arena, plan, &path) : NULL;
    if (!mount || !mount->writable || statx(file, "", AT_EMPTY_PATH, STATX_BTIME, &status) != 0)
        return false;
    /* Without mounts between them, a host's socket can be moved into the scratch space. */
    bool is_new = status.stx_mask & STATX_BTIME &&
                  (double)status.stx_btime.tv_sec + status.stx_btime.tv_nsec / 1e9 >= gate->watch->began;
    return (mount->kind != MOUNT_HOST && plan->isolation == ISOLATION_NAMESPACES) ||
           (is_new && map_get(&gate->bound, real)) || (is_new && mount->kind != MOUNT_HOST && gate->bound_count);
}
