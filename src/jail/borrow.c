/* A copy of another jail's mount. Only a process in that jail's namespaces can make one. */
#include "jail/borrow.h"
#include "base/fd.h"
#include "base/process.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/nsfs.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <unistd.h>

static bool send_copy(int socket, int mount, int namespace)
{
    int owner = ioctl(namespace, NS_GET_USERNS);
    int tree = owner >= 0 && setns(owner, CLONE_NEWUSER) == 0 && setns(namespace, CLONE_NEWNS) == 0
                   ? open_tree(mount, "", OPEN_TREE_CLONE | AT_EMPTY_PATH)
                   : -1;
    int cause = errno;
    return send_with_fds(socket, (Text){(const char *)&cause, sizeof cause}, &tree, tree >= 0);
}

int borrow_mount(int mount, int namespace)
{
    SCOPED_FD socket = -1;
    pid_t child = fork_connected(&socket);
    if (child == 0)
        _exit(!send_copy(socket, mount, namespace));
    SCOPED_FD tree = -1;
    int cause = EIO;
    if (child < 0 || receive_with_fds(socket, &cause, sizeof cause, &tree, 1) < 0 || await_child(child) < 0)
        return -1;
    errno = cause;
    return fd_take(&tree);
}
