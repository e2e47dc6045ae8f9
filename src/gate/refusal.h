/* The words for what the jail refuses, and which refusals are only probes. No I/O. */
#pragma once

#include "model/outcome.h"
#include "model/plan.h"

#define RUN_IT_OUTSIDE "run this step outside the jail, or with --isolation none"

/* `flag` would allow the change, unless the mount says otherwise. `mount` may be NULL. */
Violation change_refusal(Arena *arena, const JailPlan *plan, const Mount *mount, const char *path, const char *flag);
/* A new temporary file or cache entry. Tools make these to learn where they may write, and do without. */
bool looks_like_probe(const char *path);

Violation call_refusal(Arena *arena, const char *call, const char *why);
Violation namespace_refusal(Arena *arena, const char *call);
bool is_about_namespaces(const Violation *violation);
