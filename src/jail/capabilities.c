#include "jail/capabilities.h"

#include <cap-ng.h>
#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { CAPABILITY_BITS = 64 };

/* libcap-ng caches the id of the first thread that used it, which is wrong after a clone. */
static bool read_own_capabilities(void)
{
    capng_setpid(gettid());
    return capng_get_caps_process() == 0;
}

bool has_capability(unsigned number)
{
    return read_own_capabilities() && capng_have_capability(CAPNG_EFFECTIVE, number);
}

bool clear_capabilities(void)
{
    capng_setpid(gettid());
    capng_clear(CAPNG_SELECT_CAPS);
    return capng_apply(CAPNG_SELECT_CAPS) == 0;
}

/*
 * Shrinking the bounding set needs CAP_SETPCAP. Without that the set stays, which is harmless, as no_new_privs keeps an
 * exec from gaining any capability. The kernel empties the ambient set together with the inheritable one.
 */
bool drop_capabilities(Capabilities kept, Error *error)
{
    if (!read_own_capabilities())
        return fail_errno(error, "cannot read our capabilities");
    capng_select_t sets = capng_have_capability(CAPNG_EFFECTIVE, CAP_SETPCAP) ? CAPNG_SELECT_BOTH : CAPNG_SELECT_CAPS;
    for (unsigned number = 0; number < CAPABILITY_BITS; number++)
        if (kept & CAPABILITY(number) && !capng_have_capability(CAPNG_EFFECTIVE, number))
            kept &= ~CAPABILITY(number);
    capng_clear(CAPNG_SELECT_BOTH);
    for (unsigned number = 0; number < CAPABILITY_BITS; number++)
        if (kept & CAPABILITY(number) &&
            capng_update(CAPNG_ADD, CAPNG_EFFECTIVE | CAPNG_PERMITTED | CAPNG_BOUNDING_SET, number) != 0)
            return fail_errno(error, "cannot keep a capability");
    return (capng_apply(sets) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0) ||
           fail_errno(error, "cannot drop our capabilities");
}

/*
 * Makes raw calls, because libcap-ng keeps its state in memory, which the child still shares with its parent. The loop
 * ends when the kernel answers EINVAL, after its last capability.
 */
bool keep_capabilities_across_exec(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3];
    if (syscall(SYS_capget, &header, sets) != 0)
        return false;
    for (int word = 0; word < _LINUX_CAPABILITY_U32S_3; word++)
        sets[word].inheritable = sets[word].permitted;
    if (syscall(SYS_capset, &header, sets) != 0)
        return false;
    unsigned long number = 0;
    while (prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_RAISE, number, 0, 0) == 0)
        number++;
    return errno == EINVAL && number > CAP_SYS_ADMIN;
}
