#include "session/image.h"

#include "store/image/image.h"

bool prepare_image(Arena *arena, Prepared *prepared, Error *error)
{
    const Policy *policy = &prepared->policy;
    if (policy->is_root && !policy->image)
        return fail(error, "--root needs --image, as the host's system is never writable; see jailexec-images(7)");
    if (policy->is_root && !(policy->has_extra_calls && policy->scratch_executable))
        return fail(error,
                    "the profile %s refuses --root, as it withholds extra-calls or scratch-exec; leave --root out, "
                    "or use another profile",
                    policy->profile);
    if (!policy->image)
        return true;
    if (policy->isolation == ISOLATION_LANDLOCK || policy->isolation == ISOLATION_NONE)
        return refuse_image(policy, NULL, error);
    return prepared->state
               ? image_open(arena, prepared->state, policy->image, &prepared->image, &prepared->image_lock, error)
               : fail(error, "there is no state folder to hold images; set HOME, or name one with --state");
}

bool refuse_image(const Policy *policy, const char *denial, Error *error)
{
    if (denial)
        return fail(error, "--image needs the isolation namespaces, but: %s; 'jailexec doctor' has the cure", denial);
    return fail(error,
                "--image needs the isolation namespaces, as %s cannot mount one; use --isolation namespaces, and "
                "if that fails, 'jailexec doctor' has the cure",
                ISOLATION_NAMES[policy->isolation]);
}
