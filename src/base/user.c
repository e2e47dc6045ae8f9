#include "base/user.h"

#include <stdbool.h>
#include <unistd.h>

static struct {
    bool is_set;
    uid_t user;
    gid_t group;
} own;

uid_t file_user(void)
{
    return own.is_set ? own.user : geteuid();
}

gid_t file_group(void)
{
    return own.is_set ? own.group : getegid();
}

void set_file_user(uid_t user, gid_t group)
{
    own.is_set = true;
    own.user = user;
    own.group = group;
}
