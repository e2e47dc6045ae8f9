#include "session/settings.h"

#include "jail/seeds.h"
#include "plan/settings.h"
#include "settings/explain.h"

void settings_note_start(void *context, StringList argv, const char *folder)
{
    Run *run = context;
    note_tool_use(run->arena, &run->uses, argv, folder);
}

/* Without the exec gate nobody sees what starts, so any mention of git must count as a commit. */
static void assume_uses(Run *run)
{
    Text code = run->submission.code;
    if (!jail_has_gate(&run->jail) && memmem(code.start, code.length, "git ", strlen("git ")))
        settings_note_start(run, list_split(run->arena, "git commit", " "), run->plan.start);
}

void settings_begin_command(Run *run)
{
    const Prepared *prepared = run->admission.prepared;
    run->uses = (ToolUses){list_from(prepared->context.writable, 0)};
    if (prepared->workspace)
        LIST_ADD(run->arena, &run->uses.folders, prepared->workspace);
}

void settings_begin(Run *run)
{
    settings_begin_command(run);
    assume_uses(run);
    FOR_EACH (seed, run->plan.seeds)
        if (seed->link && run->storage.has_begun && !has_seed_link(run->arena, run->jail.handles[HANDLE_SCRATCH], seed))
            LIST_ADD(run->arena, &run->warnings,
                     arena_format(run->arena,
                                  "~/%s is the sandbox's own, so yours is only at %s; remove it there to see yours",
                                  seed->path, seed->link));
}

void settings_conclude(Run *run)
{
    const Outcome *outcome = &run->outcome;
    SettingsScope scope = settings_scope(run->arena, storage_plan_request(&run->storage), run->plan.mounts);
    Aftermath aftermath = {&scope,
                           run->submission.policy,
                           &run->uses,
                           run->launch.environment,
                           .has_failed = outcome->status != STATUS_OK,
                           .has_connected = outcome->traffic.connections.count,
                           .warnings = &run->warnings};
    FOR_EACH (violation, outcome->violations)
        aftermath.was_refused_a_host = aftermath.was_refused_a_host || violation->kind == VIOLATION_NETWORK;
    explain_git_settings(run->arena, &aftermath);
    explain_package_settings(run->arena, &aftermath);
    explain_build_settings(run->arena, &aftermath);
}
