#include "gate/refusal.h"

#include "base/path.h"

#define NO_NAMESPACES "may not create namespaces"

Violation change_refusal(Arena *arena, const JailPlan *plan, const Mount *mount, const char *path, const char *flag)
{
    Violation refusal = {VIOLATION_FILE, path, .hint = "leave it to the operator"};
    if (mount && mount->kind == MOUNT_PIN && mount->is_run_by_host) {
        refusal.message =
            arena_format(arena, "%s is read-only, as the host runs it; --include-hooks allows the change", path);
    } else if (mount && mount->is_secret) {
        refusal.message =
            arena_format(arena, "%s is masked, as it may hold secrets; --rw %s allows the change", path, mount->target);
    } else if (mount && (mount->kind == MOUNT_MASK || mount->kind == MOUNT_PIN || mount->kind == MOUNT_FILE)) {
        refusal.message = arena_format(arena, "%s is protected from the payload", path);
    } else if (!mount && plan->image.root) {
        refusal.message =
            arena_format(arena, "%s lies in the image, which is read-only; --root allows the change", path);
        refusal.hint = "write to the workspace or to /tmp, or ask the operator for --root";
    } else {
        flag = mount && equal(mount->target, plan->folder) ? "--workspace-mode cow or rw" : flag;
        refusal.message = arena_format(arena, "%s cannot be written; %s allows that", path, flag);
        refusal.hint = arena_format(arena, "write to the workspace or to /tmp, or ask the operator for %s", flag);
    }
    return refusal;
}

bool looks_like_probe(const char *path)
{
    const char *name = path_name(path);
    return strcasestr(name, "tmp") || strcasestr(name, "temp") || strcasestr(path, "cache");
}

Violation call_refusal(Arena *arena, const char *call, const char *why)
{
    return (Violation){VIOLATION_SYSCALL, call, arena_format(arena, "%s %s", call, why), .hint = RUN_IT_OUTSIDE};
}

Violation namespace_refusal(Arena *arena, const char *call)
{
    Violation refusal = call_refusal(arena, call, NO_NAMESPACES);
    refusal.hint = "a tool cannot build a sandbox of its own in the jail, so turn that off (Chromium: --no-sandbox), "
                   "or " RUN_IT_OUTSIDE;
    return refusal;
}

bool is_about_namespaces(const Violation *violation)
{
    return violation->kind == VIOLATION_SYSCALL && ends_with(violation->message, NO_NAMESPACES);
}
